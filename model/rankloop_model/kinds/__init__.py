"""One module for each `model.kind`, but for the formula, which learns nothing.

A module has a function `kind(searches)`, as a team's own kind is one. "The paper" is "Applying Deep
Learning to Airbnb Search" (Haldar et al., 2019).
"""

import importlib
from collections.abc import Callable

from rankloop_core.config.extension import Extension
from rankloop_model.export.model_file import TrainedModel
from rankloop_model.training.inputs import TrainingInputs


class Kind:
    """What to train, and the values of the settings that the config leaves open."""

    def __init__(self, train: Callable[[TrainingInputs], TrainedModel], **defaults: object) -> None:
        self.train, self.defaults = train, defaults


def kind_named(name: str, searches: int) -> Kind:
    """The kind as it is for a site with so many searches to learn from."""
    if not isinstance(name, Extension):
        own: Kind = importlib.import_module(f"{__name__}.{name}").kind(searches)
        return own
    if not isinstance(kind := name.load()(searches), Kind):
        raise name.error(f"must return a {__name__}.Kind, but returned {kind!r}")
    return kind
