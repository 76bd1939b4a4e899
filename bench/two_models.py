"""Times two models in one process: each alone, interleaved, and chained on the device.

    python3 bench/two_models.py --build-dir build resnet50.onnx mobilenetv2.onnx

It does so with one cache folder and with one for each model, and checks every arrangement's results
against ONNX Runtime. If B does not take A's first output, A is chained into a small head instead.
The status is 1 if a result is wrong. It needs only NumPy, ONNX and ONNX Runtime.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from agreement import FP16_TOLERANCE, TOLERANCE, worst_relative_l2
from catalog import Array
from tenon_ctypes import Library, Session, TenonError, TensorInfo

RUNS_IN_A_ROUND = 10

# Runs a model, and returns its milliseconds and its outputs.
Timer = Callable[[Session, list[Any]], tuple[float, list[Any]]]


@dataclass(frozen=True)
class Subject:
    label: str
    source: Path | bytes
    inputs: list[Array]
    expected: list[Array]


def subject_of(label: str, source: Path | bytes, inputs: list[Array]) -> Subject:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    oracle = onnxruntime.InferenceSession(source, providers=["CPUExecutionProvider"])
    feeds = dict(zip((port.name for port in oracle.get_inputs()), inputs, strict=True))
    return Subject(label, source, inputs, oracle.run(None, feeds))


def generate_input(port: TensorInfo, shapes: dict[str, list[int]]) -> Array:
    shape = shapes.get(port.name, port.shape)
    if shape is None or None in shape[1:]:
        sys.exit(f'the size of "{port.name}" is open; give it with --shape {port.name}=1,128')
    extents = [1 if extent is None else extent for extent in shape]
    if port.dtype is not None and port.dtype.kind == "f":
        return np.random.default_rng(0).uniform(-1, 1, extents).astype(port.dtype)
    return np.full(extents, "type_id" not in port.name, port.dtype)


def takes(ports: list[TensorInfo], array: Array) -> bool:
    if len(ports) != 1 or ports[0].dtype != array.dtype:
        return False
    shape = ports[0].shape or (None,) * array.ndim
    return len(shape) == array.ndim and all(
        extent in (None, given) for extent, given in zip(shape, array.shape, strict=True)
    )


def make_head(features: Array) -> bytes:
    """Two layers on the last axis."""
    if features.dtype != np.float32 or features.ndim == 0:
        sys.exit("A's first output is not an array of float32, so no head fits it; swap A and B")
    random = np.random.default_rng(1)
    shapes = {"up": (features.shape[-1], 256), "down": (256, 10)}
    weights = [
        numpy_helper.from_array(random.standard_normal(shape, np.float32) / 16, name)
        for name, shape in shapes.items()
    ]
    nodes = [
        helper.make_node("MatMul", ["x", "up"], ["wide"]),
        helper.make_node("Relu", ["wide"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "down"], ["y"]),
    ]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, features.shape)
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "head", [x], [y], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())


def time_run(session: Session, inputs: list[Any]) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    outputs = session.run(inputs, copy=False)
    return (time.perf_counter() - start) * 1e3, outputs


def time_submit(session: Session, inputs: list[Any]) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    session.submit(inputs).wait()
    outputs = session.outputs(copy=False)
    return (time.perf_counter() - start) * 1e3, outputs


class Arrangements:
    """The sessions of A, B and perhaps a head, of which the last is what A is chained into."""

    def __init__(self, subjects: list[Subject], sessions: list[Session]) -> None:
        self.subjects = subjects
        self.sessions = sessions
        # By a subject's index and an arrangement: the median of each round, and the worst error.
        self.rounds: dict[tuple[int, str], list[float]] = defaultdict(list)
        self.errors: dict[tuple[int, str], float] = defaultdict(float)
        self.chain_bytes = 0

    def run_in_turn(self, *indices: int) -> dict[int, tuple[float, list[Any]]]:
        return {i: time_run(self.sessions[i], self.subjects[i].inputs) for i in indices}

    def run_chain(self, timer: Timer) -> dict[int, tuple[float, list[Any]]]:
        first, last = self.sessions[0], self.sessions[-1]
        first.keep_on_device(*range(len(self.subjects[0].expected)))
        ms, features = timer(first, self.subjects[0].inputs)
        result = timer(last, features[:1])
        first.keep_on_device()
        moved = first.traffic().to_host_bytes + last.traffic().to_device_bytes
        self.chain_bytes = max(self.chain_bytes, moved)
        return {0: (ms, features), len(self.sessions) - 1: result}

    def measure_round(self) -> None:
        arrangements = [("alone", partial(self.run_in_turn, i)) for i in range(len(self.sessions))]
        arrangements += [
            ("interleaved", partial(self.run_in_turn, 0, 1)),
            ("chained", partial(self.run_chain, time_run)),
            ("chained by submit", partial(self.run_chain, time_submit)),
        ]
        for name, run in arrangements:
            run()  # It pays for what the previous arrangement left in the caches.
            times = defaultdict(list)
            for _ in range(RUNS_IN_A_ROUND):
                results = run()
                for index, (ms, _outputs) in results.items():
                    times[index].append(ms)
            for index, (_ms, outputs) in results.items():
                arrays = [x if isinstance(x, np.ndarray) else x.read() for x in outputs]
                error = worst_relative_l2(arrays, self.subjects[index].expected)
                self.errors[index, name] = max(self.errors[index, name], error)
                self.rounds[index, name].append(statistics.median(times[index]))

    def print_table(self, tolerance: float) -> None:
        print(f"  {'model':6}{'arrangement':19}{'ms':>9}{'to alone':>10}{'error':>10}")
        for (index, name), rounds in sorted(self.rounds.items(), key=lambda item: item[0][0]):
            # Rounds are paired, so that slow drift cancels.
            ratio = np.median(np.divide(rounds, self.rounds[index, "alone"]))
            error = self.errors[index, name]
            print(
                f"  {self.subjects[index].label:6}{name:19}{statistics.median(rounds):9.3f}"
                f"{ratio:10.3f}{error:10.1e}{'' if error <= tolerance else '  WRONG'}"
            )
        print(f"  The chain passed {self.chain_bytes} bytes through the host.\n")


def start(library: Library, subject: Subject, options: dict[str, str]) -> Session:
    """Loads the model twice, and says what each start took and where it ran."""
    for number in (1, 2):
        began = time.perf_counter()
        session = library.load(subject.source, options=options).session()
        report = session.trace(subject.inputs)
        print(
            f"  {subject.label}, start {number}: {time.perf_counter() - began:.2f} s; cache hits "
            f"{report['cache']['hits']}, misses {report['cache']['misses']}"
        )
    steps = Counter(step["backend"] for step in report["steps"])
    for backend in report["backends"]:
        if count := steps[backend["name"]]:
            where = f"{backend['name']}: {backend['device']} (class {backend['class']})"
            print(f"  {subject.label} runs {count} steps on {where}")
    if not any(steps[backend["name"]] for backend in report["backends"] if backend["requested"]):
        sys.exit(f"{options['backend']} runs no part of {subject.label}")
    return session


def prepare_subjects(library: Library, arguments: argparse.Namespace) -> list[Subject]:
    shapes = {name: [int(x) for x in text.split(",")] for name, text in arguments.shape}
    a_ports, b_ports = (library.load(path).inputs for path in (arguments.a, arguments.b))
    a = subject_of("A", arguments.a, [generate_input(port, shapes) for port in a_ports])
    features = a.expected[0]
    if takes(b_ports, features):
        return [a, subject_of("B", arguments.b, [features])]
    b = subject_of("B", arguments.b, [generate_input(port, shapes) for port in b_ports])
    return [a, b, subject_of("head", make_head(features), [features])]


def parse_arguments() -> argparse.Namespace:
    def pair(text: str) -> tuple[str, str]:
        name, value = text.split("=", 1)
        return name, value

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("a", type=Path, metavar="A.onnx")
    parser.add_argument("b", type=Path, metavar="B.onnx")
    parser.add_argument("--build-dir", type=Path, default=Path("build"))
    parser.add_argument("--backend", default="opencl")
    parser.add_argument("--rounds", type=int, default=15, help=f"of {RUNS_IN_A_ROUND} runs each")
    parser.add_argument("--cache-root", type=Path, help="keep the cache folders here")
    repeated: dict[str, Any] = {"type": pair, "action": "append", "default": []}
    parser.add_argument("--shape", metavar="NAME=1,128", help="an open input's size", **repeated)
    parser.add_argument("-O", dest="options", metavar="KEY=VALUE", help="any option", **repeated)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    library = Library(arguments.build_dir)
    subjects = prepare_subjects(library, arguments)
    options = {"backend": arguments.backend, **dict(arguments.options)}
    tolerance = FP16_TOLERANCE if options.get("precision") == "fp16" else TOLERANCE
    is_right = True
    with tempfile.TemporaryDirectory() as scratch:
        root = arguments.cache_root or Path(scratch)
        for title, folders in ("One cache folder", ["both"] * 3), ("Two cache folders", [*"abb"]):
            print(f"{title}:")
            sessions = [
                start(library, subject, {**options, "cache_dir": str(root / folder)})
                for subject, folder in zip(subjects, folders, strict=False)
            ]
            arrangements = Arrangements(subjects, sessions)
            for _ in range(arguments.rounds):
                arrangements.measure_round()
            arrangements.print_table(tolerance)
            is_right &= all(error <= tolerance for error in arrangements.errors.values())
    return 0 if is_right else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except TenonError as failure:
        sys.exit(f"error: {failure}")
