"""The way from log files to one clean partition a day."""
