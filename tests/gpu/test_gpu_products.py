"""Each variant of the float MatMul and convolution kernels, at sizes that leave remainders."""

import numpy as np
import pytest

from onnx_graphs import floats, make_model, node, run_oracle
from recorded import assert_near

# PoCL takes seconds to build each, so these stand for the rest unless --large is given.
USUAL_TILINGS = ["direct_4x8", "image_4x8", "tiled_64x64x32_8x8"]
OTHER_TILINGS = [
    *(f"{kind}_{item}" for kind in ("direct", "image") for item in ("4x4", "2x4", "1x4")),
    *(f"tiled_128x{rest}" for rest in ("128x16", "64x32", "64x16")),
    *(f"tiled_64x{rest}" for rest in ("64x64", "64x32_8x4", "64x16", "32x32", "32x64")),
    *(f"tiled_32x{rest}" for rest in ("64x64", "32x16", "32x64", "32x128", "16x128")),
    *(f"tiled_{tile}" for tile in ("16x32x128", "16x16x128", "16x16x256", "4x16x256", "1x16x256")),
]
TILINGS = USUAL_TILINGS + [pytest.param(name, marks=pytest.mark.large) for name in OTHER_TILINGS]
MATRIX_TILINGS = [
    f"matrix_{tile}"
    for tile in (
        *("128x64x64", "64x64x64", "64x64x128", "64x64x32", "64x32x128", "32x64x128", "64x32x64"),
        *("32x32x64", "32x32x128", "32x32x256", "32x16x256", "16x32x256", "16x16x512"),
        "64x64x64_32x32_g128_split2",
    )
]
TOLERANCES = {"fp32": 2e-6, "fp16": 3e-3}


def kernels_that_agree(gpu, nodes, feeds, constants, prefer, precision="fp32"):
    """Compares every node's result that nothing reads, and returns the products' kernels."""
    if "image" in prefer and gpu.name != "opencl":
        pytest.skip("only OpenCL reads images")
    read = {name for each in nodes for name in each.input}
    outputs = " ".join(each.output[0] for each in nodes if each.output[0] not in read)
    model = make_model(nodes, feeds, outputs, constants)
    loaded = gpu.load(model.SerializeToString(), prefer=prefer, separate=True, precision=precision)
    session = loaded.session()
    steps = session.trace(feeds)["steps"]
    assert_near(session.outputs(), run_oracle(model, feeds), TOLERANCES[precision], prefer)
    return [x["kernel"] for x in steps if {"Conv", "ConvTranspose", "MatMul"} & set(x["ops"])]


def dense_layers():
    nodes = [
        node("MatMul", "x w", "product"),
        node("Add", "product bias", "biased"),
        node("Relu", "biased", "y"),
        node("MatMul", "batch right", "broadcast"),
    ]
    feeds = {"x": floats(37, 276), "batch": floats(2, 1, 3, 8), "right": floats(1, 2, 8, 5)}
    return nodes, feeds, {"w": floats(276, 22), "bias": floats(22)}


def convolutions():
    nodes = [
        node("Conv", "x w bias", "first", pads=[1, 0, 1, 2]),
        node("Conv", "first grouped", "y", group=2, strides=[2, 1], dilations=[1, 2], pads=[1] * 4),
    ]
    constants = {"w": floats(8, 16, 3, 3) / 12, "bias": floats(8), "grouped": floats(6, 4, 2, 3)}
    return nodes, {"x": floats(2, 16, 5, 6)}, constants


def skip_unless_it_ran(kernels, tiling):
    if not all(tiling in kernel for kernel in kernels):
        assert tiling not in USUAL_TILINGS[:1]
        pytest.skip(f"the device's limits rule out {tiling}")


@pytest.mark.parametrize("tiling", TILINGS)
@pytest.mark.parametrize("graph", [dense_layers, convolutions])
def test_every_tiling_gives_the_same_product(gpu, graph, tiling):
    skip_unless_it_ran(kernels_that_agree(gpu, *graph(), tiling), tiling)


@pytest.mark.parametrize("tiling", TILINGS)
def test_every_tiling_holds_with_half_weights_and_results(gpu, tiling):
    kernels = kernels_that_agree(gpu, *convolutions(), tiling, "fp16")
    skip_unless_it_ran(kernels, tiling)
    # The model's input is float32, and its range is not known.
    assert kernels[0].startswith("conv_f32_f16w_")
    # The first only if the device has half arithmetic.
    assert kernels[1].startswith(("conv_f16_", "conv_f32_f16w_"))


@pytest.mark.only_on("vulkan")
@pytest.mark.parametrize("tiling", MATRIX_TILINGS)
def test_cooperative_matrices_give_the_same_products(gpu, tiling):
    if gpu.device["class"] == "cpu":
        pytest.skip("lavapipe has no cooperative matrices")
    nodes = [
        node("Conv", "x w", "first"),
        node("Conv", "first wide bias", "second", pads=[1, 0, 1, 2]),
        node("Relu", "second", "active"),
        node("Conv", "active odd", "third", group=2, strides=[2, 1], pads=[1] * 4),
        node("MatMul", "third right", "y"),
    ]
    constants = {"w": floats(132, 4, 1, 1), "wide": floats(70, 132, 3, 3) / 32, "bias": floats(70)}
    constants |= {"odd": floats(38, 35, 2, 3) / 16, "right": floats(9, 21)}
    kernels = kernels_that_agree(gpu, nodes, {"x": floats(2, 4, 11, 9)}, constants, tiling, "fp16")
    skip_unless_it_ran(kernels[1:2] if "split" in tiling else kernels[1:], tiling)


@pytest.mark.parametrize("tiling", ["direct_4x8_g64_split4", "tiled_64x64x32_8x8_g128_split2"])
def test_a_split_sum_gets_its_bias_and_epilogue_once(gpu, tiling):
    assert tiling in kernels_that_agree(gpu, *dense_layers(), tiling)[0]
    split = tiling[:-1] + "2"
    assert split in kernels_that_agree(gpu, *convolutions(), split)[0]


@pytest.mark.parametrize("tiling", ["direct_4x8", "tiled_32x32x64"])
def test_operands_that_are_no_vectors_are_read_one_by_one(gpu, tiling):
    nodes = [
        node("Conv", "volume w", "y", pads=[1, 0, 1, 0, 1, 1], strides=[1, 2, 1]),
        node("ConvTranspose", "image spread bias", "z", group=2, strides=[2, 3], pads=[1, 0, 0, 2]),
    ]
    feeds = {"volume": floats(2, 3, 3, 5, 4), "image": floats(1, 6, 4, 3)}
    constants = {"w": floats(5, 3, 2, 3, 2), "spread": floats(6, 5, 3, 4), "bias": floats(10)}
    kernels = kernels_that_agree(gpu, nodes, feeds, constants, tiling)
    assert len(kernels) == 2
    assert all(tiling in kernel for kernel in kernels)


@pytest.mark.parametrize("precision", ["fp32", pytest.param("fp16", marks=pytest.mark.large)])
@pytest.mark.parametrize(
    ("variant", "size", "stride"),
    [("direct_x4", 3, 1), ("image_x2", 5, 2), ("direct_x1", 3, 2), ("any", 4, 3)],
)
def test_depthwise_variants_handle_the_edges(gpu, variant, size, stride, precision):
    settings = {"group": 12, "strides": [stride] * 2, "pads": [2, 1, 0, 2]}
    nodes = [
        node("Conv", "x w bias", "first", **settings),
        node("Conv", "first w", "second", **settings),
        node("HardSwish", "second", "y"),
    ]
    constants = {"w": floats(12, 1, size, size) / size, "bias": floats(12)}
    feeds = {"x": floats(2, 12, 13, 15)}
    kernels = kernels_that_agree(gpu, nodes, feeds, constants, variant, precision)
    assert len(kernels) == 2
    assert all(kernel.startswith("depthwise") and variant in kernel for kernel in kernels)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("tiling", ["tiled_16x16x128", "direct_1x4"])
@pytest.mark.large_on("vulkan")
def test_a_small_depthwise_layer_joins_the_pointwise_one_after_it(gpu, tiling, precision):
    def block(x, activation, y, **settings):
        filtered = node("Conv", f"{x} filter bias", f"{y}_filtered", group=12, **settings)
        op, *operands = activation.split()
        active = node(op, " ".join([f"{y}_filtered", *operands]), f"{y}_active")
        return [filtered, active, node("Conv", f"{y}_active mix bias", y)]

    nodes = [
        *block("x", "Clip low high", "first", strides=[2, 1], pads=[1, 0, 2, 1]),
        *block("first", "HardSwish", "second", dilations=[1, 2], pads=[1, 2, 1, 2]),
        node("Add", "first second", "sum"),
        *block("sum", "Relu", "y"),
    ]
    constants = {"filter": floats(12, 1, 3, 3) / 3, "mix": floats(12, 12, 1, 1) / 3}
    constants |= {"bias": floats(12), "low": np.float32(-1), "high": np.float32(1.5)}
    feeds = {"x": floats(2, 12, 7, 6)}
    kernels = kernels_that_agree(gpu, nodes, feeds, constants, tiling, precision)
    if not any("separable" in kernel for kernel in kernels):
        pytest.skip("the device has no fast local memory, so the layers stay apart")
    assert len(kernels) == 3
    assert all(kernel.startswith("separable") and tiling in kernel for kernel in kernels)


@pytest.mark.only_on("opencl")
def test_inputs_and_outputs_may_be_read_as_images(gpu):
    nodes = [node("MatMul", f"{a} w", y) for a, y in zip("xabc", "abcy", strict=True)]
    nodes.append(node("MatMul", "late w", "z"))
    feeds = {"x": floats(8, 16), "late": floats(12, 16)}
    model = make_model(nodes, feeds, "a y z", {"w": floats(16, 16) / 4})
    session = gpu.load(model.SerializeToString(), prefer="image_4x8").session()
    for inputs in feeds, {name: -x for name, x in feeds.items()}:
        assert all("image" in step["kernel"] for step in session.trace(inputs)["steps"])
        assert_near(session.outputs(), run_oracle(model, inputs), TOLERANCES["fp32"])


def test_a_long_sum_of_equal_terms_keeps_its_precision_in_fp16(gpu):
    nodes = [node("MatMul", "x spread", "wide"), node("MatMul", "wide w")]
    constants = {"spread": np.full((4, 8192), 0.25), "w": np.full((8192, 8), 0.91)}
    constants = {name: array.astype(np.float32) for name, array in constants.items()}
    feeds = {"x": np.full((4, 4), 0.37, np.float32)}
    assert "f16" in kernels_that_agree(gpu, nodes, feeds, constants, "", "fp16")[1]


@pytest.mark.parametrize(
    ("scale", "ending"),
    [
        (1, [node("Clip", "product tiny", "kept"), node("Div", "product kept")]),
        (1, [node("Clip", "product tiny", "kept"), node("Log", "kept")]),
        (10, [node("Sigmoid", "product", "p"), node("Transpose", "p", "q"), node("Log", "q")]),
        (30000, [node("LayerNormalization", "product ones")]),
    ],
)
@pytest.mark.large_on("vulkan")
def test_fp16_keeps_float32_where_a_tiny_or_huge_value_matters(gpu, scale, ending):
    nodes = [node("MatMul", "x w", "product"), *ending]
    weights = np.sign(floats(8, 8)) * np.float32(scale)
    constants = {"w": weights, "tiny": np.float32(1e-10), "ones": np.ones(8, np.float32)}
    feeds = {"x": np.sign(floats(8, 8)) * np.float32(0.5)}
    kernels_that_agree(gpu, nodes, feeds, constants, "", "fp16")
