"""Builds QDQ models whose float arithmetic is exact, so that integer kernels must match it.

Scales are small multiples of powers of two. ONNX Runtime with no optimisation is then an exact
oracle, ties included.
"""

import platform
from dataclasses import dataclass

import numpy as np
import pytest

from onnx_graphs import assert_same, make_model, node, run, run_oracle
from tenon_ctypes import TenonError

IS_ARM = platform.machine() in ("aarch64", "arm64")
CPU = "arm_cpu" if IS_ARM else "x86_cpu"
INSTRUCTION_SETS = (
    ["neon", "dot", "i8mm"] if IS_ARM else ["avx2", "avxvnni", "avx512", "avx512vnni", "amx"]
)
WITHOUT_DOT_PRODUCTS = ("neon", "avx2", "avx512")
INTEGER_PRECISIONS = {"int8", "uint8"}


@dataclass(frozen=True)
class Levels:
    """A tensor of integers, and the names of its scale and zero point."""

    name: str
    scale: str
    zero: str
    axis: int = 1


class Qdq:
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.nodes, self.feeds, self.constants = [], {}, {}

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def draw(self, dtype, *shape):
        limits = np.iinfo(dtype)
        return np.asarray(self.random.integers(limits.min, limits.max + 1, shape), dtype)

    def constant(self, array):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(array)
        return name

    def feed(self, array):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = np.asarray(array)
        return name

    def add(self, op, *inputs, **attributes):
        """Levels among the inputs are dequantized first."""
        names = [self.real(x) if isinstance(x, Levels) else x for x in inputs]
        result = f"{op.rpartition('.')[2]}_{len(self.nodes)}"
        self.nodes.append(node(op, " ".join(names), result, name=result, **attributes))
        return result

    def real(self, x):
        return self.add("DequantizeLinear", x.name, x.scale, x.zero, axis=x.axis)

    def parameters(self, scale, dtype, zero=None):
        dtype = dtype or self.pick(np.uint8, np.int8)
        zero = self.draw(dtype) if zero is None else np.asarray(zero, dtype)
        return self.constant(np.float32(scale)), self.constant(zero)

    def input(self, *shape, scale=1 / 16, dtype=None, zero=None):
        scale, zero = self.parameters(scale, dtype, zero)
        return Levels(self.feed(self.draw(self.constants[zero].dtype, *shape)), scale, zero)

    def weights(self, *shape, axis=0):
        """Of either type, per tensor or per channel, and with or without zero points."""
        dtype = self.pick(np.int8, np.int8, np.uint8)
        count = self.pick((), (shape[axis],))
        middle = np.full(count, 0 if dtype == np.int8 else 128, dtype)
        zero = self.pick(middle, middle, self.draw(dtype, *count))
        scale = np.asarray(self.random.integers(1, 4, count) / 256, np.float32)
        stored = self.draw(dtype, *shape)
        if self.pick(True, False):
            # As in trained models, few are large, so that few pairs could saturate.
            stored = np.where(
                self.random.random(shape) < 0.8, stored // 4 + middle.max() // 4 * 3, stored
            )
        if self.pick(True, False):
            # Most quantizers leave out the lowest weight, and a kernel depends on that.
            stored = np.maximum(stored, np.iinfo(dtype).min + 1)
        return Levels(self.constant(stored), self.constant(scale), self.constant(zero), axis)

    def bias(self, count):
        return self.constant((self.random.integers(-999, 999, count) / 256).astype(np.float32))

    def quantize(self, real, scale, dtype=None, zero=None):
        scale, zero = self.parameters(scale, dtype, zero)
        return Levels(self.add("QuantizeLinear", real, scale, zero), scale, zero)

    def model(self, *outputs, free=False):
        names = " ".join(x.name if isinstance(x, Levels) else x for x in outputs)
        return make_model(self.nodes, self.feeds, names, self.constants, free=free)

    def check(self, library, isa, *outputs, expected=None, atol=0, **options):
        """Runs on the CPU plugin alone, compares with ONNX Runtime, and returns the trace.

        With the first instruction set, `reference` is held to the same.
        """
        model = self.model(*outputs)
        session = load(library, model, isa, **options).session()
        trace = session.trace(self.feeds)
        expected = run_oracle(model, self.feeds) if expected is None else expected
        assert_same(session.outputs(), expected, rtol=0, atol=atol)
        if isa == INSTRUCTION_SETS[0]:
            assert_same(run(library, model, self.feeds, "reference"), expected, rtol=0, atol=atol)
        return trace


def require_cpu(library):
    if not any(each["name"] == CPU and each["usable"] for each in library.plugins()):
        pytest.skip(f"needs a usable {CPU} plugin")


def load(library, model, isa, **options):
    """Skips the test on a CPU that lacks the instruction set."""
    require_cpu(library)
    settings = {f"{CPU}.isa": isa, **options}
    try:
        return library.load(model.SerializeToString(), backend=CPU, strict=True, options=settings)
    except TenonError as error:
        if "which this CPU lacks" not in str(error):
            raise
        pytest.skip(f"this CPU lacks {isa}")


def kernels_of(trace):
    return [step["kernel"] for step in trace["steps"]]


def assert_all_integer(trace):
    assert {step["precision"] for step in trace["steps"]} <= INTEGER_PRECISIONS, kernels_of(trace)
