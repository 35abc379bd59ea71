"""The default: five small networks and boosted trees, all with a listwise loss.

They make up for each other's noise. The logs decide how far to correct for position bias, and the
latest searches, which neither has learnt from by then, what clicks count and how to mix the two.
"""

from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.pool import ThreadPool

import numpy as np

from rankloop_core.config.metric import BOOKED
from rankloop_core.proto import model_pb2 as pb
from rankloop_model.data.searches import Float32s, Searches
from rankloop_model.export.model_file import ModelFile
from rankloop_model.kinds import Kind
from rankloop_model.networks.targets import targets_of
from rankloop_model.networks.trained import TrainedNetworks
from rankloop_model.training.choices import click_weight, position_bias, share_of, spread
from rankloop_model.training.inputs import TrainingInputs
from rankloop_model.training.networks import train_networks
from rankloop_model.trees.boosting import MAX_TREE_CELLS, Boosting, Forest, tree_inputs

MAX_TREES = 400
"""With the networks, so many score 1,000 candidates in about a millisecond."""

_MAX_VALIDATION_CELLS = 20_000_000
_SPREAD_SEARCHES = 1_000
# Where validation takes less than this share, it is not worth growing the trees again.
_SPARE = 0.1


def kind(searches: int) -> Kind:
    return Kind(
        train,
        hidden=(32, 16),
        loss="softmax",
        learning_rate=0.005,
        pieces=4,
        weight_decay=0.15,
        embedding_spread=0.05,
        members=5,
    )


@dataclass(frozen=True)
class Blend:
    """A weighted sum of the networks' score and the trees'."""

    networks: TrainedNetworks
    forest: Forest | None
    forest_weight: float
    choices: pb.Choices

    @property
    def curves(self) -> pb.Training:
        curves = pb.Training(choices=self.choices)
        curves.MergeFrom(self.networks.curves)
        return curves

    def score(self, searches: Searches) -> Float32s:
        scores = (1 - self.choices.tree_share) * self.networks.score(searches)
        if self.forest:
            scores += self.forest_weight * self.forest.score(searches)
        return np.asarray(scores, np.float32)

    def write(self, file: ModelFile, scale: float) -> None:
        self.networks.write(file, scale * (1 - self.choices.tree_share))
        if self.forest:
            self.forest.write(file, scale * self.forest_weight)


def train(given: TrainingInputs) -> Blend:
    data, settings, last = given.data, given.settings, given.data.ensemble_size - 1
    for_trees = partial(tree_inputs, data=data)
    latest = data.fold(last).sample(_MAX_VALIDATION_CELLS, settings.seed)
    earlier = data.sample(MAX_TREE_CELLS, settings.seed, for_trees)
    sample = Searches.concatenate([earlier.take(earlier.folds != last), for_trees(latest)])

    choices = pb.Choices(click_weight=1, tree_share=settings.tree_share)
    # The engine's linear model has its own term for position, and leaves it in the offsets.
    if settings.position is None and settings.loss == "softmax" and not sample.offsets.any():
        choices.position_bias = round(position_bias(sample), 2)
    if settings.enough_bookings is None:
        choices.click_weight = round(click_weight(_taught(sample, choices), last, given.metric), 2)
    given = replace(given, data=data.viewed(partial(_taught, choices=choices)))
    scaled_networks = partial(train_networks, given, feature_scales=True)
    if settings.tree_share == 0:
        return Blend(scaled_networks(), None, 0, choices)

    # On few rows neither keeps two cores busy. Unlike an executor, this pool lets Ctrl-C through.
    with ThreadPool(1) as pool:
        trees = pool.apply_async(_trees, (given, _taught(sample, choices)))
        networks, (validated, forest) = scaled_networks(), trees.get()
    if settings.tree_share is None:
        latest = _taught(latest, choices)
        scores = validated.score(latest), networks.score(latest, member=last)
        share = share_of(*scores, latest, targets_of(latest, "softmax", given.metric))
        choices.tree_share = round(share, 2)
    choices.trees = forest.booster.num_trees()
    # The trees' scores are brought to the networks' spread, so that the shares mean what they say.
    some = latest.take(np.arange(len(latest)) < _SPREAD_SEARCHES)
    of_networks, of_trees = (spread(each.score(some), some) for each in (networks, forest))
    weight = choices.tree_share * of_networks / of_trees if of_trees else 0
    return Blend(networks, forest, weight, choices)


def _taught(searches: Searches, choices: pb.Choices) -> Searches:
    """With the weights and offsets that training sees."""
    weights = searches.weights * np.where(searches.grades == BOOKED, 1, choices.click_weight)
    offsets = searches.offsets - choices.position_bias * np.log(searches.ranks)
    return replace(searches, weights=weights.astype(np.float32), offsets=offsets.astype(np.float32))


def _trees(given: TrainingInputs, sample: Searches) -> tuple[Forest, Forest]:
    """Trees that have not learnt from the last fold, and those to keep."""
    settings, last = given.settings, given.data.ensemble_size - 1
    # LightGBM's correction for position comes with its own loss only.
    boosting = Boosting(given, "lambdarank" if settings.position else "softmax", sample)
    validated = boosting.validated([last], min(MAX_TREES, settings.trees.max_trees))
    if np.mean(sample.folds == last) < _SPARE:
        return validated, validated
    return validated, boosting.grown(validated.curves.best_epoch)
