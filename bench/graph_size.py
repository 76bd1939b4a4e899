"""Times loading graphs of 10,000 and 100,000 nodes, and then their first run.

The larger may cost at most fifteen times the smaller. Each time is the least of several.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from catalog import ROOT
from tenon_ctypes import Library

TARGET = 15
SIZES = 10_000, 100_000
Nodes = Iterator[NodeProto]


def chain(count: int) -> Nodes:
    for i in range(count):
        yield helper.make_node(("Sin", "Neg", "Relu", "Tanh")[i % 4], [f"v{i}"], [f"v{i + 1}"])


def layers(count: int) -> Nodes:
    """Residual layers, each with weights of its own."""
    generator = np.random.default_rng(0)
    for i in range(count // 5):
        weights = numpy_helper.from_array(generator.standard_normal((8, 8), np.float32) / 100)
        yield helper.make_node("Constant", [], [f"w{i}"], value=weights)
        yield helper.make_node("MatMul", [f"v{i}", f"w{i}"], [f"p{i}"])
        yield helper.make_node("Relu", [f"p{i}"], [f"r{i}"])
        yield helper.make_node("Add", [f"r{i}", f"v{i}"], [f"s{i}"])
        yield helper.make_node("Softmax", [f"s{i}"], [f"v{i + 1}"])


def fan(count: int) -> Nodes:
    """One value has a third of the nodes as readers, and their results are all alive at once."""
    branches = count // 3
    for i in range(branches):
        yield helper.make_node("Constant", [], [f"c{i}"], value_float=2.0 + i)
        yield helper.make_node("Pow", ["v0", f"c{i}"], [f"b{i}"])
    for i in range(branches):
        yield helper.make_node("Max", [f"v{i}", f"b{branches - 1 - i}"], [f"v{i + 1}"])


def make_model(nodes: list[NodeProto]) -> bytes:
    x = helper.make_tensor_value_info("v0", TensorProto.FLOAT, ["rows", 8])
    y = helper.make_empty_tensor_value_info(nodes[-1].output[0])
    graph = helper.make_graph(nodes, "graph", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())


def time_start(library: Library, model: bytes) -> tuple[float, float]:
    """Milliseconds until it has loaded, and until it has run."""
    start = time.perf_counter()
    loaded = library.load(model, threads=1)
    middle = time.perf_counter()
    loaded.session().run([np.full((2, 8), 0.5, np.float32)])
    return (middle - start) * 1000, (time.perf_counter() - start) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    library = Library(arguments.build_dir)

    worst = 0.0
    shape: Callable[[int], Nodes]
    for shape in chain, layers, fan:
        models = [make_model(list(shape(size))) for size in SIZES]
        rounds = [[time_start(library, x) for x in models] for _ in range(arguments.rounds)]
        for task, (small, large) in zip(("load", "load and run"), np.min(rounds, 0).T, strict=True):
            print(f"{shape.__name__}, {task}: {small:.0f} and {large:.0f} ms, {large / small:.1f}x")
            worst = max(worst, large / small if task == "load" else 0)
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
