"""Forms of operators that the node tests leave out: older opsets, odd sizes and contrib ones."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from onnx_graphs import (
    BACKENDS,
    assert_same,
    check,
    check_operator,
    f32,
    floats,
    i64,
    make_model,
    node,
    run,
    run_oracle,
)
from tenon_ctypes import TenonError

IMAGE = floats(2, 4, 5, 6)
CUBE = floats(3, 4, 5)
CHANNELS = [floats(4, seed=seed) for seed in range(3)] + [np.abs(floats(4)) + 0.1]
REGIONS = f32(0, 0, 0, 11, 9, 1, 3, 1, 4, 7, 1, 8, -6, 30, 2).reshape(3, 5)
BIGGEST, SMALLEST = np.iinfo(np.int64).max, np.iinfo(np.int64).min

OLD_FORMS = [
    (7, "BatchNormalization", [IMAGE, *CHANNELS], {"spatial": 1, "momentum": 0.9}),
    (7, "BatchNormalization", [IMAGE, *[np.abs(IMAGE[1]) + 0.1] * 4], {"spatial": 0}),
    (7, "Clip", [CUBE], {"min": -0.5, "max": 0.25}),
    (10, "Clip", [CUBE], {"max": 0.25}),
    (7, "Dropout", [CUBE], {"ratio": 0.5}),
    (7, "Gemm", [CUBE[0], CUBE[1], floats(4)], {"transB": 1, "alpha": 0.5, "beta": 2.0}),
    (7, "Pad", [IMAGE], {"pads": [0, 0, 1, 2, 0, 1, 0, -2], "value": 1.5}),
    (7, "Pad", [IMAGE], {"pads": [0, 0, 1, 2, 0, 0, 3, 1], "mode": "reflect"}),
    (7, "ReduceSum", [CUBE], {"axes": [0, 2], "keepdims": 0}),
    (11, "ReduceL2", [CUBE], {"axes": [-1]}),
    (12, "ReduceMax", [CUBE], {"keepdims": 0}),
    (9, "Slice", [CUBE], {"starts": [1, -3], "ends": [BIGGEST, -1], "axes": [0, 2]}),
    (9, "Slice", [CUBE], {"starts": [1], "ends": [2]}),
    (7, "Softmax", [IMAGE], {}),
    (11, "Softmax", [IMAGE], {"axis": 2}),
    (12, "LogSoftmax", [IMAGE], {"axis": 0}),
    (11, "Hardmax", [IMAGE], {"axis": -2}),
    (11, "Squeeze", [floats(1, 3, 1)], {"axes": [-1]}),
    (7, "Squeeze", [floats(1, 3, 1)], {}),
    (11, "Unsqueeze", [CUBE], {"axes": [-1, 0]}),
    (7, "Upsample", [IMAGE], {"scales": [1.0, 1.0, 2.0, 3.0]}),
    (9, "Upsample", [IMAGE, f32(1, 1, 1.5, 2.5)], {}),
    (9, "Upsample", [IMAGE, f32(1, 1, 2, 2)], {"mode": "linear"}),
    (10, "Resize", [IMAGE, f32(1, 1, 0.6, 1.7)], {}),
    (10, "Resize", [IMAGE, f32(1, 1, 0.6, 2)], {"mode": "linear"}),
    (11, "Resize", [IMAGE, f32(), f32(), i64(2, 4, 7, 3)], {"mode": "linear"}),
    (11, "Resize", [IMAGE, f32(), f32(1, 1, 2, 2)], {"nearest_mode": "floor"}),
    (
        13,
        "Resize",
        [IMAGE, None, f32(1, 1, 0.5, 1.3)],
        {"mode": "linear", "coordinate_transformation_mode": "align_corners"},
    ),
    (9, "Scatter", [CUBE[0], i64(3, 0, 1).reshape(1, 3), floats(1, 3)], {}),
    (9, "OneHot", [i64(0, 2, 1), i64(3), f32(0, 1)], {}),
    (9, "MeanVarianceNormalization", [IMAGE], {"axes": [2, 3]}),
    (7, "LRN", [IMAGE], {"size": 3, "alpha": 0.5}),
    (7, "GlobalLpPool", [IMAGE], {"p": 3}),
    (18, "LpPool", [IMAGE], {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1}),
    (7, "InstanceNormalization", [floats(2, 4, 9), *CHANNELS[:2]], {}),
    (7, "Affine", [CUBE], {"alpha": 2.0, "beta": 0.5}),
    (7, "Scale", [CUBE], {"scale": 2.0}),
    (7, "ScaledTanh", [CUBE], {"alpha": 2.0, "beta": 0.5}),
    (7, "ParametricSoftplus", [CUBE], {"alpha": 2.0, "beta": 0.5}),
    (7, "Crop", [IMAGE], {"border": [1, 2, 3, 0]}),
    (7, "Crop", [IMAGE], {"border": [1, 2, 0, 0], "scale": [2, 3]}),
    (9, "DynamicSlice", [CUBE, i64(1), i64(-1), i64(2)], {}),
    (7, "MeanVarianceNormalization", [IMAGE], {"across_channels": 1, "normalize_variance": 1}),
    (7, "MeanVarianceNormalization", [IMAGE], {"across_channels": 0, "normalize_variance": 0}),
    (7, "MaxRoiPool", [IMAGE, REGIONS], {"pooled_shape": [2, 3], "spatial_scale": 0.5}),
    (7, "ImageScaler", [IMAGE], {"scale": 0.5, "bias": [1.0, 2.0, 3.0, 4.0]}),
    (11, "ConvTranspose", [IMAGE, floats(4, 3, 3, 3)], {"group": 2, "dilations": [2, 1]}),
    (17, "MatMul", [CUBE, floats(5)], {}),
    (17, "MatMul", [floats(4), CUBE], {}),
    (17, "Tile", [CUBE, i64(2, 1, 3)], {}),
    (17, "Expand", [floats(3, 1), i64(2, 1, 4)], {}),
    (17, "DFT", [floats(2, 6, 3, 1), np.int64(8)], {"onesided": 1}),
    (17, "STFT", [floats(2, 40, 1), np.int64(4), floats(16)], {}),
]


@pytest.mark.parametrize(("opset", "op", "operands", "attributes"), OLD_FORMS)
def test_each_opsets_form_agrees_with_onnx_runtime(library, opset, op, operands, attributes):
    check_operator(library, op, operands, opset=opset, atol=1e-4, **attributes)


def test_a_scalar_may_be_reduced_over_an_axis(library):
    x = np.float32(3)
    check(library, [node("ReduceSum", "x", axes=[0])], {"x": x}, opset=11, expected=[x])


def test_older_forms_with_several_outputs_agree_with_onnx_runtime(library):
    check_operator(library, "TopK", [CUBE], "y i", opset=9, k=2, axis=1)
    check_operator(library, "Split", [CUBE], "y z", opset=7, split=[1, 4], axis=2)
    check_operator(library, "Split", [CUBE], "y z", opset=11, axis=-2)
    for order in (0, 1):
        window = {"kernel_shape": [2, 2], "storage_order": order}
        check_operator(library, "MaxPool", [IMAGE], "y i", opset=8, **window)


@pytest.mark.parametrize("step", [1, 2, -1, -3, BIGGEST, SMALLEST])
@pytest.mark.parametrize("are_inputs", [False, True])
def test_slice_clamps_any_bounds_for_any_extent(library, step, are_inputs):
    bounds = [SMALLEST, -(2**31), -7, -2, 0, 1, 4, 9, 2**31 - 1, BIGGEST]
    parameters = {f"b{i}": i64(bound) for i, bound in enumerate(bounds)}
    parameters |= {"axis": i64(-1), "step": i64(step)}
    pairs = [(i, j) for i in range(len(bounds)) for j in range(len(bounds))]
    nodes = [node("Slice", f"x b{i} b{j} axis step", f"y{i}_{j}") for i, j in pairs]
    feeds, constants = (parameters, {}) if are_inputs else ({}, parameters)
    outputs = " ".join(item.output[0] for item in nodes)
    model = make_model(nodes, {**feeds, "x": floats(2, 1)}, outputs, constants, free=True)
    session = library.load(model.SerializeToString()).session()
    for extent in (0, 1, 5):
        x = floats(2, extent)
        # Unlike Python, ONNX raises a start that lies before the first element to that element.
        expected = [x[:, max(bounds[i], -extent) : bounds[j] : step] for i, j in pairs]
        assert_same(session.run({**feeds, "x": x}), expected)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhid,bhjd->bhij", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)]),
        ("iji->j", [(3, 2, 3)]),
        ("i,j", [(3,), (4,)]),
        ("bA, ab", [(2, 3), (4, 2)]),
        ("ij,ij->", [(3, 4), (3, 4)]),
        ("abc,cd->a", [(2, 3, 4), (4, 5)]),
        (",i->i", [(), (3,)]),
        ("ij,jk->ik", [(0, 3), (3, 2)]),
    ],
)
def test_einsum_agrees_with_numpy(library, equation, shapes):
    feeds = {f"x{i}": floats(*shape, seed=i) for i, shape in enumerate(shapes)}
    nodes = [node("Einsum", " ".join(feeds), equation=equation)]
    check(library, nodes, feeds, expected=[np.asarray(np.einsum(equation, *feeds.values()))])


@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
def test_recurrent_layers_heed_direction_lengths_and_activations(library, op, gates, direction):
    ways = 2 if direction == "bidirectional" else 1
    operands = [
        *(floats(5, 3, 4), floats(ways, gates * 6, 4) / 2, floats(ways, gates * 6, 6) / 2),
        *(floats(ways, gates * 12), np.array([5, 2, 4], np.int32), floats(ways, 3, 6)),
    ]
    outputs = "y h c" if op == "LSTM" else "y h"
    settings = {"direction": direction, "hidden_size": 6, "atol": 1e-4}
    check_operator(library, op, operands, outputs, **settings)
    if op != "RNN":
        activations = ["HardSigmoid", "Tanh", "Tanh"][: gates - 1] * ways
        parameters = {"activation_alpha": [0.3, 0.1][:ways], "activation_beta": [0.4, 0.6][:ways]}
        check_operator(
            library, op, operands, "- h", activations=activations, **parameters, **settings
        )


HIDDEN = floats(2, 5, 8)
MASK = np.array([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]], np.int32)
TOKENS = np.array([[3, 1, 0, 2, 2], [0, 1, 3, 3, 1]], np.int32)
PROJECTION = [HIDDEN, floats(8, 24) / 2, floats(24)]
TABLES = [floats(4, 8), floats(9, 8), floats(2, 8), floats(8), floats(8, seed=1)]

CONTRIB = [
    ("Gelu", [HIDDEN], "y", {}),
    ("BiasGelu", [HIDDEN, floats(8)], "y", {}),
    ("FastGelu", [HIDDEN, floats(8)], "y", {}),
    ("QuickGelu", [HIDDEN], "y", {}),
    ("FusedMatMul", [HIDDEN, HIDDEN], "y", {"transB": 1, "alpha": 0.5}),
    ("FusedMatMul", [floats(3, 2, 4), floats(2, 3, 5)], "y", {"transA": 1, "transBatchA": 1}),
    ("FusedGemm", [CUBE[0], floats(5, 3), floats(3)], "y", {"activation": "Relu"}),
    (
        "FusedConv",
        [IMAGE, floats(3, 4, 3, 3), floats(3)],
        "y",
        {"activation": "Clip", "activation_params": [0.0, 2.0]},
    ),
    ("SkipLayerNormalization", [HIDDEN, HIDDEN**2, *TABLES[3:], floats(8)], "y - - sum", {}),
    ("SkipSimplifiedLayerNormalization", [HIDDEN, HIDDEN**2, floats(8)], "y", {"epsilon": 0.1}),
    ("EmbedLayerNormalization", [TOKENS, MASK, *TABLES, MASK], "y lengths", {}),
    ("Attention", PROJECTION, "y", {"num_heads": 2, "unidirectional": 1}),
    ("Attention", [*PROJECTION, MASK], "y", {"num_heads": 2}),
    ("Attention", [*PROJECTION, np.array([3, 5], np.int32)], "y", {"num_heads": 4, "scale": 0.3}),
    (
        "Attention",
        [*PROJECTION, None, floats(2, 2, 2, 3, 4)],
        "y present",
        {"num_heads": 2, "unidirectional": 1},
    ),
    ("MultiHeadAttention", [HIDDEN, HIDDEN**2, -HIDDEN, floats(24), MASK], "y", {"num_heads": 2}),
]


@pytest.mark.parametrize(("op", "operands", "outputs", "attributes"), CONTRIB)
def test_optimized_operators_agree_with_onnx_runtime(library, op, operands, outputs, attributes):
    check_operator(library, f"com.microsoft.{op}", operands, outputs, atol=1e-4, **attributes)


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "shape"),
    [
        ("Conv", [floats(0, 4, 5, 6), floats(3, 4, 3, 3)], {}, (0, 3, 3, 4)),
        ("GlobalAveragePool", [floats(0, 4, 5, 6)], {}, (0, 4, 1, 1)),
        ("Flatten", [floats(0, 4, 5)], {}, (0, 20)),
        ("Reshape", [floats(0, 4, 5), i64(-1, 10)], {}, (0, 10)),
        ("MatMul", [floats(3, 0), floats(0, 4)], {}, (3, 4)),
        ("Softmax", [floats(2, 0)], {}, (2, 0)),
        ("ReduceSum", [floats(2, 0), i64(1)], {"keepdims": 0}, (2,)),
        ("Gather", [CUBE, i64()], {"axis": 1}, (3, 0, 5)),
        ("Tile", [CUBE, i64(1, 0, 2)], {}, (3, 0, 10)),
        ("Pad", [floats(0, 2), i64(1, 0, 1, 0)], {}, (2, 2)),
        ("Compress", [CUBE, np.zeros(3, bool)], {"axis": 0}, (0, 4, 5)),
    ],
)
def test_empty_tensors_pass_through(library, op, operands, attributes, shape):
    constants = {f"c{i}": x for i, x in enumerate(operands[1:])}
    nodes = [node(op, " ".join(["x", *constants]), **attributes)]
    zeros = np.zeros(shape, np.float32)
    check(library, nodes, {"x": operands[0]}, "y", constants, expected=[zeros])


@pytest.mark.parametrize("backend", BACKENDS)
def test_sizes_that_depend_on_data_follow_each_run(library, backend):
    nodes = [
        node("Greater", "x zero", "mask"),
        node("NonZero", "mask", "places"),
        node("Transpose", "places", "rows"),
        node("GatherND", "x rows", "kept"),
        node("Shape", "kept", "count"),
        node("Min", "count three", "k"),
        node("TopK", "kept k", "best order"),
        node("Reshape", "best column"),
    ]
    constants = {"zero": np.float32(0), "three": i64(3), "column": i64(-1, 1)}
    model = make_model(nodes, {"x": CUBE[0]}, "y", constants, free=True)
    session = library.load(model.SerializeToString(), backend=backend).session()
    for x in (CUBE[0], -np.abs(CUBE[0]), CUBE[1] - 1.5, CUBE[2, :2]):
        assert_same(session.run([x]), [np.sort(x[x > 0])[::-1][:3, None]])


@pytest.mark.parametrize(
    ("op", "inputs", "good", "bad", "complaint"),
    [
        ("Slice", "x zeros ones p", (0, -1), (0, 3), "out of range"),
        ("Slice", "x zeros ones p", (0, -1), (2, -1), "listed twice"),
        ("Unsqueeze", "x p", (0, -1), (0, -6), "out of range"),
        ("Pad", "x four - p", (0, -1), (0, 7), "out of range"),
        ("Split", "x p", (1, 2), (1, 1), "cannot reshape"),
    ],
)
def test_wrong_parameters_in_data_fail_the_run(library, op, inputs, good, bad, complaint):
    feeds = {"x": CUBE, "p": i64(*good)}
    constants = {"zeros": i64(0, 0), "ones": i64(1, 1), "four": i64(1, 1, 1, 1)}
    nodes = [node(op, inputs, "y z" if op == "Split" else "y")]
    model = make_model(nodes, feeds, "y", constants, opset=18)
    session = library.load(model.SerializeToString()).session()
    with pytest.raises(TenonError, match=complaint):
        session.run([CUBE, i64(*bad)])
    assert_same(session.run(feeds), run_oracle(model, feeds))


def test_sizes_computed_in_floats_follow_each_run(library):
    """PyTorch writes this for interpolation by a scale factor."""
    nodes = [
        node("Shape", "x", "shape"),
        node("Cast", "shape", "real", to=TensorProto.FLOAT),
        node("Mul", "real factors", "scaled"),
        node("Floor", "scaled", "whole"),
        node("Cast", "whole", "sizes", to=TensorProto.INT64),
        node("Resize", "x - - sizes", mode="linear"),
    ]
    check(library, nodes, {"x": IMAGE}, "y", {"factors": f32(1, 1, 1.5, 0.5)})


def test_random_operators_draw_from_the_stated_distributions(library):
    count = 40000
    nodes = [
        node("RandomUniform", "", "uniform", shape=[count], low=2.0, high=4.0, seed=1.0),
        node("RandomNormalLike", "x", "normal", mean=1.0, scale=3.0, seed=2.0),
        node("Bernoulli", "x", "coin", seed=3.0),
        node("Multinomial", "logits", "class", sample_size=count, seed=4.0),
        node("Dropout", "x ratio yes", "dropped", seed=5),
    ]
    feeds = {"x": np.full(count, 0.25, np.float32), "logits": np.log(f32(0.1, 0.6, 0.3))[None]}
    constants = {"ratio": np.float32(0.75), "yes": np.True_}
    model = make_model(nodes, feeds, "uniform normal coin class dropped", constants)
    uniform, normal, coin, classes, dropped = run(library, model, feeds)
    np.testing.assert_allclose([uniform.min(), uniform.mean(), uniform.max()], [2, 3, 4], atol=0.02)
    np.testing.assert_allclose([normal.mean(), normal.std()], [1, 3], atol=0.08)
    np.testing.assert_allclose(np.bincount(classes[0]) / count, [0.1, 0.6, 0.3], atol=0.02)
    for drawn in (coin, dropped):
        assert set(drawn) == {0, 1}
        assert drawn.mean() == pytest.approx(0.25, abs=0.02)


def test_four_bit_weights_and_activations_are_widened_inside_a_model(library):
    levels = [-8, 7, -1, 0, 3]
    x = f32(-20, -3.2, 0.4, 5, 20)
    nodes = [
        node("QuantizeLinear", "x scale zero", "q"),
        node("DequantizeLinear", "q scale zero", "y"),
        node("DequantizeLinear", "w scale", "weights"),
    ]
    model = make_model(nodes, {"x": x}, "y weights", {"scale": np.float32(2)}, opset=21)
    model.graph.initializer.append(helper.make_tensor("w", TensorProto.INT4, [5], levels))
    model.graph.initializer.append(helper.make_tensor("zero", TensorProto.INT4, [], [1]))
    assert_same(run(library, model, {"x": x}), [f32(-18, -4, 0, 4, 12), f32(*levels) * 2])
