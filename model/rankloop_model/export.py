"""Between a Keras network and the model file."""

from collections.abc import Callable

import numpy as np
from keras import ops
from numpy.typing import NDArray

from rankloop_core.errors import RefusedError
from rankloop_core.models import MODEL_FORMAT
from rankloop_core.proto import model_pb2 as pb
from rankloop_core.rows import Categories, Numbers, Rows
from rankloop_model.encoder import Encoder
from rankloop_model.network import Ranker
from rankloop_model.survey import Survey
from rankloop_model.transforms import FIRST_KNOWN

DIVERGED = (
    'Training diverged: {}. No model was stored. Lower model.learning_rate, then clear "extract".'
)

_SELF_TEST_ROWS = 16
_DIVERGED_SCORE = 1e4
# Scorers must agree within 1e-4, which float32 can promise only for modest scores.
_MAX_SCORE = 10.0

Scores = NDArray[np.float32]


def export(ranker: Ranker, found: Survey) -> pb.Model:
    """The model file's message. Its self-test holds what the trained network itself scored."""
    encoder = found.encoder
    for embedding, rows in zip(ranker.embeddings, found.rows_by_id, strict=True):
        embedding.set_weights([_with_untrained_rows_averaged(embedding.get_weights()[0], rows)])
    test_rows = _self_test_rows(found.example)
    _require_sound(ranker, _score(ranker, encoder, found.example))
    reach = max(np.abs(_score(ranker, encoder, rows)).max() for rows in (found.example, test_rows))
    if reach > _MAX_SCORE:
        last = ranker.stack[-1]
        last.set_weights([values * (_MAX_SCORE / reach) for values in last.get_weights()])

    model = pb.Model(
        format=MODEL_FORMAT,
        numeric=encoder.numeric,
        categorical=encoder.categorical,
        missing_spellings=encoder.missing_spellings,
        location=encoder.location,
        self_test=pb.SelfTest(
            rows=test_rows.to_message(), scores=_score(ranker, encoder, test_rows)
        ),
    )
    for feature, embedding in zip(model.categorical, ranker.embeddings, strict=True):
        feature.embedding.CopyFrom(_matrix_message(embedding.get_weights()[0]))
    network = model.networks.add()
    for weights, bias in (layer.get_weights() for layer in ranker.stack):
        network.layers.add(weights=_matrix_message(weights), bias=bias)
    return model


def keras_scorer(model: pb.Model) -> Callable[[Rows], Scores]:
    """Scores raw values with a Keras network rebuilt from the model file."""
    location = model.location if model.HasField("location") else None
    encoder = Encoder(model.numeric, model.categorical, model.missing_spellings, location)
    tables = [_matrix(feature.embedding) for feature in model.categorical]
    hidden = [layer.weights.columns for layer in model.networks[0].layers[:-1]]
    ranker = Ranker([(len(table), table.shape[1]) for table in tables], hidden)
    _score(ranker, encoder, Rows.from_message(model.self_test.rows))  # creates the variables
    for embedding, table in zip(ranker.embeddings, tables, strict=True):
        embedding.set_weights([table])
    for dense, layer in zip(ranker.stack, model.networks[0].layers, strict=True):
        dense.set_weights([_matrix(layer.weights), np.array(layer.bias)])
    return lambda rows: _score(ranker, encoder, rows)


def _score(ranker: Ranker, encoder: Encoder, rows: Rows) -> Scores:
    scores = ranker.score(*encoder.encode(rows.columns, int(rows.sizes.sum())))
    return np.asarray(ops.convert_to_numpy(scores))


def _require_sound(ranker: Ranker, scores: Scores) -> None:
    if not all(np.isfinite(weights).all() for weights in ranker.get_weights()):
        raise RefusedError(DIVERGED.format("some weights are not finite"))
    if not (largest := np.abs(scores).max()) < _DIVERGED_SCORE:
        raise RefusedError(DIVERGED.format(f"scores reach {largest:.3g}"))


def _with_untrained_rows_averaged(table: Scores, rows: NDArray[np.int64]) -> Scores:
    """If training saw no missing or no unseen value, that row is noise: use the average instead."""
    untrained = np.flatnonzero(rows[:FIRST_KNOWN] == 0)
    table[untrained] = np.average(table, axis=0, weights=rows)
    return table


def _self_test_rows(example: Rows) -> Rows:
    """One search of logged rows, followed by rows that are missing, unseen and extreme."""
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
    return Rows(np.array([logged + len(odd_numbers)], np.int32), columns)


def _matrix_message(values: Scores) -> pb.Matrix:
    rows, columns = values.shape
    return pb.Matrix(rows=rows, columns=columns, values=values.astype("<f4").tobytes())


def _matrix(message: pb.Matrix) -> Scores:
    return np.frombuffer(message.values, "<f4").reshape(message.rows, message.columns)
