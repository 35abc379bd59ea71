"""Gradient-boosted trees, which the paper's networks set out to replace."""

from rankloop_model.kinds import Kind
from rankloop_model.training.inputs import TrainingInputs
from rankloop_model.trees.boosting import Forest, train_trees


def kind(searches: int) -> Kind:
    return Kind(train, loss="lambdarank")


def train(given: TrainingInputs) -> Forest:
    settings = given.settings
    return train_trees(given, str(settings.loss), settings.trees.max_trees)
