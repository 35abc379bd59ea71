"""Assembles a trained model into the model file's message."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from rankloop_core.errors import RefusedError
from rankloop_core.proto import model_pb2 as pb
from rankloop_core.records.models import EXTENDED_MODEL_FORMAT, MODEL_FORMAT
from rankloop_core.rows import Categories, Numbers, Rows
from rankloop_model.data.searches import Float32s, Searches
from rankloop_model.data.training_set import TrainingSet
from rankloop_model.features.inputs import Input, inputs_of
from rankloop_model.features.transforms import FIRST_KNOWN
from rankloop_model.features.variety import with_diversity_penalty

DIVERGED = (
    'Training diverged: {}. No model was stored. Lower model.learning_rate, then clear "extract".'
)

_SELF_TEST_ROWS = 16
_DIVERGED_SCORE = 1e4
# Scorers must agree within 1e-4, which float32 can promise only for modest scores.
_MAX_SCORE = 10.0


class ModelFile:
    """An input's place is known only once every embedding is in, so `finish` fills places in."""

    def __init__(self, features: pb.Model) -> None:
        self.message = pb.Model(format=EXTENDED_MODEL_FORMAT if features.derived else MODEL_FORMAT)
        self.message.MergeFrom(features)
        for feature in self.message.categorical:
            feature.embedding.rows = FIRST_KNOWN + len(feature.vocabulary)
        self._networks: list[tuple[pb.Network, Sequence[Input], Float32s]] = []
        self._fm: tuple[Sequence[Input], Float32s, Float32s] | None = None

    def add_embedding(self, source: Input, table: Float32s) -> list[Input]:
        """Appends columns to the embedding of a categorical feature, or of a tree's leaves."""
        if source.role == "leaf":
            matrix = self.message.trees[int(source.name)].embedding
        else:
            matrix = next(c.embedding for c in self.message.categorical if c.name == source.name)
        first = matrix.columns
        matrix.CopyFrom(matrix_message(np.hstack([matrix_of(matrix), table]) if first else table))
        return [source._replace(part=part) for part in range(first, matrix.columns)]

    def add_network(self, network: pb.Network, inputs: Sequence[Input]) -> None:
        """`network` is a part of the message. `inputs` names the rows of its first matrix."""
        self._networks.append((network, inputs, matrix_of(network.layers[0].weights)))
        if network.steps:
            self.message.format = EXTENDED_MODEL_FORMAT

    def add_factorisation_machine(
        self, inputs: Sequence[Input], linear: Float32s, factors: Float32s
    ) -> None:
        """`linear` and `factors` have a row for each of `inputs`."""
        self.message.machine.SetInParent()
        self._fm = inputs, linear, factors

    def finish(self) -> pb.Model:
        """The message, with each matrix's rows in the order of the file's inputs."""
        place = {each: at for at, each in enumerate(inputs_of(self.message))}

        def placed(message: pb.Network | pb.Machine, inputs: Sequence[Input]) -> np.ndarray:
            """Writes the places, which must rise, and returns the order that this puts them in."""
            places = [place[each] for each in inputs]
            message.inputs.extend(sorted(places))
            return np.argsort(places)

        for network, inputs, matrix in self._networks:
            order = placed(network, inputs)
            network.layers[0].weights.CopyFrom(matrix_message(matrix[order]))
        if self._fm:
            (inputs, linear, factors), machine = self._fm, self.message.machine
            order = placed(machine, inputs)
            machine.linear.extend(linear[order])
            machine.factors.CopyFrom(matrix_message(factors[order]))
        return self.message


class TrainedModel(Protocol):
    """What a kind's `train` returns."""

    @property
    def curves(self) -> pb.Training: ...

    def score(self, searches: Searches) -> Float32s:
        """As the library that trained it does. The static inputs are among the others."""

    def write(self, file: ModelFile, scale: float) -> None:
        """Adds itself to the file, with its scores multiplied by `scale`."""


def export(trained: TrainedModel, data: TrainingSet) -> pb.Model:
    """The model file's message.

    Its self-test holds the scores of the library that trained it. A scorer must reproduce them, so
    a fault in exporting cannot become training-serving skew.
    """
    test_rows = _self_test_rows(data.statistics.example)
    test = data.encode(test_rows)
    largest = np.abs(trained.score(data.encode(data.statistics.example))).max()
    scores = trained.score(test)
    if not largest < _DIVERGED_SCORE or not np.isfinite(scores).all():
        raise RefusedError(DIVERGED.format(f"scores reach {max(largest, *np.abs(scores)):.3g}"))
    scale = _MAX_SCORE / float(max(_MAX_SCORE, largest, *np.abs(scores)))

    file = ModelFile(data.statistics.features)
    file.message.training.CopyFrom(trained.curves)
    trained.write(file, scale)
    model = file.finish()
    scores = scores * np.float32(scale)
    if model.HasField("variety"):
        source = Input("category", model.categorical[model.variety.feature].name)
        category = test.ids[:, data.categories.index(source)]
        scores = with_diversity_penalty(scores, test.search, category, model.variety.penalty)
    model.self_test.CopyFrom(pb.SelfTest(rows=test_rows.to_message(), scores=scores))
    return model


def matrix_message(values: np.ndarray) -> pb.Matrix:
    rows, columns = values.shape
    return pb.Matrix(rows=rows, columns=columns, values=values.astype("<f4").tobytes())


def matrix_of(message: pb.Matrix) -> Float32s:
    return np.frombuffer(message.values, "<f4").reshape(message.rows, message.columns)


def _self_test_rows(example: Rows) -> Rows:
    """A search of logged rows, and one of rows that are missing, unseen and extreme."""
    logged = min(_SELF_TEST_ROWS, int(example.sizes.sum()))
    odd_numbers = np.array([np.nan, 0, -1e30, 1e30], np.float32)
    columns: dict[str, Numbers | Categories] = {}
    for name, values in example.columns.items():
        if isinstance(values, Categories):
            texts = [values.names[code] if code >= 0 else "" for code in values.codes[:logged]]
            names, codes = np.unique([*texts, "", "unseen ✓", "1.0", "TRUE"], return_inverse=True)
            columns[name] = Categories(names.tolist(), codes.astype(np.int32))
        else:
            columns[name] = np.concatenate([values[:logged], odd_numbers])
    return Rows(np.array([logged, len(odd_numbers)], np.int32), columns)
