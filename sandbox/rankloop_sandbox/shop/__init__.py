"""Simulated shops that have a search engine of their own, and call a host's /rank."""
