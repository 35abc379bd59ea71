"""Takes erased guests out of the logs that the store holds: hosts' events and extracted rows."""
