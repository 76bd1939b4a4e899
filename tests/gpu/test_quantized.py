"""Quantized graphs on the GPU plugins, exactly as their float form gives."""

import os

import numpy as np
import pytest

from onnx_graphs import assert_same, run, run_oracle
from qdq_graphs import Levels, Qdq, kernels_of
from test_int8_kernels import (
    add_ending,
    add_integer_products,
    draw_convolution,
    exact_convolution,
    step_for,
)

SPLITS = [f"_k{slices}_" for slices in (1, 2, 4, 8, 16, 32)]


@pytest.fixture
def seeds(gpu, request):
    """Each has pipelines of its own, which lavapipe is slow to build."""
    is_brief = gpu.name == "vulkan" and not request.config.getoption("--large")
    return range(
        *map(int, os.environ.get("TENON_SEEDS", "0:10" if is_brief else "0:40").split(":"))
    )


def check(gpu, graph, *outputs, expected=None, prefer="", **options):
    """Runs on the plugin alone, compares with `expected` or ONNX Runtime, and returns the trace."""
    model = graph.model(*outputs)
    loaded = gpu.load(model.SerializeToString(), prefer=prefer, separate=True, **options)
    session = loaded.session()
    trace = session.trace(graph.feeds)
    expected = run_oracle(model, graph.feeds) if expected is None else expected
    assert_same(session.outputs(), expected, rtol=0, atol=0)
    assert {step["backend"] for step in trace["steps"]} == {gpu.name}
    return trace


def products_of(trace):
    return [step for step in trace["steps"] if {"Conv", "MatMul"} & set(step["ops"])]


def draw_small_convolution(graph):
    while True:
        x, weights, y, attributes = draw_convolution(graph)
        if np.prod(y) * (np.prod(weights[1:]) + 50) < 500_000:
            return x, weights, y, attributes


def test_convolutions_stay_in_integers(gpu, seeds):
    kernels = set()
    for seed in seeds:
        print("seed", seed)
        graph = Qdq(seed)
        x, weights, y, attributes = draw_small_convolution(graph)
        operands = [graph.input(*x), graph.weights(*weights), graph.bias(weights[0])]
        real = graph.add("Conv", *operands[: graph.pick(2, 3)], **attributes)
        result = add_ending(graph, real, y, step_for(np.prod(weights[1:])))
        options = graph.pick({}, {}, {"disable": "fusion"})
        trace = check(gpu, graph, result, prefer=graph.pick("", "plain", *SPLITS), **options)
        assert trace["int8"]["share"] == 1
        kernels.update(name.partition("_i8")[0] for name in kernels_of(trace))
    assert {"conv", "gemm", "depthwise"} <= kernels


def test_matrix_products_take_their_whole_ending(gpu, seeds):
    for seed in seeds:
        print("seed", seed)
        graph = Qdq(seed)
        rows, columns = (graph.pick(1, 2, 17, 36) for _ in range(2))
        depth = graph.pick(1, 17, 36, 64, 130)
        batch = graph.pick((), (), (3,), (2, 2))
        a = graph.input(*batch, rows, depth)
        b = graph.pick(
            lambda g, k, n: g.weights(k, n, axis=1),
            lambda g, k, n: g.add("Transpose", g.weights(n, k)),
            lambda g, k, n, axes=batch[-1:]: g.input(*axes, k, n, scale=1 / 256),
            lambda g, k, n: g.add("Transpose", g.input(n, k, scale=1 / 256)),
        )(graph, depth, columns)
        if not batch and graph.pick(True, False):
            a = graph.add("Transpose", graph.input(depth, rows))
        real = graph.add("MatMul", a, b)
        real = graph.add("Add", real, graph.bias(columns)) if graph.pick(True, False) else real
        result = add_ending(graph, real, (*batch, rows, columns), step_for(depth))
        trace = check(gpu, graph, result, prefer=graph.pick("", "plain", *SPLITS))
        assert trace["int8"]["share"] == 1
        assert trace["steps"][-1]["kernel"].startswith("gemm_i8")


@pytest.mark.parametrize("prefer", ["plain", *SPLITS])
@pytest.mark.parametrize("channels", [64, 60, 59])
def test_each_split_of_a_long_sum_is_exact_at_the_extremes(gpu, prefer, channels):
    """Channels are read by 16, by 4 or singly."""
    graph = Qdq()
    x = np.full((1, channels, 3, 6), 255, np.uint8)
    x[..., 3:] = graph.draw(np.uint8, 1, channels, 3, 3)
    weights = graph.draw(np.int8, 18, channels, 3, 3)
    weights[:2] = np.int8([-128, 127]).reshape(2, 1, 1, 1)
    zeros = graph.draw(np.int8, 18)
    operands = graph.feed(x), *map(graph.constant, (weights, np.uint8(3), zeros))
    sums = graph.add("ConvInteger", *operands, pads=[1] * 4)
    centered = weights.astype(np.int32) - zeros.reshape(-1, 1, 1, 1)
    expected = exact_convolution(x.astype(np.int32) - 3, centered, 1)
    trace = check(gpu, graph, sums, expected=[expected], prefer=prefer)
    (kernel,) = (name for name in kernels_of(trace) if name.startswith("conv_i8"))
    assert prefer in kernel


@pytest.mark.parametrize("a_type", [np.uint8, np.int8])
@pytest.mark.parametrize("b_type", [np.uint8, np.int8])
@pytest.mark.parametrize("fed", ["a", "a az", "a b az bz"])
def test_integer_products_take_zero_points_at_run_time(gpu, a_type, b_type, fed):
    graph = Qdq()
    outputs, expected = add_integer_products(graph, a_type, b_type, fed, 9, 48, 22)
    trace = check(gpu, graph, *outputs, expected=expected)
    assert trace["int8"]["share"] == 1


def test_the_scaling_after_an_integer_product_joins_its_step(gpu):
    graph = Qdq()
    a, b = graph.draw(np.uint8, 9, 32), graph.draw(np.int8, 32, 20)
    scales, bias = np.arange(1, 21, dtype=np.float32) / 256, graph.bias(20)
    sums = graph.add("MatMulInteger", graph.feed(a), graph.constant(b), graph.feed(np.uint8(77)))
    scaled = graph.add("Mul", graph.add("Cast", sums, to=1), graph.feed(scales))
    y = graph.add("Relu", graph.add("Add", scaled, bias))
    # ONNX Runtime's sums of such factors saturate on some processors.
    expected = np.maximum(((a.astype(np.float32) - 77) @ b) * scales + graph.constants[bias], 0)
    (step,) = check(gpu, graph, y, expected=[expected])["steps"]
    assert (step["ops"], step["precision"]) == (
        ["IntegerMatMul", "Cast", "Mul", "Add", "Relu"],
        "int8",
    )


def test_products_may_have_float_results(gpu):
    graph = Qdq()
    conv = graph.add("Conv", graph.input(1, 5, 6, 6), graph.weights(10, 5, 3, 3), graph.bias(10))
    product = graph.add("MatMul", graph.input(7, 33), graph.weights(33, 40, axis=1))
    scaled = graph.add("Relu", graph.add("Mul", product, graph.constant(np.float32(0.5))))
    fused = [step["ops"] for step in products_of(check(gpu, graph, graph.add("Abs", conv), scaled))]
    assert sorted(fused) == [["Conv", "Abs"], ["MatMul", "Mul", "Relu"]]


def test_layers_that_share_weights_keep_their_own_scales_and_zero_points(gpu):
    graph = Qdq()
    x = graph.input(1, 8, 4, 4)
    outputs = []
    for groups in (1, 8):
        stored = graph.constant(graph.draw(np.int8, 8, 8 // groups, 3, 3))
        for scale, zero in ((1 / 256, 0), (3 / 256, -5)):
            weights = Levels(stored, *graph.parameters(scale, np.int8, zero))
            outputs.append(graph.add("Conv", x, weights, group=groups))
    assert check(gpu, graph, *outputs)["int8"]["share"] == 1


def test_a_sum_that_could_overflow_runs_in_float(gpu):
    graph = Qdq()
    a = graph.input(1, 33026, scale=1, dtype=np.uint8, zero=0)
    graph.feeds[a.name][:] = 255
    ones = np.full((33026, 1), 255, np.uint8)
    b = Levels(graph.constant(ones), *graph.parameters(1, np.uint8, 0))
    y = graph.quantize(graph.add("MatMul", a, b), 2**24, np.uint8, 0)
    assert check(gpu, graph, y, expected=[np.uint8([[128]])])["int8"]["share"] == 0


@pytest.mark.parametrize("is_fed", [False, True])
def test_quantize_saturates_and_makes_the_zero_point_of_a_nan(gpu, is_fed):
    graph = Qdq()
    reals = np.float32([np.nan, np.inf, -np.inf, 3e9, -3e9, 40000, -40000, 0.5, 1.5, -2.5, 248.5])
    levels = np.uint8([7, 255, 0, 255, 0, 255, 0, 7, 9, 5, 255])
    parameters = map(graph.feed if is_fed else graph.constant, (np.float32(1), np.uint8(7)))
    y = graph.add("QuantizeLinear", graph.feed(np.tile(reals, 17)), *parameters)
    trace = check(gpu, graph, y, expected=[np.tile(levels, 17)])
    assert kernels_of(trace) == ["quantize_u8" if is_fed else "chain_f32_to_u8"]


@pytest.mark.parametrize("scale", [0.1, 3 / 64, 0.0171, 77.7])
def test_quantize_breaks_near_ties_as_a_rounded_quotient_does(gpu, scale):
    graph = Qdq()
    ties = (np.arange(-128, 127, dtype=np.float32) + 0.5) * np.float32(scale)
    x = np.concatenate([np.nextafter(ties, -np.inf), ties, np.nextafter(ties, np.inf)])
    y = graph.quantize(graph.feed(x), scale, np.int8, 0)
    check(gpu, graph, y, expected=[np.rint(x / np.float32(scale)).astype(np.int8)])


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_conversions_take_a_scale_for_each_place_along_an_axis(gpu, axis):
    graph = Qdq(axis)
    shape = (3, 50, 9)
    scales = graph.constant(np.float32(graph.random.integers(1, 9, shape[axis]) / 4))
    zeros = graph.constant(graph.draw(np.int8, shape[axis]))
    x = graph.feed(np.float32(graph.draw(np.int8, *shape) / 2))
    levels = graph.add("QuantizeLinear", x, scales, zeros, axis=axis)
    reals = graph.add("DequantizeLinear", levels, scales, zeros, axis=axis)
    assert kernels_of(check(gpu, graph, levels, reals)) == ["quantize_i8", "dequantize_i8"]


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul"])
@pytest.mark.parametrize("other", [(2, 19, 5, 4), (1, 19, 1, 1), (2, 1, 5, 1), (1,)])
@pytest.mark.parametrize("is_constant", [False, True])
def test_quantized_arithmetic_is_one_launch(gpu, op, other, is_constant):
    graph = Qdq(len(other))
    a, b = graph.input(2, 19, 5, 4), graph.input(*other, scale=3 / 64)
    if is_constant:
        b = Levels(graph.constant(graph.feeds.pop(b.name)), b.scale, b.zero)
    results = [graph.quantize(graph.add(op, *pair), 1 / 4) for pair in ((a, b), (b, a))]
    trace = check(gpu, graph, *results)
    assert [step["ops"] for step in trace["steps"]] == [[op], [op]]
    assert {step["precision"] for step in trace["steps"]} == {"fp32"}


def test_a_chain_reads_one_tensor_with_two_scales_and_outgrows_a_launch(gpu):
    graph = Qdq()
    x = graph.input(3, 347, dtype=np.uint8)
    twice = Levels(x.name, *graph.parameters(3 / 64, np.uint8))
    y = graph.quantize(graph.add("Sub", x, twice), 1 / 64)
    for i in range(7):
        y = graph.quantize(graph.add("LeakyRelu", y, alpha=-0.75), (2 + i % 2) / 64)
    model = graph.model(y)
    trace = check(gpu, graph, y, expected=run(gpu.library, model, graph.feeds, "reference"))
    assert [len(step["ops"]) for step in trace["steps"]] == [6, 2]
