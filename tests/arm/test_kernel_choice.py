"""One binary picks each processor's best kernels, and they give ONNX Runtime's results."""

import numpy as np
import onnx
import pytest

from onnx_graphs import floats, make_model, node, run_oracle
from qdq_graphs import Qdq
from recorded import assert_near

INTEGER_KERNELS = {"cortex-a53": "neon", "cortex-a76": "dot", "max": "i8mm"}
HAS_FP16 = ("cortex-a76", "max")

pytestmark = pytest.mark.parametrize("cpu", INTEGER_KERNELS)


def float_network():
    """A stem, a residual 3x3 convolution, a depthwise and a pointwise one, and a classifier."""
    shapes = {
        "stem": (32, 3, 3, 3),
        "wide": (32, 32, 3, 3),
        "depthwise": (32, 1, 3, 3),
        "pointwise": (40, 32, 1, 1),
        "classes": (10, 40),
    }
    constants = {
        name: floats(*shape) / np.float32(np.sqrt(np.prod(shape[1:])))
        for name, shape in shapes.items()
    }
    pads = [1, 1, 1, 1]
    nodes = [
        node("Conv", "x stem", "a", pads=pads),
        node("Relu", "a", "b"),
        node("Conv", "b wide", "c", pads=pads),
        node("Add", "c b", "d"),
        node("Conv", "d depthwise", "e", pads=pads, strides=[2, 2], group=32),
        node("Relu", "e", "f"),
        node("Conv", "f pointwise", "features"),
        node("GlobalAveragePool", "features", "g"),
        node("Flatten", "g", "h"),
        node("Gemm", "h classes", "y", transB=1),
    ]
    feeds = {"x": floats(1, 3, 30, 30)}
    return make_model(nodes, feeds, "features y", constants), feeds


def quantized_network():
    """A 3x3, a depthwise and a pointwise convolution."""
    graph = Qdq()
    x = graph.input(1, 24, 13, 13, dtype=np.uint8, zero=120)
    for shape, group, scale in (
        ((32, 24, 3, 3), 1, 1),
        ((32, 1, 3, 3), 32, 1),
        ((40, 32, 1, 1), 1, 2),
    ):
        levels = graph.constant(np.maximum(graph.draw(np.int8, *shape), -127))
        weights = graph.add("DequantizeLinear", levels, *graph.parameters(1 / 256, np.int8, 0))
        pads = [shape[2] // 2] * 4
        x = graph.quantize(
            graph.add("Conv", x, weights, pads=pads, group=group), scale, np.uint8, 128
        )
    return graph.model(x), graph.feeds


@pytest.fixture
def kernels_for(emulated, tmp_path):
    def run_and_check(model, feeds, tolerance, *options):
        path, (array,) = tmp_path / "model.onnx", feeds.values()
        onnx.save(model, path)
        np.save(tmp_path / "x.npy", array)
        options = ("--backend", "arm_cpu", "--strict", "--threads", "2", *options)
        outputs, _ = emulated.run(path, [tmp_path / "x.npy"], *options)
        expected = run_oracle(model, feeds)
        assert all(len(np.unique(each)) >= 10 for each in expected)
        assert_near(outputs, expected, tolerance)
        steps = emulated.report("explain", path, *options)["steps"]
        assert {step["backend"] for step in steps} == {"arm_cpu"}
        return [step["kernel"] for step in steps if {"Conv", "MatMul"} & set(step["ops"])]

    return run_and_check


def families(kernels, element, isa):
    """Asserts every kernel's type and instruction set."""
    assert all(f"_{element}_" in name and name.endswith(f"_{isa}") for name in kernels), kernels
    return {name.split("_")[0] for name in kernels}


def test_float32_runs_on_neon(kernels_for):
    kernels = kernels_for(*float_network(), 1e-5)

    assert families(kernels, "f32", "neon") >= {"gemm", "winograd", "depthwise"}


def test_float16_is_used_where_it_is_permitted_and_the_processor_has_it(kernels_for, cpu):
    tolerance, element = (5e-3, "f16") if cpu in HAS_FP16 else (1e-5, "f32")
    kernels = kernels_for(*float_network(), tolerance, "--precision", "fp16")
    *convolutions, classifier = kernels

    assert families(convolutions, element, "neon") >= {"gemm", "depthwise"}
    assert "_f32_" in classifier, "it is too small to pay for conversions"


def test_what_a_float16_model_upcasts_stays_in_float32(kernels_for):
    nodes = [
        node("Cast", "x", "narrow", to=onnx.TensorProto.FLOAT16),
        node("MatMul", "narrow first", "product"),
        node("Cast", "product", "wide", to=onnx.TensorProto.FLOAT),
        node("Relu", "wide", "positive"),
        node("MatMul", "positive second", "y"),
    ]
    constants = {"first": floats(48, 48).astype(np.float16), "second": floats(48, 48) * 50}
    feeds = {"x": floats(40, 48) * 300}
    model = make_model(nodes, feeds, "y", constants)
    assert np.abs(run_oracle(model, feeds)[0]).max() > 65504

    assert "_f32_" in kernels_for(model, feeds, 5e-3, "--precision", "fp16")[1]


def test_int8_is_exact_on_the_best_instructions(kernels_for, cpu):
    kernels = kernels_for(*quantized_network(), 0)

    assert families(kernels, "i8", INTEGER_KERNELS[cpu]) >= {"gemm", "depthwise"}


def test_the_device_names_the_best_instructions(emulated, cpu):
    (plugin,) = (x for x in emulated.report("plugins")["plugins"] if x["name"] == "arm_cpu")

    assert plugin["usable"]
    assert INTEGER_KERNELS[cpu] in plugin["devices"][0]["name"]
