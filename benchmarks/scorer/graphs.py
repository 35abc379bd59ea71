"""The peer's graphs of the same weights. Peer.java reads each input from a file of its name."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from benchmarks.scorer.models import (
    CANDIDATES,
    LIMIT,
    LISTINGS,
    STATIC,
    Features,
    Floats,
    Layers,
    forward,
)
from rankloop_core.proto import model_pb2 as pb


def write_graphs(folder: Path, features: Features, layers: Layers, trees: pb.Model) -> None:
    _whole(folder, features, layers)
    _transforming(folder, features, layers)
    _split(folder, features, layers)
    _trees(folder, features, trees)


class _Graph:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._graph = helper.make_graph([], "peer", [], [])

    def input(self, name: str, values: Floats) -> str:
        values.astype("<f4").tofile(self._folder / f"{name}.f32")
        return self._declare(name, TensorProto.FLOAT, values.shape)

    def rows(self) -> str:
        return self._declare("rows", TensorProto.INT32, (CANDIDATES,))

    def constant(self, values: ArrayLike) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(values, "f4"), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, list(inputs), [name], **attributes))
        return name

    def dense(self, values: str, layers: Layers) -> str:
        for at, (weights, bias) in enumerate(layers):
            values = self.node("Relu", values) if at else values
            values = self.node("Gemm", values, self.constant(weights), self.constant(bias))
        return values

    def save(self, name: str, expected: Floats) -> None:
        """The last node gives the scores."""
        self._graph.node[-1].output[0] = "scores"
        scores = helper.make_tensor_value_info("scores", TensorProto.FLOAT, (CANDIDATES, 1))
        self._graph.output.append(scores)
        sets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 3)]
        model = helper.make_model_gen_version(self._graph, opset_imports=sets)
        (self._folder / f"{name}.onnx").write_bytes(model.SerializeToString())
        expected.astype("<f4").tofile(self._folder / f"{name}.scores.f32")

    def _declare(self, name: str, kind: int, shape: tuple[int, ...]) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name


def _whole(folder: Path, features: Features, layers: Layers) -> None:
    """The network alone, given values that someone else has normalised."""
    graph = _Graph(folder)
    graph.dense(graph.input("normalised", features.normalised), layers)
    graph.save("whole", forward(layers, features.normalised))


def _transforming(folder: Path, features: Features, layers: Layers) -> None:
    """From raw values, in float32 and with none missing. Each kind of feature comes on its own."""
    graph, logged = _Graph(folder), features.logged
    (weights, bias), rest = layers[0], layers[1:]
    tails = graph.input("tails", features.raw[:, logged])
    logs = graph.node("Log", graph.node("Add", graph.node("Abs", tails), graph.constant(1)))
    kinds = [
        (graph.input("bells", features.raw[:, ~logged]), ~logged),
        (graph.node("Mul", logs, graph.node("Sign", tails)), logged),
    ]
    sums = graph.constant(bias)
    for values, chosen in kinds:
        centred = graph.node("Sub", values, graph.constant(features.centres[chosen]))
        scaled = graph.node("Mul", centred, graph.constant(1 / features.scales[chosen]))
        clipped = graph.node("Clip", scaled, graph.constant(-LIMIT), graph.constant(LIMIT))
        sums = graph.node("Gemm", clipped, graph.constant(weights[chosen]), sums)
    graph.dense(graph.node("Relu", sums), rest)
    graph.save("transforming", forward(layers, features.normalised))


def _split(folder: Path, features: Features, layers: Layers) -> None:
    """Our split: a table of the listings' shares, and the search's share once."""
    graph, values = _Graph(folder), features.normalised
    (weights, bias), rest = layers[0], layers[1:]
    search = slice(STATIC, None)
    values[:, search] = values[0, search]
    table = np.resize(values[:, :STATIC] @ weights[:STATIC], (LISTINGS, len(bias)))
    shared = graph.dense(graph.input("search", values[:1, search]), [(weights[search], bias)])
    sums = graph.node("Add", graph.node("Gather", graph.constant(table), graph.rows()), shared)
    graph.dense(graph.node("Relu", sums), rest)
    graph.save("split", forward(layers, values))


def _trees(folder: Path, features: Features, model: pb.Model) -> None:
    """The model's trees, given normalised values. A tree's leaves are numbered after its splits."""
    nodes: list[tuple[int, int, str, int, float, int, int]] = []
    targets = []
    for number, tree in enumerate(model.trees):
        first = len(tree.splits)
        for at, split in enumerate(tree.splits):
            left, right = (to if to >= 0 else first - 1 - to for to in (split.left, split.right))
            test = split.threshold
            nodes.append((number, at, "BRANCH_LEQ", test.input, test.value, left, right))
        for at, value in enumerate(tree.values, first):
            nodes.append((number, at, "LEAF", 0, 0.0, 0, 0))
            targets.append((number, at, 0, value))
    names = [
        *("nodes_treeids", "nodes_nodeids", "nodes_modes", "nodes_featureids", "nodes_values"),
        *("nodes_truenodeids", "nodes_falsenodeids"),
        *("target_treeids", "target_nodeids", "target_ids", "target_weights"),
    ]
    columns = [*zip(*nodes, strict=True), *zip(*targets, strict=True)]
    attributes = dict(zip(names, columns, strict=True))
    graph = _Graph(folder)
    values = graph.input("normalised", features.normalised)
    graph.node("TreeEnsembleRegressor", values, domain="ai.onnx.ml", n_targets=1, **attributes)
    graph.save("trees", np.array(model.self_test.scores, np.float32))
