"""The optional stages whose outputs are inputs of the ranker: coview, history and price."""
