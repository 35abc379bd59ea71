"""A team's own Great Expectations suites, on the real rows of each day.

`extract` freezes the `files`. `saved` parses them, `frames` gives them typed rows, `days` validates
them, and `window` keeps what was `seen` on each day and words the failures.
"""
