"""A host under load at a fixed rate, in steady state and while its model is swapped."""
