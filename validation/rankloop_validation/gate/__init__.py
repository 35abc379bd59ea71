"""Judges a candidate against the live model. Values in, a decision out; no I/O."""
