"""The stages of the loop and the command line."""
