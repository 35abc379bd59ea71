"""The closed loop on simulated guests, from a formula and an empty registry."""
