"""Trained networks: how they score, and how they are written into the model file."""

import math
from dataclasses import dataclass

import keras
import numpy as np
from keras import ops

from rankloop_core.proto import model_pb2 as pb
from rankloop_model.data.searches import Float32s, Searches
from rankloop_model.export.layers import steps_of
from rankloop_model.export.model_file import ModelFile, matrix_message, matrix_of
from rankloop_model.features.inputs import POSITION, Input
from rankloop_model.networks.architectures import Ensemble, Network
from rankloop_model.networks.layers import InputVector
from rankloop_model.training.inputs import TrainingInputs


@dataclass(frozen=True)
class TrainedEnsemble:
    ensemble: Ensemble
    curves: pb.Training
    given: TrainingInputs

    def score(self, searches: Searches, member: int | None = None) -> Float32s:
        """With every result taken to be on top: there, log(rank) is 0."""
        dense = np.pad(searches.dense, ((0, 0), (0, 1 if self.given.settings.position else 0)))
        model = self.ensemble if member is None else self.ensemble.members[member]
        with keras.device("cpu"):  # a GPU multiplies float32 with fewer digits
            return np.asarray(ops.convert_to_numpy(model((dense, searches.ids)))[:, 0])

    def _write_inputs(self, file: ModelFile, vector: InputVector) -> tuple[list[Input], list[int]]:
        """Adds its embeddings. Returns its inputs, and the first matrix's rows for them."""
        inputs = [self.given.dense_inputs[column] for column in vector.columns]
        for column, embedding in zip(vector.id_columns, vector.embeddings, strict=True):
            (table,) = embedding.get_weights()
            inputs += file.add_embedding(self.given.data.categories[column], table)
        rows = [row for row, each in enumerate(inputs) if each != POSITION]
        return [inputs[row] for row in rows], rows

    def _write_network(
        self, file: ModelFile, message: pb.Network, network: Network, scales: Float32s
    ) -> None:
        inputs, rows = self._write_inputs(file, network.vector)
        message.CopyFrom(steps_of(network.body).network(scales))
        first = message.layers[0].weights
        matrix = matrix_of(first)
        if network.vector.scales:
            matrix = matrix * ops.convert_to_numpy(network.vector.scales.factors())[:, None]
        first.CopyFrom(matrix_message(matrix[rows]))
        file.add_network(message, inputs)


class TrainedNetworks(TrainedEnsemble):
    def write(self, file: ModelFile, scale: float) -> None:
        """One network for each ensemble member. Scorers add them up, so each is scaled down."""
        share = file.message.training.network_scale = scale / len(self.ensemble.members)
        for member in self.ensemble.members:
            self._write_network(file, file.message.networks.add(), member, np.full(1, share, "f4"))


class TrainedTowers(TrainedEnsemble):
    def write(self, file: ModelFile, scale: float) -> None:
        """The score is a squared distance, so the vectors take the root of the scale."""
        (towers,), message = self.ensemble.members, file.message.towers
        scales = np.full(towers.search.body.output.shape[1], math.sqrt(scale), np.float32)
        self._write_network(file, message.search, towers.search, scales)
        self._write_network(file, message.listing, towers.listing, scales)


class TrainedFactorisationMachine(TrainedEnsemble):
    def write(self, file: ModelFile) -> None:
        """Its prediction is an input of a network, not a term of the score."""
        (machine,) = self.ensemble.members
        inputs, rows = self._write_inputs(file, machine.vector)
        linear, factors = machine.body.get_weights()
        file.add_factorisation_machine(inputs, linear[rows, 0], factors[rows])
