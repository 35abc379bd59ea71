"""The models behind the signals: listing vectors, demand and prices. NumPy and SciPy only."""
