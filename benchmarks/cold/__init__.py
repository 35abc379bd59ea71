"""A first `rankloop run`, beside that of another release."""
