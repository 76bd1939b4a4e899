"""Normalisation, reductions, pooling, attention and Resize, where the seeded cases do not reach."""

import numpy as np
import pytest

from onnx_graphs import assert_same, f32, floats, i64, integers, make_model, node, run_oracle

LOWEST = np.finfo(np.float32).min


def run(gpu, nodes, feeds, constants=None, **settings):
    """The model, its results, and its steps' kernels, all of which must have run on the device."""
    model = make_model(nodes, feeds, "y", constants, opset=19)
    loaded = gpu.load(model.SerializeToString(), strict=False, separate=True, **settings)
    session = loaded.session()
    steps = session.trace(feeds)["steps"]
    assert {step["backend"] for step in steps} == {gpu.name}
    return model, session.outputs(), [step["kernel"] for step in steps]


def check(gpu, nodes, feeds, kernel, constants=None, *, expected=None, alone=True):
    """Compares with `expected`, or else ONNX Runtime. A step's kernel must begin with `kernel`."""
    model, results, kernels = run(gpu, nodes, feeds, constants)
    assert any(name.startswith(kernel) for name in kernels), kernels
    assert len(kernels) == 1 or not alone, kernels
    assert_same(results, run_oracle(model, feeds) if expected is None else [expected])


def softmax(x, axis=-1):
    with np.errstate(invalid="ignore"):
        powers = np.exp(x.astype(np.float64) - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


@pytest.mark.parametrize("shape", [(3, 768), (2, 2501), (300, 6)])
def test_layer_norm_survives_a_large_mean_and_takes_an_epilogue(gpu, shape):
    x = floats(*shape) + np.float32(30000)
    constants = {"scale": floats(shape[1], seed=1), "bias": floats(shape[1], seed=2)}
    centred = x - x.mean(-1, np.float64, keepdims=True)
    normal = centred / np.sqrt(centred.var(-1, keepdims=True) + 1e-5)
    expected = np.maximum(normal * constants["scale"] + constants["bias"], 0).astype(np.float32)
    nodes = [node("LayerNormalization", "x scale bias", "n"), node("Relu", "n")]
    check(gpu, nodes, {"x": x}, "layer_norm_f32", constants, expected=expected)


@pytest.mark.parametrize(("scale", "stored"), [(2, "f16"), (1e5, "f32")])
def test_layer_norm_is_stored_as_half_only_with_a_modest_scale(gpu, scale, stored):
    nodes = [node("LayerNormalization", "x scale", "n"), node("ReduceMax", "n axes")]
    constants = {"scale": np.full(40, scale, np.float32), "axes": i64(1)}
    feeds = {"x": floats(5, 40)}
    model, results, kernels = run(gpu, nodes, feeds, constants, precision="fp16")
    assert kernels == ["layer_norm_f32", f"reduce_max_{stored}"]
    assert_same(results, run_oracle(model, feeds), rtol=2**-11)


@pytest.mark.parametrize(("op", "kernel"), [("Softmax", "softmax"), ("LogSoftmax", "log_softmax")])
@pytest.mark.parametrize(("shape", "axis"), [((2, 2051), 1), ((2, 301, 19), 1), ((700, 3), 1)])
def test_softmax(gpu, op, kernel, shape, axis):
    check(gpu, [node(op, "x", axis=axis)], {"x": 100 + 5 * floats(*shape)}, kernel)


@pytest.mark.parametrize(
    ("op", "function", "dtype", "shape", "axes"),
    [
        ("Mean", np.mean, np.float32, (1, 7, 7, 130), (1, 2)),
        ("Mean", np.mean, np.float32, (2, 40, 40, 32), (1, 2)),
        ("Mean", np.mean, np.float32, (5, 6, 7, 9), (0, 2, 3)),
        ("Max", np.max, np.float32, (40001,), (0,)),
        ("Min", np.min, np.float16, (3, 1030), (1,)),
        ("Sum", np.sum, np.int32, (9000,), (0,)),
        ("Min", np.min, np.int64, (3, 5, 4), (0, 2)),
        ("Max", np.max, np.int8, (9000,), (0,)),
        ("Max", np.max, np.uint64, (1100, 9), (0,)),
    ],
)
def test_reductions(gpu, op, function, dtype, shape, axes):
    is_real = np.issubdtype(dtype, np.floating)
    x = floats(*shape).astype(dtype) if is_real else integers(dtype, *shape)
    expected = function(x, axis=axes, keepdims=True).astype(dtype)
    nodes = [node(f"Reduce{op}", "x axes")]
    kernel = f"reduce_{op.lower()}"
    check(gpu, nodes, {"x": x}, kernel, {"axes": i64(*axes)}, expected=expected)


@pytest.mark.parametrize("last", [0, 1])
@pytest.mark.parametrize(("shape", "axis"), [((3, 1500), 1), ((200, 21), 0)])
def test_arg_max_breaks_ties_across_work_items(gpu, last, shape, axis):
    x = np.round(floats(*shape)).clip(-1, 1)
    nodes = [node("ArgMax", "x", axis=axis, select_last_index=last)]
    check(gpu, nodes, {"x": x}, "arg_max_f32")


@pytest.mark.parametrize(
    ("op", "x", "kernel", "attributes"),
    [
        ("MaxPool", floats(2, 8, 17, 19), "max_pool_f32", {"ceil_mode": 1}),
        ("MaxPool", integers(np.int8, 1, 8, 17, 19), "max_pool_i8", {"dilations": (2, 1)}),
        ("MaxPool", integers(np.uint8, 1, 7, 17, 19), "max_pool_u8", {}),
        ("AveragePool", floats(1, 7, 17, 19), "average_pool_f32", {"count_include_pad": 1}),
    ],
)
def test_pooling_in_several_groups(gpu, op, x, kernel, attributes):
    nodes = [node(op, "x", kernel_shape=(3, 3), strides=(2, 2), pads=(1, 1, 1, 1), **attributes)]
    check(gpu, nodes, {"x": x}, kernel, alone=False)


def test_a_window_over_the_whole_image(gpu):
    nodes = [node("AveragePool", "x", kernel_shape=(14, 15))]
    check(gpu, nodes, {"x": floats(2, 12, 14, 15)}, "average_pool_f32", alone=False)


def attend(query, key, value, mask):
    return softmax(query @ key.swapaxes(-1, -2) * np.float32(0.125) + mask) @ value


def attention_nodes(result="y", zero_nans=False):
    guard = [node("IsNaN", "p", "bad"), node("Where", "bad zero p", "guarded")]
    return [
        node("Transpose", "k", "kt", perm=(0, 2, 1)),
        node("MatMul", "q kt", "products"),
        node("Mul", "products scale", "scaled"),
        node("Add", "scaled mask", "scores"),
        node("Softmax", "scores", "p", axis=-1),
        *(guard if zero_nans else []),
        node("MatMul", "guarded v" if zero_nans else "p v", result),
    ]


FACTORS = {"scale": np.float32(0.125), "zero": np.float32(0)}


@pytest.mark.parametrize(
    ("heads", "queries", "keys", "depth", "width"),
    [(2, 19, 260, 64, 64), (3, 1, 600, 40, 8), (1, 3, 9, 300, 530), (2, 5, 131, 7, 33)],
)
@pytest.mark.large_on("vulkan")
def test_attention_over_several_tiles(gpu, heads, queries, keys, depth, width):
    feeds = {
        "q": floats(heads, queries, depth),
        "k": floats(heads, keys, depth, seed=1),
        "v": floats(heads, keys, width, seed=2),
        "mask": floats(1, queries, keys, seed=3),
    }
    expected = attend(*feeds.values()).astype(np.float32)
    check(gpu, attention_nodes(), feeds, "attention_f32", FACTORS, expected=expected)


@pytest.mark.parametrize("tile", ["16x128", "1x32"])
@pytest.mark.large_on("vulkan")
def test_attention_in_the_tiles_that_a_tuner_may_choose(gpu, tile):
    shapes = {"q": (1, 21, 12), "k": (1, 140, 12), "v": (1, 140, 36), "mask": (1, 21, 140)}
    feeds = {name: floats(*shape) for name, shape in shapes.items()}
    _, results, kernels = run(gpu, attention_nodes(), feeds, FACTORS, prefer=tile)
    if gpu.device["class"] != "cpu" and not kernels[0].endswith(tile):
        pytest.skip("this GPU has too little local memory or too few registers for the tile")
    assert kernels == [f"attention_f32_{tile}"]
    assert_same(results, [attend(*feeds.values()).astype(np.float32)])


def test_attention_reads_halves_four_at_a_time(gpu):
    shapes = {"q": (2, 9, 36), "k": (2, 130, 36), "v": (2, 130, 8), "mask": (1, 9, 130)}
    feeds = {name: floats(*shape).astype(np.float16) for name, shape in shapes.items()}
    _, results, kernels = run(gpu, attention_nodes(), feeds, {"scale": np.float16(0.125)})
    assert [kernel.rpartition("_")[0] for kernel in kernels] == ["attention_f16"]
    expected = attend(*(x.astype(np.float32) for x in feeds.values()))
    assert_same(results, [expected.astype(np.float16)], rtol=2**-10)


@pytest.mark.parametrize("zero_nans", [False, True])
def test_attention_with_masked_tiles_and_rows(gpu, zero_nans):
    mask = np.zeros((1, 7, 300), np.float32)
    mask[0, 0] = -np.inf
    mask[0, 1] = LOWEST
    mask[0, 2, :290] = -np.inf
    mask[0, 3, :290] = LOWEST
    mask[0, 4, 5:] = -np.inf
    mask[0, 5, 140] = np.nan
    mask[0, 6, 140] = np.inf
    feeds = {"q": floats(1, 7, 8), "k": floats(1, 300, 8), "v": floats(1, 300, 4), "mask": mask}
    expected = attend(*feeds.values()).astype(np.float32)
    assert np.isnan(expected[0, :, 0]).nonzero()[0].tolist() == [0, 5, 6]
    expected = np.nan_to_num(expected) if zero_nans else expected
    nodes = attention_nodes(zero_nans=zero_nans)
    check(gpu, nodes, feeds, "attention_f32", FACTORS, expected=expected)


@pytest.mark.parametrize(("offset", "spare"), [(0, 0), (1, 3), (4, 1)])
def test_attention_splits_and_joins_heads_through_strides(gpu, offset, spare):
    constants = {**FACTORS, "heads": i64(10, 3, 8), "axes": i64(1)}
    nodes = []
    for i, name in enumerate("qkv"):
        constants |= {f"{name}0": i64(offset + 24 * i), f"{name}1": i64(offset + 24 * i + 24)}
        nodes += [
            node("Slice", f"x {name}0 {name}1 axes", f"{name}_part"),
            node("Reshape", f"{name}_part heads", f"{name}_heads"),
            node("Transpose", f"{name}_heads", name, perm=(1, 0, 2)),
        ]
    nodes += [*attention_nodes("joined"), node("Transpose", "joined", perm=(1, 0, 2))]
    feeds = {"x": floats(10, offset + 72 + spare), "mask": floats(1, 1, 10)}
    check(gpu, nodes, feeds, "attention_f32", constants)


@pytest.mark.parametrize(
    ("mode", "scales", "antialias"),
    [
        ("nearest", (1, 1, 2, 3), 0),
        ("linear", (1, 1, 2, 2), 0),
        ("linear", (1, 1, 0.25, 0.5), 1),
        ("cubic", (1, 1, 1.5, 0.75), 0),
    ],
)
def test_resize_in_several_groups(gpu, mode, scales, antialias):
    nodes = [node("Resize", "x - scales", mode=mode, antialias=antialias)]
    feeds = {"x": floats(1, 6, 16, 20)}
    check(gpu, nodes, feeds, f"resize_{mode}_f32", {"scales": f32(*scales)}, alone=False)


def test_resizes_of_one_shape_keep_their_own_tables(gpu):
    nodes = [
        node("Resize", "x - scales", "a", mode="linear"),
        node(
            "Resize", "x - scales", "b", mode="linear", coordinate_transformation_mode="asymmetric"
        ),
        node("Sub", "a b"),
    ]
    check(gpu, nodes, {"x": floats(5, 6)}, "resize_linear", {"scales": f32(2, 2)}, alone=False)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_sample_in_several_groups(gpu, padding):
    feeds = {"x": floats(2, 6, 9, 11), "grid": floats(2, 10, 12, 2)}
    check(gpu, [node("GridSample", "x grid", padding_mode=padding)], feeds, "grid_sample")
