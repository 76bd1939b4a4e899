"""Kinds of graph for which other runtimes' users have reported wrong results."""

import itertools

import numpy as np
import pytest

from onnx_graphs import (
    BACKENDS,
    assert_same,
    check,
    check_operator,
    floats,
    i64,
    integers,
    make_model,
    node,
)


def pool_1d(x, kernel, stride, pads, combine):
    """With ceil_mode, along the last axis. `combine` gets x's taps and the padded count."""
    size = x.shape[-1]
    count = -((size + sum(pads) - kernel) // -stride) + 1
    starts = [i * stride - pads[0] for i in range(count) if i * stride - pads[0] < size]
    windows = [
        combine(x[..., max(start, 0) : start + kernel], min(start + kernel, size + pads[1]) - start)
        for start in starts
    ]
    return np.stack(windows, -1)


POOLS = {
    "max": ("MaxPool", {}, lambda taps, _: taps.max(-1)),
    "average": ("AveragePool", {}, lambda taps, _: taps.mean(-1)),
    "padded": ("AveragePool", {"count_include_pad": 1}, lambda taps, count: taps.sum(-1) / count),
}


@pytest.mark.parametrize("kind", POOLS)
@pytest.mark.parametrize("shape", [(1, 1, 4, 4), (1, 2, 6, 5), (2, 17, 7, 10), (1, 3, 9)])
def test_ceil_mode_neither_counts_nor_starts_past_the_padding(library, kind, shape):
    op, attributes, combine = POOLS[kind]
    x = floats(*shape)
    rank = x.ndim - 2
    for kernel, stride, pads in [(3, 2, (1, 1)), (3, 3, (1, 1)), (2, 3, (0, 1)), (3, 2, (2, 0))]:
        y = x
        for axis in range(2, x.ndim):
            y = np.moveaxis(
                pool_1d(np.moveaxis(y, axis, -1), kernel, stride, pads, combine), -1, axis
            )
        window = {"kernel_shape": [kernel] * rank, "strides": [stride] * rank}
        pool = node(op, "x", ceil_mode=1, pads=np.repeat(pads, rank), **window, **attributes)
        check(library, [pool], {"x": x}, expected=[y], opset=22)


@pytest.mark.parametrize("pads", [[0, 0, 1, 1], [1, 0, 0, 2], [2, 2, 0, 0], [0, 3, 0, 0]])
@pytest.mark.parametrize(("channels", "outputs", "groups"), [(3, 5, 1), (16, 16, 16), (32, 48, 1)])
def test_conv_pads_each_side_as_told(library, pads, channels, outputs, groups):
    operands = [floats(1, channels, 8, 9), floats(outputs, channels // groups, 3, 3)]
    for stride in (1, 2):
        check_operator(
            library, "Conv", operands, pads=pads, strides=[stride] * 2, group=groups, atol=1e-3
        )


@pytest.mark.parametrize("side", ["SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize(("kernel", "stride"), [(3, 2), (4, 2), (2, 1), (5, 3), (4, 3)])
def test_automatic_pads_put_the_odd_cell_on_the_stated_side(library, side, kernel, stride):
    for rank in (1, 2, 3):
        x = floats(1, 2, *[5, 6, 7][:rank])
        window = {"auto_pad": side, "strides": [stride] * rank}
        weights = floats(2, 2, *[kernel] * rank)
        check_operator(library, "ConvTranspose", [x, weights], atol=1e-4, **window)
        check_operator(library, "Conv", [x, weights], atol=1e-4, **window)
        check_operator(library, "MaxPool", [x], kernel_shape=[kernel] * rank, **window)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32])
def test_a_missing_zero_point_is_zero_of_the_weights_type(library, dtype):
    weights = integers(dtype, 6)
    x = floats(2, 3)
    nodes = [
        node("DequantizeLinear", "w s", "d"),
        node("Reshape", "d to", "r"),
        node("Add", "x r"),
    ]
    constants = {"w": weights, "s": np.float32(0.01), "to": i64(2, 3)}
    expected = x + (weights.astype(np.float32) * np.float32(0.01)).reshape(2, 3)
    check(library, nodes, {"x": x}, "y", constants, expected=[expected])


@pytest.mark.parametrize("width", [5, 64, 768])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_layer_normalization_survives_values_whose_squares_overflow_float16(library, width, dtype):
    x = (floats(2, 8, width) * 300 + 100).astype(dtype)
    wide = x.astype(np.float64)
    y = (wide - wide.mean(-1, keepdims=True)) / np.sqrt(wide.var(-1, keepdims=True) + 1e-5)
    whole = [node("LayerNormalization", "x ones")]
    constants = {"ones": np.ones(width, dtype), "two": dtype(2), "eps": dtype(1e-5)}
    check(library, whole, {"x": x}, "y", constants, expected=[y.astype(dtype)], rtol=1e-3)
    if dtype == np.float32:
        spelled_out = [
            node("ReduceMean", "x", "m", axes=[-1]),
            node("Sub", "x m", "d"),
            node("Pow", "d two", "p"),
            node("ReduceMean", "p", "v", axes=[-1]),
            node("Add", "v eps", "e"),
            node("Sqrt", "e", "s"),
            node("Div", "d s"),
        ]
        check(library, spelled_out, {"x": x}, "y", constants, expected=[y.astype(dtype)])


@pytest.mark.parametrize("depth", [1000, 4096])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_long_sum_of_positive_products_does_not_stall(library, depth, dtype):
    x = np.abs(floats(2, depth)).astype(dtype)
    weights = np.abs(floats(depth, 16) / 16).astype(dtype)
    y = (x.astype(np.float64) @ weights).astype(dtype)
    check(library, [node("MatMul", "x w")], {"x": x}, "y", {"w": weights}, expected=[y], rtol=1e-3)


@pytest.mark.parametrize("width", [6, 37, 256])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_mask_of_the_lowest_float_gives_zeros_and_no_nan(library, width, dtype):
    x = floats(3, width).astype(dtype)
    keep = (np.arange(width) < np.array([[1], [width // 2], [width]])).astype(dtype)
    nodes = [
        node("Sub", "one keep", "drop"),
        node("Mul", "drop low", "mask"),
        node("Add", "x mask", "s"),
        node("Softmax", "s"),
    ]
    powers = np.exp(x.astype(np.float64)) * keep
    y = (powers / powers.sum(-1, keepdims=True)).astype(dtype)
    constants = {"one": dtype(1), "low": np.finfo(dtype).min}
    check(library, nodes, {"x": x, "keep": keep}, "y", constants, expected=[y], rtol=2e-3)


@pytest.mark.parametrize("outputs", ["y m", "y a", "m a y", "y z"])
@pytest.mark.parametrize("op", ["MatMul", "Conv"])
def test_a_value_that_is_also_used_elsewhere_survives_fusion(library, op, outputs):
    if op == "MatMul":
        x, constants = floats(5, 16), {"w": floats(16, 16), "b": floats(16)}
    else:
        x, constants = floats(1, 8, 6, 6), {"w": floats(16, 8, 3, 3), "b": floats(16, 1, 1)}
    nodes = [
        node(op, "x w", "m"),
        node("Add", "m b", "a"),
        node("Relu", "a"),
        node("Mul", "m a", "z"),
    ]
    check(library, nodes, {"x": x}, outputs, constants, atol=1e-3)


@pytest.mark.parametrize("depth", [2, 64, 67, 1024])
@pytest.mark.parametrize(
    ("left", "right"),
    list(itertools.product([np.uint8(255), np.int8(-128)], [np.int8(127), np.uint8(255)])),
)
def test_full_range_integer_products_are_exact(library, depth, left, right):
    x = np.full((4, depth), left)
    weights = np.full((depth, 33), right)
    y = x.astype(np.int32) @ weights.astype(np.int32)
    check(library, [node("MatMulInteger", "x w")], {"x": x}, "y", {"w": weights}, expected=[y])


@pytest.mark.parametrize(("channels", "groups"), [(6, 3), (5, 5), (12, 4), (8, 1)])
@pytest.mark.parametrize("is_per_channel", [False, True])
def test_quantized_conv_pads_narrow_groups_with_the_zero_point(
    library, channels, groups, is_per_channel
):
    x = integers(np.uint8, 1, channels, 7, 9)
    weights = integers(np.int8, channels, channels // groups, 3, 3)
    scales = np.linspace(0.005, 0.01, channels, dtype=np.float32) if is_per_channel else 0.01
    scales = np.asarray(scales, np.float32)
    padded = np.pad(x[0].astype(np.int32) - 117, [(0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
    sums = np.einsum(
        "gchwij,gocij->gohw",
        windows.reshape(groups, -1, 7, 9, 3, 3),
        weights.astype(np.int32).reshape(groups, channels // groups, -1, 3, 3),
    ).reshape(1, channels, 7, 9)
    factor = (np.float32(0.02) * scales / np.float32(0.11)).reshape(-1, 1, 1)
    y = np.clip(np.rint(sums.astype(np.float32) * factor) + 130, 0, 255).astype(np.uint8)
    constants = {
        "xs": np.float32(0.02),
        "xz": np.uint8(117),
        "ys": np.float32(0.11),
        "w": weights,
        "ws": scales,
        "wz": np.zeros_like(scales, np.int8),
        "yz": np.uint8(130),
    }
    conv = node("QLinearConv", "x xs xz w ws wz ys yz", group=groups, pads=[1] * 4)
    check(library, [conv], {"x": x}, "y", constants, expected=[y])


@pytest.mark.parametrize("zero", [np.int8(0), np.int8(-128), np.uint8(0), np.uint8(100)])
def test_quantizing_does_not_stand_in_for_a_relu(library, zero):
    x, weights = np.rint(floats(3, 8) * 3), np.rint(floats(8, 5) * 2)
    nodes = [node("MatMul", "x w", "m"), node("Relu", "m", "r"), node("QuantizeLinear", "r s z")]
    y = np.minimum(np.maximum(x @ weights, 0) + zero, np.iinfo(zero.dtype).max).astype(zero.dtype)
    constants = {"w": weights, "s": np.float32(1), "z": zero}
    check(library, nodes, {"x": x}, "y", constants, expected=[y])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("entries", "allow_zero"), [("b n2 three", 1), ("b any three", 0), ("zero n2 any", 0)]
)
def test_shape_arithmetic_follows_each_run_even_to_an_empty_batch(
    library, backend, entries, allow_zero
):
    nodes = [
        node("Shape", "x", "s"),
        node("Gather", "s zero", "b"),
        node("Gather", "s one", "n"),
        node("Mul", "n two", "n2"),
        node("Concat", entries, "to", axis=0),
        node("Reshape", "x to", allowzero=allow_zero),
    ]
    constants = {"any": i64(-1), "zero": i64(0), "one": i64(1), "two": i64(2), "three": i64(3)}
    model = make_model(nodes, {"x": floats(1, 1, 6)}, "y", constants, free=True)
    session = library.load(model.SerializeToString(), backend=backend).session()
    for batch, count in [(2, 5), (0, 4), (1, 1), (2, 5), (7, 3)]:
        x = floats(batch, count, 6)
        assert_same(session.run([x]), [x.reshape(batch, count * 2, 3)])
