"""The default: networks with a listwise loss and piecewise-linear inputs, blended with trees.

Several networks and the trees make up for each other's noise. That matters on a small site, where
they are also cheap to train; a large one gets one network, and learns from bookings alone.
"""

from dataclasses import dataclass
from multiprocessing.pool import ThreadPool

import numpy as np

from rankloop_core.proto import model_pb2 as pb
from rankloop_model.data.searches import Float32s, Searches
from rankloop_model.export.model_file import ModelFile, TrainedModel
from rankloop_model.kinds import Kind
from rankloop_model.networks.trained import TrainedNetworks
from rankloop_model.training.inputs import TrainingInputs
from rankloop_model.training.networks import train_networks
from rankloop_model.trees.boosting import FEW_SEARCHES, Forest, train_trees


def kind(searches: int) -> Kind:
    few = searches < FEW_SEARCHES
    return Kind(
        train,
        hidden=(127, 83),
        loss="softmax",
        pieces=4,
        weight_decay=0.15,
        embedding_spread=0.05,
        enough_bookings=FEW_SEARCHES,
        members=5 if few else 1,
        tree_share=0.5 if few else 0.0,
    )


@dataclass(frozen=True)
class Blend:
    """A weighted sum of the networks' score and the trees'."""

    networks: TrainedNetworks
    forest: Forest
    network_weight: float
    forest_weight: float

    @property
    def curves(self) -> pb.Training:
        return self.networks.curves

    def score(self, searches: Searches) -> Float32s:
        networks, forest = self.networks.score(searches), self.forest.score(searches)
        return np.asarray(self.network_weight * networks + self.forest_weight * forest, np.float32)

    def write(self, file: ModelFile, scale: float) -> None:
        self.networks.write(file, scale * self.network_weight)
        self.forest.write(file, scale * self.forest_weight)


def train(given: TrainingInputs) -> TrainedModel:
    share = given.settings.tree_share
    if not share:
        return train_networks(given)
    # On few rows neither keeps two cores busy. Unlike an executor, this pool lets Ctrl-C through.
    with ThreadPool(1) as pool:
        trees = pool.apply_async(train_trees, (given, "lambdarank", given.settings.trees.max_trees))
        networks, forest = train_networks(given), trees.get()
    sample = given.data.shards.sample.with_static_inputs(given.data.static)
    # The trees' scores are brought to the networks' spread, so that the shares mean what they say.
    of_networks, of_trees = (_spread(each.score(sample), sample) for each in (networks, forest))
    return Blend(networks, forest, 1 - share, share * of_networks / of_trees if of_trees else 0.0)


def _spread(scores: Float32s, searches: Searches) -> float:
    """The standard deviation within a search."""
    means = np.bincount(searches.search, scores) / searches.sizes
    return float(np.std(scores - means[searches.search]))
