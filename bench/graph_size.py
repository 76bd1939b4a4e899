"""Times loading graphs of 10,000 and 100,000 nodes, and then their first run.

The larger may cost at most fifteen times the smaller. Each time is the least of several.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from catalog import ROOT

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


def blocks(count: int) -> Nodes:
    """Attention, a norm and an activation, all spelt out, so that the passes have work to do."""
    yield helper.make_node("Constant", [], ["small"], value_float=1e-5)
    steps = [
        "k Transpose v", "s MatMul v k", "p Softmax s", "a MatMul p v",
        "q Mul a a", "m ReduceMean q", "e Add m small", "r Sqrt e", "n Div a r",
        "g Sigmoid n", "v Mul n g",
    ]  # fmt: skip
    for i in range(count // len(steps)):
        for output, op, *operands in map(str.split, steps):
            inputs = [name if name == "small" else f"{name}{i}" for name in operands]
            node = helper.make_node(op, inputs, [f"{output}{i + (output == 'v')}"])
            if op == "ReduceMean":
                node.attribute.append(helper.make_attribute("axes", [-1]))
            yield node


def make_model(nodes: list[NodeProto]) -> bytes:
    x = helper.make_tensor_value_info("v0", TensorProto.FLOAT, ["rows", 8])
    y = helper.make_empty_tensor_value_info(nodes[-1].output[0])
    graph = helper.make_graph(nodes, "graph", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())


# A process of its own for each, as an app's: in one, the small graph would reuse warm memory.
TIME_START = """
import pathlib, sys, time, numpy, tenon_ctypes
library = tenon_ctypes.Library(pathlib.Path(sys.argv[1]))
start = time.perf_counter()
model = library.load(pathlib.Path(sys.argv[2]), threads=1)
print(time.perf_counter() - start)
model.session().run([numpy.full((2, 8), 0.5, numpy.float32)])
print(time.perf_counter() - start)
"""


def time_start(build: Path, model: Path) -> list[float]:
    """Milliseconds until it has loaded, and until it has run."""
    command = [sys.executable, "-c", TIME_START, str(build), str(model)]
    return [float(x) * 1000 for x in subprocess.check_output(command, cwd=ROOT / "bench").split()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    build = arguments.build_dir.resolve()

    worst = 0.0
    shape: Callable[[int], Nodes]
    for shape in chain, layers, fan, blocks:
        with tempfile.TemporaryDirectory() as folder:
            models = [Path(folder, f"{size}.onnx") for size in SIZES]
            for model, size in zip(models, SIZES, strict=True):
                model.write_bytes(make_model(list(shape(size))))
            rounds = [[time_start(build, x) for x in models] for _ in range(arguments.rounds)]
        for task, (small, large) in zip(("load", "load and run"), np.min(rounds, 0).T, strict=True):
            print(f"{shape.__name__}, {task}: {small:.0f} and {large:.0f} ms, {large / small:.1f}x")
            worst = max(worst, large / small if task == "load" else 0)
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
