"""Features, the network, its loss, training and the model file."""
