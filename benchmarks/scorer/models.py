"""Model files with random weights, and the rows that they score.

A file's self-test holds scores worked out here or by LightGBM, so loading it checks the scorer.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from rankloop_core.proto import model_pb2 as pb
from rankloop_core.rows import Rows
from rankloop_model.features.transforms import signed_log
from rankloop_model.trees.export import tree_message

# Inputs.java has the same sizes.
CANDIDATES, LISTINGS, FEATURES, STATIC = 1000, 100_000, 195, 160
HIDDEN = (127, 83)
TOWER_OUTPUTS = 32  # as training makes them
LIMIT = 6.0

Floats = NDArray[np.float32]
Layers = list[tuple[Floats, Floats]]


@dataclass(frozen=True)
class Features:
    """Half have a bell and are standardised. The others have a long tail, and a logarithm."""

    raw: Floats
    logged: NDArray[np.bool_]
    centres: NDArray[np.float64]
    scales: NDArray[np.float64]

    @classmethod
    def draw(cls, random: np.random.Generator) -> "Features":
        bells = random.normal(4, 1, (CANDIDATES, FEATURES))
        logged = np.arange(FEATURES) % 2 == 1
        raw = np.where(logged, np.exp(bells), bells).astype(np.float32)
        centres = np.where(logged, signed_log(np.exp(bells.mean(0))), bells.mean(0))
        return cls(raw, logged, centres, bells.std(0))

    @property
    def normalised(self) -> Floats:
        values = np.where(self.logged, signed_log(self.raw.astype(np.float64)), self.raw)
        return ((values - self.centres) / self.scales).clip(-LIMIT, LIMIT).astype(np.float32)

    def message(self, at: int) -> pb.NumericFeature:
        feature = pb.NumericFeature(name=f"x{at}", limit=LIMIT)
        centre, scale = self.centres[at], self.scales[at]
        if self.logged[at]:
            feature.logarithmic.CopyFrom(pb.Logarithmic(median=np.expm1(centre), scale=scale))
        else:
            feature.standard.CopyFrom(pb.Standard(mean=centre, scale=scale))
        return feature


def draw_layers(random: np.random.Generator, *widths: int) -> Layers:
    return [
        (
            random.normal(0, rows**-0.5, (rows, columns)).astype("f4"),
            random.random(columns, "f4") - 0.5,
        )
        for rows, columns in pairwise(widths)
    ]


def forward(layers: Layers, values: Floats) -> Floats:
    for at, (weights, bias) in enumerate(layers):
        values = (np.maximum(values, 0) if at else values) @ weights + bias
    return values


def grow_trees(values: Floats, random: np.random.Generator, count: int, leaves: int = 31) -> Any:
    """They split on every column, which is harder on the cache than real trees are."""
    labels = forward(draw_layers(random, FEATURES, 16, 1), np.nan_to_num(values))[:, 0]
    settings = {"num_leaves": leaves, "learning_rate": 0.02, "feature_fraction": 0.1}
    quiet = {"num_threads": 1, "verbosity": -1}
    return lightgbm.train(settings | quiet, lightgbm.Dataset(values, labels), count)


def tree_messages(booster: Any, places: list[int]) -> list[pb.Tree]:
    trees = booster.dump_model()["tree_info"]
    return [tree_message(tree["tree_structure"], places, 1) for tree in trees]


def network_model(features: Features, layers: Layers) -> pb.Model:
    scores = forward(layers, features.normalised)
    return _model(features, scores, networks=[network_message(layers)])


def standard_model(features: Features, layers: Layers) -> pb.Model:
    """Every feature has the standard transform, which is the least that a caller can ask for."""
    model, raw = network_model(features, layers), features.raw.astype(np.float64)
    for feature, mean, scale in zip(model.numeric, raw.mean(0), raw.std(0), strict=True):
        feature.standard.CopyFrom(pb.Standard(mean=mean, scale=scale))
    values = ((raw - raw.mean(0)) / raw.std(0)).clip(-LIMIT, LIMIT).astype(np.float32)
    model.self_test.scores[:] = forward(layers, values)[:, 0]
    return model


def ranked_model(features: Features, layers: Layers) -> pb.Model:
    """Every third feature has the quantile transform instead, with as many knots as are fitted."""
    model, values = network_model(features, layers), features.normalised
    for at in range(0, FEATURES, 3):
        raw = features.raw[:, at].astype(np.float64)
        knots, levels = np.quantile(raw, np.linspace(0.005, 0.995, 45)), np.linspace(-2, 2, 45)
        model.numeric[at].quantile.CopyFrom(pb.Quantile(knots=knots, levels=levels))
        values[:, at] = np.interp(raw, knots, levels)
    model.self_test.scores[:] = forward(layers, values)[:, 0]
    return model


def located_model(features: Features, layers: Layers) -> pb.Model:
    """The last two inputs are the offsets from the map's centre. The self-test has none."""
    model, values = network_model(features, layers), features.normalised
    names = {name: name for name in ("latitude", "longitude")}
    names |= {f"centre_{name}": f"map_{name}" for name in names}
    model.location.MergeFrom(pb.Location(**names))  # type: ignore[arg-type]
    for name in names.values():
        model.self_test.rows.columns.add(
            name=name, numbers=np.full(len(values), np.nan, "<f4").tobytes()
        )
    for at, name in ((-2, "location.north"), (-1, "location.east")):
        model.numeric[at].name = name
        model.numeric[at].standard.CopyFrom(pb.Standard(mean=0, scale=1))
        values[:, at] = 0
    model.self_test.scores[:] = forward(layers, values)[:, 0]
    return model


def towers_model(features: Features, random: np.random.Generator) -> pb.Model:
    search = draw_layers(random, FEATURES - STATIC, *HIDDEN, TOWER_OUTPUTS)
    listing = draw_layers(random, STATIC, *HIDDEN, TOWER_OUTPUTS)
    values = features.normalised
    gaps = forward(search, values[:, STATIC:]) - forward(listing, values[:, :STATIC])
    towers = pb.Towers(
        search=network_message(search, range(STATIC, FEATURES)),
        listing=network_message(listing, range(STATIC)),
    )
    return _model(features, -(gaps.astype(np.float64) ** 2).sum(1), towers=towers)


def trees_model(features: Features, booster: Any) -> pb.Model:
    scores = booster.predict(features.normalised, num_threads=1)
    return _model(features, scores, trees=tree_messages(booster, list(range(FEATURES))))


def self_test(raw: Floats, scores: NDArray[np.floating]) -> pb.SelfTest:
    columns = {f"x{at}": column for at, column in enumerate(raw.T)}
    rows = Rows(np.array([len(raw)], np.int32), columns).to_message()
    return pb.SelfTest(rows=rows, scores=scores.ravel())


def _model(features: Features, scores: NDArray[np.floating], **parts: Any) -> pb.Model:
    return pb.Model(
        format=2,
        version="benchmark",
        numeric=map(features.message, range(features.raw.shape[1])),
        self_test=self_test(features.raw, scores),
        **parts,
    )


def network_message(layers: Layers, inputs: range = range(0)) -> pb.Network:
    network = pb.Network(inputs=inputs)
    for weights, bias in layers:
        rows, columns = weights.shape
        matrix = pb.Matrix(rows=rows, columns=columns, values=weights.astype("<f4").tobytes())
        network.layers.add(weights=matrix, bias=bias)
    return network
