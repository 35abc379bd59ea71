"""Whole loops behind /rank, in simulated shops. docs/safety.md has the method."""
