"""The data checks: Great Expectations on each day's rows, and on tables of its profile.

`profiling` counts a day into a `profile`, and `series` lines the days up. Each module of `rules`
makes tables of them, with `drift` and `statistics`, and says what is `expected` of each. `rows` has
a team's own suites. `suite` runs both, and renders the results. `inputs` reads from the store.
"""
