"""Online experiments: their results from the logs, and their start and end."""
