"""One module for each `model.kind`, but for the formula, which learns nothing.

A module has `defaults(searches)`, for the settings that the config leaves open, and
`train(lesson)`, which returns a `model_file.Part`.
"""
