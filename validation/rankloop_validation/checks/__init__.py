"""The data checks: a Great Expectations suite over a profile of every row."""
