"""The slowest model that default settings can give a site, from the product's own defaults."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchmarks.scorer import models
from benchmarks.scorer.models import CANDIDATES, FEATURES, Floats
from rankloop_core.config.model import ModelSettings
from rankloop_core.proto import model_pb2 as pb
from rankloop_core.records.models import MODEL_FORMAT
from rankloop_core.rows import Rows
from rankloop_model.features.encoder import Encoder
from rankloop_model.features.transforms import fit_edges, fit_numeric
from rankloop_model.kinds import kind_named
from rankloop_model.kinds.blend import MAX_TREES
from rankloop_model.trees.boosting import leaves_for

SITES = {"small": 2_000, "large": 1_000_000}
"""The searches that each has to learn from."""

_FITTED_ROWS = 5000
_MISSING_SHARE = 0.2


def draw_columns(random: np.random.Generator) -> Floats:
    """Shaped so that training chooses as it does on Expedia and MQ2008.

    That is quantiles for seven in ten, the standard transform for two and the logarithm for one.
    Every third column has missing values.
    """
    rows = _FITTED_ROWS

    def coin() -> NDArray[np.bool_]:
        return random.random(rows) < 0.4

    shapes: list[Callable[[], ArrayLike]] = [
        lambda: random.normal(4, 1, rows),
        coin,
        lambda: random.lognormal(4, 1, rows),
        lambda: random.poisson(1.5, rows),
        lambda: random.geometric(0.05, rows) * coin(),
        lambda: (10 * random.beta(5, 1, rows)).round() / 2,
        lambda: random.beta(0.5, 3, rows),
        lambda: random.beta(0.5, 0.5, rows),
        lambda: random.lognormal(4, 1, rows) * coin(),
        lambda: random.normal(4, 1, rows) + 8 * coin(),
    ]
    raw = np.array([shapes[at % len(shapes)]() for at in range(FEATURES)], np.float32).T
    raw[:, ::3][random.random(raw[:, ::3].shape) < _MISSING_SHARE] = np.nan
    return raw


def default_model(raw: Floats, searches: int, random: np.random.Generator) -> pb.Model:
    """Its networks have random weights, and its trees never stop early."""
    settings = ModelSettings()
    settings = settings.filled(kind_named(settings.kind, searches).defaults)
    assert settings.hidden
    assert settings.members
    model = pb.Model(format=MODEL_FORMAT, version="benchmark", decimal_marks=".")
    columns = {f"x{at}": column for at, column in enumerate(raw.T)}
    for name, column in columns.items():
        feature = fit_numeric(name, column)
        feature.edges.extend(fit_edges(feature, column, settings.pieces or 0))
        feature.flag_missing = bool(np.isnan(column).any())
        model.numeric.append(feature)
    encoder = Encoder(model)
    inputs, _ = encoder.encode(Rows(np.array([len(raw)], np.int32), {**columns}), encoder.dense, [])

    scores = np.zeros(len(raw))
    for _ in range(settings.members):
        layers = models.draw_layers(random, inputs.shape[1], *settings.hidden, 1)
        model.networks.append(models.network_message(layers))
        scores += models.forward(layers, inputs)[:, 0]
    if settings.tree_share != 0:
        places = [at for at, each in enumerate(encoder.dense) if each.role == "value"]
        values = np.where(np.isnan(raw), np.nan, inputs[:, places])
        booster = models.grow_trees(values, random, MAX_TREES, leaves_for(searches))
        model.trees.extend(models.tree_messages(booster, places))
        scores += booster.predict(values, num_threads=1)
    model.self_test.CopyFrom(models.self_test(raw[:CANDIDATES], scores[:CANDIDATES]))
    return model


def shape_of(model: pb.Model) -> dict[str, Any]:
    layers = model.networks[0].layers
    transforms = [feature.WhichOneof("transform") for feature in model.numeric]
    return {
        "members": len(model.networks),
        "layers": [layers[0].weights.rows, *(layer.weights.columns for layer in layers)],
        "trees": len(model.trees),
        "leaves": max((len(tree.values) for tree in model.trees), default=0),
        "transforms": {name: transforms.count(name) for name in dict.fromkeys(transforms)},
    }
