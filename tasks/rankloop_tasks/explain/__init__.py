"""Explains a model on a sample of a run's holdout, with the scores that hosts would give."""
