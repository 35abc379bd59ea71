"""The paper's stacked model: a network that also takes the outputs of two other models.

They are a factorisation machine's prediction and, as categories, the leaf that each tree reaches.
"""

from dataclasses import dataclass, replace

import numpy as np

from rankloop_core.proto import model_pb2 as pb
from rankloop_model.data.searches import Float32s, Searches
from rankloop_model.export.model_file import ModelFile
from rankloop_model.features.inputs import FM_PREDICTION, Input
from rankloop_model.kinds import Kind
from rankloop_model.networks.architectures import Network
from rankloop_model.networks.layers import FactorisationMachine
from rankloop_model.networks.trained import TrainedFactorisationMachine, TrainedNetworks
from rankloop_model.training.inputs import TrainingInputs
from rankloop_model.training.networks import ensemble_of, fit, input_vector, train_networks
from rankloop_model.trees.boosting import Forest, train_trees

_FACTORS = 32
_TREES = 30


def kind(searches: int) -> Kind:
    return Kind(train, hidden=(32,), loss="lambdarank")


def train(given: TrainingInputs) -> "Hybrid":
    one_head = replace(given, settings=given.settings.model_copy(update={"long_views": None}))
    fm = ensemble_of(given, lambda: Network(input_vector(given), FactorisationMachine(_FACTORS)))
    base = BaseModels(
        TrainedFactorisationMachine(fm, fit(one_head, fm), one_head),
        train_trees(given, "lambdarank", min(_TREES, given.settings.trees.max_trees)),
    )
    trees = base.forest.messages()
    leaves = {Input("leaf", str(at)): len(tree.values) for at, tree in enumerate(trees)}
    data = given.data.with_extra_inputs([FM_PREDICTION], leaves, base.with_outputs)
    return Hybrid(base, train_networks(replace(given, data=data, parent=None)))


@dataclass(frozen=True)
class BaseModels:
    fm: TrainedFactorisationMachine
    forest: Forest

    def with_outputs(self, searches: Searches) -> Searches:
        """The searches, with these models' outputs after their other inputs."""
        dense = np.column_stack([searches.dense, self.fm.score(searches)])
        ids = np.hstack([searches.ids, self.forest.leaves(searches)])
        return replace(searches, dense=dense, ids=ids)


@dataclass(frozen=True)
class Hybrid:
    base: BaseModels
    network: TrainedNetworks

    @property
    def curves(self) -> pb.Training:
        return self.network.curves

    def score(self, searches: Searches) -> Float32s:
        return self.network.score(self.base.with_outputs(searches))

    def write(self, file: ModelFile, scale: float) -> None:
        self.base.fm.write(file)
        trees = self.base.forest.messages()
        file.message.trees.extend(pb.Tree(splits=tree.splits) for tree in trees)
        self.network.write(file, scale)
