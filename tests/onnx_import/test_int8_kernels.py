"""Quantized graphs on each instruction set of the CPU plugin, exactly as their float form gives."""

import os

import numpy as np
import pytest

from qdq_graphs import (
    INSTRUCTION_SETS,
    IS_ARM,
    WITHOUT_DOT_PRODUCTS,
    Levels,
    Qdq,
    assert_all_integer,
    kernels_of,
)

pytestmark = pytest.mark.parametrize("isa", INSTRUCTION_SETS)

SEEDS = range(*map(int, os.environ.get("TENON_SEEDS", "0:120").split(":")))


def step_for(depth):
    """A scale at which few sums of that length saturate."""
    return 2.0 ** np.round(np.log2(np.sqrt(depth) / 8))


def add_integer_products(graph, a_type, b_type, fed, rows, depth, columns):
    """With zero points and without. Returns the outputs and what they must be."""
    arrays = {
        "a": graph.draw(a_type, 2, rows, depth),
        "b": graph.draw(b_type, depth, columns),
        "az": graph.draw(a_type),
        "bz": graph.draw(b_type, columns),
    }
    names = [(graph.feed if key in fed.split() else graph.constant)(x) for key, x in arrays.items()]
    a, b, az, bz = (x.astype(np.int32) for x in arrays.values())
    outputs = [graph.add("MatMulInteger", *names), graph.add("MatMulInteger", *names[:2])]
    return outputs, [(a - az) @ (b - bz), a @ b]


def add_ending(graph, real, shape, step):
    """Quantizes a product, with any of the nodes that can join its step."""
    clip = [graph.constant(np.float32(bound * step)) for bound in (-20.5, 77.25)]
    clamps = [lambda x: x, lambda x: graph.add("Relu", x), lambda x: graph.add("Clip", x, *clip)]
    y = graph.quantize(graph.pick(*clamps)(real), step)
    if graph.pick(True, False):
        operands = [y, graph.input(*shape, scale=step * 0.75)]
        total = graph.add("Add", *graph.pick(operands, operands[::-1]))
        y = graph.quantize(graph.pick(*clamps)(total), 2 * step)
    if graph.pick(True, False, False):
        y = graph.quantize(graph.add("LeakyRelu", y, alpha=0.25), step)
    return y


def draw_convolution(graph):
    """Returns the shapes of the input, the weights and the result, and the attributes."""
    pick = graph.pick
    rank = pick(1, 2, 2, 2, 2, 3)
    groups, inputs, outputs = pick(1, 1, 1, 2, 3), pick(1, 3, 4, 16, 21), pick(1, 7, 16, 33, 70)
    if pick(True, False, False, False):
        groups, inputs, outputs = pick(2, 17, 32, 67, 96), 1, 1
    is_usual = pick(True, False)
    kernel = [pick(1, 3, 3)] * rank if is_usual else [pick(1, 2, 3, 5) for _ in range(rank)]
    strides = [pick(1, 1, 2)] * rank if is_usual else [pick(1, 2, 3) for _ in range(rank)]
    dilations = [1 if is_usual else pick(1, 1, 2, 3) for _ in range(rank)]
    pads = [kernel[0] // 2 if is_usual else pick(0, 1, 4) for _ in range(2 * rank)]
    reach = [(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True)]
    spatial = [r + int(graph.random.integers({1: 900, 2: 30, 3: 4}[rank])) for r in reach]
    positions = [
        (spatial[i] + pads[i] + pads[rank + i] - reach[i]) // strides[i] + 1 for i in range(rank)
    ]
    images = pick(1, 1, 2)
    return (
        (images, groups * inputs, *spatial),
        (groups * outputs, inputs, *kernel),
        (images, groups * outputs, *positions),
        {"group": groups, "strides": strides, "dilations": dilations, "pads": pads},
    )


def test_convolutions_stay_in_integers(library, isa):
    kernels = set()
    for seed in SEEDS:
        print("seed", seed)
        graph = Qdq(seed)
        x, weights, y, attributes = draw_convolution(graph)
        operands = [graph.input(*x), graph.weights(*weights), graph.bias(weights[0])]
        real = graph.add("Conv", *operands[: graph.pick(2, 3)], **attributes)
        result = add_ending(graph, real, y, step_for(np.prod(weights[1:])))
        options = graph.pick({}, {"threads": "1"}, {"disable": "fusion"})
        trace = graph.check(library, isa, result, **options)
        assert_all_integer(trace)
        assert trace["int8"]["share"] == 1
        kernels.update(kernels_of(trace))
    families = ["gemm_i8", "bands+gemm_i8", "windows+gemm_i8"]
    if isa in WITHOUT_DOT_PRODUCTS:
        families += ["gemm_i8_pairs", "bands+gemm_i8_pairs", "winograd_i8"]
    for family in families:
        assert any(name.startswith(family) and name.endswith(isa) for name in kernels)
    assert any(name.startswith("depthwise_i8") for name in kernels)


def test_matrix_products_stay_in_integers(library, isa):
    for seed in SEEDS:
        print("seed", seed)
        graph = Qdq(seed)
        rows, depth, columns = (graph.pick(1, 2, 17, 64, 130, 401) for _ in range(3))
        batch = graph.pick((), (3,), (2, 3))
        a = graph.input(*batch, rows, depth)
        b = graph.pick(
            lambda g, k, n: g.weights(k, n, axis=1),
            lambda g, k, n: g.add("Transpose", g.weights(n, k)),
            lambda g, k, n, axes=batch[-1:]: g.input(*axes, k, n, scale=1 / 256),
        )(graph, depth, columns)
        if not batch and graph.pick(True, False):
            a = graph.add("Transpose", graph.input(depth, rows))
        real = graph.add("MatMul", a, b)
        has_bias = graph.pick(True, False)
        real = graph.add("Add", real, graph.bias(columns)) if has_bias else real
        result = add_ending(graph, real, (*batch, rows, columns), step_for(depth))
        trace = graph.check(library, isa, result)
        assert trace["int8"]["share"] == 1
        assert any(name.endswith(isa) and "gemm_i8" in name for name in kernels_of(trace))
        assert_all_integer(trace)


@pytest.mark.parametrize("fed", [(), ("scale",), ("scale", "zero")])
def test_quantize_takes_its_parameters_at_run_time(library, isa, fed):
    graph = Qdq()
    arrays = {"scale": np.float32(0.5), "zero": np.uint8(7)}
    names = [(graph.feed if key in fed else graph.constant)(x) for key, x in arrays.items()]
    x = graph.feed(np.arange(-99, 600, dtype=np.float32) / 4)
    (kernel,) = kernels_of(graph.check(library, isa, graph.add("QuantizeLinear", x, *names)))
    assert kernel.startswith("quantize_f32_neon" if IS_ARM else "quantize_f32_avx")


def test_quantize_saturates_and_makes_the_zero_point_of_a_nan(library, isa):
    graph = Qdq()
    reals = np.float32([np.nan, np.inf, -np.inf, 3e9, -3e9, 40000, -40000, 0.5, 1.5, -2.5, 248.5])
    levels = np.uint8([7, 255, 0, 255, 0, 255, 0, 7, 9, 5, 255])
    y = graph.quantize(graph.feed(np.tile(reals, 17)), 1, np.uint8, 7)
    graph.check(library, isa, y, expected=[np.tile(levels, 17)])


def test_products_with_float_results_take_a_float_epilogue(library, isa):
    graph = Qdq()
    conv = graph.add("Conv", graph.input(1, 5, 9, 9), graph.weights(70, 5, 3, 3), graph.bias(70))
    product = graph.add("MatMul", graph.input(40, 33), graph.weights(33, 700, axis=1))
    scaled = graph.add("Relu", graph.add("Mul", product, graph.constant(np.float32(0.5))))
    trace = graph.check(library, isa, graph.add("Abs", conv), scaled)
    fused = [step["ops"] for step in trace["steps"] if "gemm_i8" in step["kernel"]]
    assert sorted(fused) == [["Conv", "Abs"], ["MatMul", "Mul", "Relu"]]


def exact_convolution(x, weights, pad):
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape[2:], (2, 3))
    return np.tensordot(windows, weights, ([1, 4, 5], [1, 2, 3])).transpose(0, 3, 1, 2)


@pytest.mark.parametrize(("channels", "size"), [(16, 23), (35, 12), (114, 16), (115, 16), (256, 7)])
@pytest.mark.parametrize("weight", [-128, 127, None])
def test_sums_at_the_extremes_are_exact(library, isa, channels, size, weight):
    """From 115 channels on, the larger Winograd tile could overflow with the extreme weights."""
    graph = Qdq()
    x = np.full((2, channels, size, size), 255, np.uint8)
    x[1] *= graph.draw(np.uint8, channels, size, size) > 127
    weights = graph.draw(np.int8, 40, channels, 3, 3)
    weights[:20] = weights[:20] if weight is None else weight
    sums = graph.add("ConvInteger", graph.feed(x), graph.constant(weights), pads=[1] * 4)
    expected = exact_convolution(x.astype(np.float64), weights.astype(np.float64), 1)
    trace = graph.check(library, isa, sums, expected=[expected.astype(np.int32)])
    if isa in WITHOUT_DOT_PRODUCTS and channels > 100:
        assert any("winograd_i8" in name for name in kernels_of(trace))


@pytest.mark.parametrize("op", ["MatMul", "Gemm", "Conv"])
@pytest.mark.parametrize("depth", [9, 129, 130, 300])
@pytest.mark.parametrize("scale", [2.0**3, 2.0**4, 2.0**7, 2.0**16])
def test_results_far_out_of_range_saturate(library, isa, op, depth, scale):
    """Sums lie on both sides of 2^22, and results of 2^15, up to which Arm has a shorter finish."""
    graph = Qdq()
    stored = np.repeat(np.int8([[127], [-127], [1], [0]] * 8), depth, axis=1)
    shape = (1, depth, 4, 4) if op == "Conv" else (16, depth)
    x = graph.input(*shape, scale=1, dtype=np.uint8, zero=0)
    np.moveaxis(graph.feeds[x.name], 1, 0)[..., :2] = 255
    stored = {"MatMul": stored.T, "Gemm": stored, "Conv": stored[..., None, None]}[op]
    weights = Levels(graph.constant(stored), *graph.parameters(1, np.int8, 0))
    real = graph.add(op, x, weights, **({"transB": 1} if op == "Gemm" else {}))
    assert_all_integer(graph.check(library, isa, graph.quantize(real, scale, np.uint8, 128)))


@pytest.mark.parametrize("a_type", [np.uint8, np.int8])
@pytest.mark.parametrize("b_type", [np.uint8, np.int8])
@pytest.mark.parametrize("fed", ["a", "a az", "a b az bz"])
def test_integer_products_take_zero_points_at_run_time(library, isa, a_type, b_type, fed):
    graph = Qdq()
    outputs, expected = add_integer_products(graph, a_type, b_type, fed, 37, 70, 90)
    trace = graph.check(library, isa, *outputs, expected=expected)
    assert trace["int8"]["share"] == 1


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul"])
@pytest.mark.parametrize("other", [(2, 19, 5, 7), (1, 19, 1, 1), (2, 1, 5, 1), (1,)])
@pytest.mark.parametrize("is_constant", [False, True])
def test_arithmetic_broadcasts_in_integers(library, isa, op, other, is_constant):
    graph = Qdq(len(other))
    a, b = graph.input(2, 19, 5, 7), graph.input(*other, scale=3 / 64)
    if is_constant:
        b = Levels(graph.constant(graph.feeds.pop(b.name)), b.scale, b.zero)
    results = [graph.quantize(graph.add(op, *pair), 1 / 4) for pair in ((a, b), (b, a))]
    assert_all_integer(graph.check(library, isa, *results))


@pytest.mark.parametrize("op", ["Sigmoid", "Tanh", "HardSwish", "Erf", "Softplus", "Abs"])
def test_an_activation_and_its_gate_are_one_table(library, isa, op):
    graph = Qdq()
    x = graph.input(3, 347, dtype=np.uint8)
    gate = graph.quantize(graph.add(op, x), 1 / 32, np.uint8)
    y = graph.quantize(graph.add("Mul", x, gate), 1 / 4, np.uint8)
    assert [name[:8] for name in kernels_of(graph.check(library, isa, y))] == ["table_i8"]


@pytest.mark.parametrize("channels", [1, 5, 24, 70, 150])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_pooling_and_movement_stay_in_integers(library, isa, channels, dtype):
    graph = Qdq(channels)
    x = graph.input(2, channels, 9, 8, dtype=dtype)
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    peak = graph.quantize(graph.add("MaxPool", x, **window), 1 / 8)
    pads = graph.constant(np.array([0, 0, 1, 2] * 2))
    scales = graph.constant(np.array([1, 1, 2, 2], np.float32))
    window = {"kernel_shape": [2, 2], "pads": [1] * 4}
    results = [
        graph.add("Concat", peak, graph.input(2, 3, 5, 4, scale=3 / 16), axis=1),
        graph.add("Pad", x, pads),
        graph.add("Resize", x, "-", scales, mode="nearest"),
        graph.add("Resize", x, "-", scales, mode="linear"),
        graph.add("AveragePool", x, **window),
        graph.add("AveragePool", x, count_include_pad=1, **window),
        graph.add("GlobalAveragePool", graph.input(2, channels, 4, 4, dtype=dtype)),
    ]
    assert_all_integer(graph.check(library, isa, *(graph.quantize(y, 1 / 32) for y in results)))
