"""Builds the images without a Docker engine or a registry, and runs them."""
