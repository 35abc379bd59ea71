"""The signals: rates, affinity, listing vectors, demand and prices. NumPy and SciPy only."""
