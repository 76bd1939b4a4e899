"""What `tenon quantize` computes, against NumPy."""

import numpy as np
import pytest

from workbench import node, value


@pytest.fixture
def random():
    return np.random.default_rng(5)


def normal(random, *shape):
    return random.standard_normal(shape, np.float32)


def relative_error(actual, expected):
    return np.linalg.norm(np.float64(actual) - expected) / np.linalg.norm(np.float64(expected))


def encoding(low, high):
    scale = (max(high, 0) - min(low, 0)) / 255
    return scale, round(-min(low, 0) / scale)


def encoding_in(layer):
    return layer["input_scale"], layer["input_zero_point"]


def rounded(x, scale, zero_point):
    levels = np.clip(np.rint(x / np.float32(scale)) + zero_point, 0, 255)
    return (levels - zero_point) * scale


def rounded_weights(weights, channel_axis):
    others = tuple(axis for axis in range(weights.ndim) if axis != channel_axis)
    scales = np.abs(weights).max(axis=others, keepdims=True) / 127
    return np.rint(weights / scales) * scales


def test_minmax_spans_all_samples(work, random):
    samples = [normal(random, 4, 8) * spread + 1 for spread in (1, 5, 2)]

    report = work.quantize(work.product(normal(random, 8, 3)), samples, "--method", "minmax")

    assert encoding_in(report["layers"][0]) == pytest.approx(
        encoding(np.min(samples), np.max(samples))
    )


@pytest.mark.parametrize(("sign", "zero_point"), [(1, 0), (-1, 255)])
def test_a_range_includes_zero(work, random, sign, zero_point):
    sample = sign * np.linspace(100, 102, 8, dtype=np.float32)[None]

    report = work.quantize(work.product(normal(random, 8, 3)), [sample], "--method", "minmax")

    assert encoding_in(report["layers"][0]) == pytest.approx((102 / 255, zero_point))


@pytest.mark.parametrize("percentile", [90, 99.9, 100])
def test_percentile_cuts_both_ends_however_far_the_outliers_are(work, random, percentile):
    samples = [normal(random, 1000, 8) + 0.5 for _ in range(4)]
    samples[2][0, :2] = 1e6, -1e5

    model = work.product(normal(random, 8, 3))
    scale, zero_point = encoding_in(
        work.quantize(model, samples, "--percentile", percentile)["layers"][0]
    )

    expected = encoding(*np.percentile(samples, [100 - percentile, percentile]))
    assert scale == pytest.approx(expected[0], rel=0.01)
    assert abs(zero_point - expected[1]) <= 1


@pytest.mark.parametrize("is_signed", [False, True])
def test_mse_is_the_default_and_matches_an_exhaustive_search(work, random, is_signed):
    sample = random.laplace(size=(40000, 8)).astype(np.float32)
    sample = sample if is_signed else np.maximum(sample, 0)

    report = work.quantize(work.product(normal(random, 8, 3)), [sample])

    def error(scale, zero_point):
        return relative_error(rounded(sample, scale, zero_point), sample)

    shares = np.linspace(0.5, 1, 11)
    ranges = {(sample.min() * a, sample.max() * b) for a in shares for b in shares}
    reached = error(*encoding_in(report["layers"][0]))
    assert report["method"] == "mse"
    assert reached < 1.01 * min(error(*encoding(*ends)) for ends in ranges)
    assert reached < 0.97 * error(*encoding(sample.min(), sample.max()))
    assert report["layers"][0]["input_error"] == pytest.approx(reached, rel=0.03)


@pytest.mark.parametrize("form", ["MatMul", "Gemm", "Conv"])
def test_each_output_channel_has_its_own_scale(work, random, form):
    """An identity matrix is quantized exactly, so the output is the rounded weights."""
    weights = normal(random, 6, 4) * np.float32([1e-4, 1, 30, 1e4])
    identity = np.eye(6, dtype=np.float32)
    layer, stored, identity = {
        "MatMul": (node("MatMul", ["x", "w"], "y"), weights, identity),
        "Gemm": (node("Gemm", ["x", "w"], "y", transB=1), weights.T, identity),
        "Conv": (node("Conv", ["x", "w"], "y"), weights.T[..., None], identity[..., None]),
    }[form]
    model = work.model([layer], [value("x", identity.shape)], [value("y", None)], w=stored)

    report = work.quantize(model, [identity], "--method", "minmax", "--no-bias-correction")

    expected = rounded_weights(weights, 1)
    output = work.output(report["file"], "-i", work.array(identity))
    np.testing.assert_allclose(output.reshape(6, 4), expected, rtol=1e-5)
    assert report["layers"][0]["weight_error"] == pytest.approx(
        relative_error(expected, weights), rel=1e-3
    )


def test_the_report_gives_the_errors_of_the_saved_model(work, random):
    first, bias, second = normal(random, 8, 16), normal(random, 16), normal(random, 16, 4)
    nodes = [
        node("MatMul", ["x", "first"], "product"),
        node("Add", ["product", "bias"], "sum"),
        node("Relu", ["sum"], "hidden"),
        node("MatMul", ["hidden", "second"], "y"),
    ]
    model = work.model(
        nodes, [value("x", ["n", 8])], [value("y", None)], first=first, bias=bias, second=second
    )
    samples = [normal(random, rows, 8) for rows in (50, 1, 20)]

    report = work.quantize(model, samples, "--method", "minmax", "--no-bias-correction")

    x = np.concatenate(samples)
    hidden = np.maximum(x @ first + bias, 0)
    hidden8 = rounded(x, *encoding(x.min(), x.max())) @ rounded_weights(first, 1)
    hidden8 = np.maximum(hidden8 + bias, 0)
    y8 = rounded(hidden8, *encoding(0, hidden.max())) @ rounded_weights(second, 1)
    errors = [relative_error(hidden8, hidden), relative_error(y8, hidden @ second)]
    assert [layer["name"] for layer in report["layers"]] == ["product_node", "y_node"]
    assert [layer["error"] for layer in report["layers"]] == pytest.approx(errors, rel=0.02)
    assert report["outputs"] == [{"name": "y", "error": pytest.approx(errors[1], rel=0.02)}]
    assert report["samples"] == 3
    assert relative_error(work.output(report["file"], "-i", work.array(x)), y8) < 1e-3


def test_the_text_has_each_layer_and_output(work, random):
    model, folder = work.convolutions(), work.samples([normal(random, 1, 3, 16, 16)])
    arguments = ["quantize", model, "--calibration", folder, "-o", work.path(".tenon")]

    report, result = work.tenon.json(*arguments), work.tenon(*arguments)

    rows = {line.split()[0]: line.split() for line in result.stdout.splitlines() if line}
    for entry in report["layers"] + report["outputs"]:
        assert float(rows[entry["name"]][-1]) == pytest.approx(entry["error"], abs=1e-5)
    assert "Quantized 2 of 2 layers" in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize("form", ["MatMul", "Gemm", "grouped Conv"])
def test_bias_correction_keeps_the_mean_of_each_channel(work, random, form):
    """The input is whole numbers up to 255, so that only the weights are rounded."""
    layer, shape, weights, axes = {
        "MatMul": (node("MatMul", ["x", "w"], "y"), (3, 9, 16), (16, 4), (0, 1)),
        "Gemm": (node("Gemm", ["x", "w", "b"], "y", transB=1), (9, 16), (4, 16), 0),
        "grouped Conv": (
            node("Conv", ["x", "w", "b"], "y", group=2, pads=[2, 1, 2, 0], dilations=[2, 1]),
            (1, 6, 3, 4),
            (4, 3, 3, 2),
            (0, 2, 3),
        ),
    }[form]
    x = random.integers(0, 255, shape).astype(np.float32)
    if form == "grouped Conv":
        x[:] = x[:, :, :1, :1]  # Each tap then sees its channel's mean, wherever it is inside.
    x[0, 0] = 255
    constants = {"w": normal(random, *weights), "b": normal(random, 4)}
    model = work.model([layer], [value("x", shape)], [value("y", None)], **constants)

    def means(file):
        return work.output(file, "-i", work.array(x)).mean(axis=axes)

    def shift(*arguments):
        report = work.quantize(model, [x], "--method", "minmax", *arguments)
        return np.abs(means(report["file"]) - means(model)).max()

    assert shift() < 0.01 * shift("--no-bias-correction")


@pytest.fixture
def chain(work, random):
    """Three products. The second reads one huge channel, which it ignores, among small ones."""
    weights = [np.linalg.qr(normal(random, 8, 8))[0] for _ in range(3)]
    weights[0][:, 0] *= 300
    weights[1][0] = 0
    nodes = [
        node("MatMul", ["x", "w0"], "first"),
        node("MatMul", ["first", "w1"], "second"),
        node("MatMul", ["second", "w2"], "y"),
    ]
    constants = {f"w{i}": matrix for i, matrix in enumerate(weights)}
    model = work.model(nodes, [value("x", ["n", 8])], [value("y", None)], **constants)
    return model, [normal(random, 20, 8) for _ in range(10)], np.linalg.multi_dot(weights)


def test_max_error_keeps_only_the_sensitive_layer_in_float(work, chain):
    model, samples, matrix = chain

    report = work.quantize(model, samples, "--max-error", 0.03)

    assert [layer["precision"] for layer in report["layers"]] == ["int8", "float", "int8"]
    assert np.argmax([layer["sensitivity"] for layer in report["layers"]]) == 1
    assert report["kept_in_float"] == 1
    assert report["all_int8_error"] > 0.5
    x = np.concatenate(samples)
    error = relative_error(work.output(report["file"], "-i", work.array(x)), x @ matrix)
    assert error <= 0.03
    assert report["output_error"] == pytest.approx(error, rel=1e-3)


def test_a_bound_that_is_met_keeps_nothing_in_float(work, chain):
    report = work.quantize(*chain[:2], "--max-error", 10)

    assert [layer["precision"] for layer in report["layers"]] == ["int8"] * 3


def test_a_bound_that_cannot_be_met_fails_and_writes_nothing(work, chain):
    report = work.quantize(*chain[:2], "--max-error", 1e-6, status=1)

    assert "--max-error 1e-06 cannot be met" in report["error"]
    assert not list(work.folder.glob("*.tenon*"))


def convolution_between(work, random, nodes, **constants):
    """The nodes take `a` and `b`, two convolutions of x, to `m`, which a last one reads."""
    nodes = [
        node("Conv", ["x", "wa"], "a", pads=[1] * 4),
        node("Conv", ["x", "wb"], "b"),
        *nodes,
        node("Conv", ["m", "wy"], "y"),
    ]
    channels = 8 if any(item.op_type == "Concat" for item in nodes) else 4
    weights = {
        "wa": normal(random, 4, 3, 3, 3) / 3,
        "wb": normal(random, 4, 3, 1, 1),
        "wy": normal(random, 2, channels, 1, 1),
    }
    return work.model(nodes, [value("x", [1, 3, 8, 8])], [value("y", None)], **weights | constants)


def quantized_values(work, file):
    """The nodes whose results are quantized."""
    steps = work.tenon.json("explain", file, "--backend", "reference", "--disable", "all")["steps"]
    names = [step["name"] for step in steps if step["ops"] == ["Quantize"]]
    return {name.removesuffix("/quantize").removesuffix("_node") for name in names}


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([node("Relu", ["a"], "m")], "x m"),
        ([node("Add", ["a", "b"], "s"), node("Relu", ["s"], "m")], "x a b m"),
        ([node("Sigmoid", ["a"], "s"), node("Mul", ["s", "b"], "m")], "x a b s m"),
        ([node("MaxPool", ["a"], "m", kernel_shape=[2, 2])], "x a m"),
        ([node("GlobalAveragePool", ["a"], "m")], "x a m"),
        ([node("Concat", ["a", "b"], "m", axis=1)], "x a b m"),
        ([node("Add", ["a", "b"], "s"), node("Softmax", ["s"], "m")], "x m"),
        ([node("Softmax", ["a"], "s"), node("Add", ["s", "b"], "m")], "x m"),
    ],
)
def test_only_what_integer_operators_read_is_quantized(work, random, nodes, expected):
    model, x = convolution_between(work, random, nodes), normal(random, 1, 3, 8, 8)

    file = work.quantize(model, [x])["file"]

    assert quantized_values(work, file) == set(expected.split())
    given = ["-i", work.array(x)]
    assert relative_error(work.output(file, *given), work.output(model, *given)) < 0.05


def test_moved_values_keep_their_encoding(work, random):
    nodes = [
        node("MatMul", ["x", "w"], "whole"),
        node("Gather", ["x", "row"], "part"),
        node("MatMul", ["part", "w"], "y"),
    ]
    outputs = [value("whole", None), value("y", None)]
    model = work.model(
        nodes, [value("x", [9, 8])], outputs, w=normal(random, 8, 3), row=np.int64([0])
    )

    whole, part = work.quantize(model, [normal(random, 9, 8)])["layers"]

    assert encoding_in(part) == encoding_in(whole)


@pytest.mark.parametrize(("factor", "is_shared"), [(0.8, True), (0.1, False)])
def test_a_part_shares_its_concats_encoding_if_that_costs_little(work, random, factor, is_shared):
    identity = np.eye(4, dtype=np.float32)
    nodes = [
        node("MatMul", ["x", "small"], "part"),
        node("MatMul", ["part", "small"], "other"),
        node("Concat", ["x", "part"], "joined", axis=0),
        node("MatMul", ["joined", "small"], "y"),
    ]
    outputs = [value("other", None), value("y", None)]
    model = work.model(nodes, [value("x", [9, 4])], outputs, small=identity * factor)
    x = normal(random, 9, 4)

    _, part, joined = work.quantize(model, [x], "--method", "minmax")["layers"]

    scale, zero_point = encoding(x.min(), x.max())
    assert encoding_in(joined) == pytest.approx((scale, zero_point))
    assert part["input_scale"] == pytest.approx(scale if is_shared else scale * factor)


def test_layers_without_an_int8_form_are_listed_with_the_reason(work, random):
    nodes = [node("MatMul", ["x", "w"], "a"), node("MatMul", ["a", "x"], "y")]
    model = work.model(nodes, [value("x", [4, 4])], [value("y", None)], w=normal(random, 4, 4))

    layers = work.quantize(model, [normal(random, 4, 4)])["layers"]

    assert [layer["precision"] for layer in layers] == ["int8", "float"]
    assert "not constant" in layers[1]["reason"]


def test_an_integer_outputs_error_is_the_share_that_differs(work, random):
    weights = 1 + normal(random, 8, 5) / 50
    nodes = [node("MatMul", ["x", "w"], "scores"), node("ArgMax", ["scores"], "y", axis=1)]
    model = work.model(nodes, [value("x", [200, 8])], [value("y", None, np.int64)], w=weights)
    x = normal(random, 200, 8)

    report = work.quantize(model, [x])

    classes = work.output(report["file"], "-i", work.array(x))[:, 0]
    assert 0 < report["output_error"] == np.mean(classes != (x @ weights).argmax(axis=1))


@pytest.mark.parametrize("method", ["minmax", "percentile", "mse"])
@pytest.mark.parametrize("level", [0, 1e-42, -3, 1e30])
def test_constant_inputs_and_channels_of_zeros_give_right_results(work, method, level):
    weights = np.float32([[0, 2, -1], [0, 2, 1]])
    x = np.full((1, 2), level, np.float32)

    report = work.quantize(work.product(weights), [x], "--method", method)

    output = work.output(report["file"], "-i", work.array(x))
    np.testing.assert_allclose(output, x @ weights, atol=1e-5 * abs(level) + 1e-30)
    assert any("0 in every sample" in warning for warning in report["warnings"]) == (level == 0)


def test_weights_that_are_all_zero_leave_the_bias(work, random):
    bias, x = normal(random, 3), normal(random, 2, 4)
    model = work.model(
        [node("Gemm", ["x", "w", "b"], "y")],
        [value("x", [2, 4])],
        [value("y", None)],
        w=np.zeros((4, 3), np.float32),
        b=bias,
    )

    output = work.output(work.quantize(model, [x])["file"], "-i", work.array(x))

    np.testing.assert_allclose(output, [bias, bias], rtol=1e-6)


def test_percentiles_do_not_erase_a_sparse_tensor(work, random):
    x = np.zeros((100, 8), np.float32)
    x[3, 3] = 51

    report = work.quantize(work.product(normal(random, 8, 3)), [x], "--percentile", 99)

    assert encoding_in(report["layers"][0]) == pytest.approx((0.2, 0))
