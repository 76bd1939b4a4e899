"""Which nodes of a quantized model stay in integers, and what the reports say of the others."""

import numpy as np
import onnx
import pytest

import catalog
from onnx_graphs import assert_same, i64, make_model, node, run_oracle
from qdq_graphs import (
    CPU,
    INSTRUCTION_SETS,
    INTEGER_PRECISIONS,
    Levels,
    Qdq,
    assert_all_integer,
    load,
    require_cpu,
)
from tenon_ctypes import TenonError


def convolution(graph, dtype=np.uint8):
    return graph.add("Conv", graph.input(1, 4, 6, 6, dtype=dtype), graph.weights(8, 4, 3, 3))


def reasons_of(trace):
    return [step["returns_to_float"] for step in trace["steps"] if step["returns_to_float"]]


@pytest.fixture
def saved(library, tmp_path):
    require_cpu(library)

    def save(graph, *outputs):
        onnx.save(graph.model(*outputs), tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return save


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("command", [["explain"], ["bench", "--repeats", 1]])
def test_the_share_counts_each_product_once(tenon, saved, command, dtype):
    graph = Qdq()
    exact = graph.add("MatMul", graph.input(10, 64, dtype=dtype), graph.weights(64, 30, axis=1))
    real = graph.add("MatMul", graph.add("LogSoftmax", exact), graph.bias((30, 192)))
    path = saved(graph, real)
    int8 = tenon.json(*command, path)["int8"]
    assert int8["multiply_adds"] == 10 * 64 * 30 + 10 * 30 * 192
    assert int8["share"] == 0.25
    ((kernel, share),) = [(each["name"], each["share"]) for each in int8["kernels"]]
    assert kernel.startswith("gemm_i8") and kernel.endswith(tuple(INSTRUCTION_SETS))
    assert share == 0.25
    (float_return,) = int8["float_returns"]
    assert float_return["reason"] == "LogSoftmax reads the result of MatMul as floats"
    text = tenon(*command, path).stdout
    assert "In int8: 25.0% of" in text and f"25.0% {kernel}" in text
    assert f'("{exact}"): {float_return["reason"]}' in text


def test_a_float_model_has_no_word_of_int8(tenon, saved):
    graph = Qdq()
    path = saved(graph, graph.add("MatMul", graph.feed(np.ones((2, 3), "f")), graph.bias((3, 4))))
    assert "int8" not in tenon("explain", path).stdout
    assert tenon.json("explain", path)["int8"]["share"] == 0


def declined(graph):
    return [graph.quantize(graph.add("Softmax", graph.input(3, 1)), 1 / 64)]


def also_an_output(graph):
    y = convolution(graph)
    return [y, graph.quantize(y, 1)]


def mixed_operands(graph):
    return [graph.quantize(graph.add("Add", graph.input(4), graph.feed(np.ones(4, "f"))), 1)]


def scales_by_channel(graph):
    scale, zero = graph.constant(np.float32([1, 2])), graph.constant(np.uint8([0, 9]))
    x = Levels(graph.feed(graph.draw(np.uint8, 3, 2)), scale, zero)
    return [graph.quantize(graph.add("Abs", x), 2)]


def left_in_float(graph):
    return [graph.add("Abs", graph.input(4))]


def overflowing(graph):
    x, w = (graph.input(*shape, dtype=np.uint8, zero=0) for shape in [(1, 33100), (33100, 1)])
    graph.feeds[x.name][:] = graph.feeds[w.name][:] = 255
    return [graph.quantize(graph.add("MatMul", x, w), 2.0**17, np.uint8, 0)]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (declined, "declined a quantized node: there is no Softmax kernel for int8"),
        (also_an_output, "the result of Conv has several readers"),
        (lambda graph: [convolution(graph)], "it is an output of the model"),
        (mixed_operands, "an operand of Add is not quantized"),
        (scales_by_channel, "an operand of Abs has several scales but is no weight"),
        (left_in_float, "the result of Abs is used as floats"),
        (overflowing, "so long a sum could overflow int32"),
    ],
)
def test_each_return_to_float_has_its_reason(library, make, reason):
    graph = Qdq()
    reasons = reasons_of(graph.check(library, "auto", *make(graph)))
    assert reasons and all(reason in each for each in reasons)


def test_disabling_the_pass_is_the_reason_given(library):
    graph = Qdq()
    y = graph.quantize(convolution(graph), 1)
    trace = graph.check(library, "auto", y, disable="fold_quantization")
    assert trace["int8"]["share"] == 0
    assert [reason[:29] for reason in reasons_of(trace)] == ["fold_quantization is disabled"]


def test_a_backend_without_int8_gets_floats_and_says_so(library):
    graph = Qdq()
    model = graph.model(graph.quantize(graph.add("HardSwish", graph.input(9, scale=3)), 3))
    session = library.load(model.SerializeToString(), backend="reference", strict=True).session()
    steps = session.trace(graph.feeds)["steps"]
    assert_same(session.outputs(), run_oracle(model, graph.feeds))
    assert [step["ops"] for step in steps] == [["Dequantize"], ["HardSwish"], ["Quantize"]]
    assert steps[1]["declined"][0]["reason"].endswith("it runs in float32")


def test_weights_that_alone_are_quantized_are_expanded_once_with_a_warning(library):
    graph = Qdq()
    y = graph.add("MatMul", graph.feed(np.ones((3, 40), "f")), graph.weights(40, 50, axis=1))
    trace = graph.check(library, "auto", y)
    assert [step["ops"] for step in trace["steps"]] == [["MatMul"]]
    assert "expanded to floats" in trace["warnings"][0]


def test_a_pruned_channel_keeps_its_layer_in_integers(library):
    graph = Qdq()
    scales, zeros = graph.constant(np.float32([0.25, 0, 0.5])), graph.constant(np.zeros(3, "b"))
    weights = Levels(graph.constant(graph.draw(np.int8, 3, 4, 1, 1)), scales, zeros, 0)
    y = graph.add("Conv", graph.input(1, 4, 5, 5), weights, graph.bias(3))
    assert_all_integer(graph.check(library, "auto", graph.quantize(y, 4)))


def test_an_embedding_table_is_gathered_before_it_is_dequantized(library):
    graph = Qdq()
    table = Levels(graph.constant(graph.draw(np.int8, 900, 8)), *graph.parameters(0.5, np.int8))
    trace = graph.check(library, "auto", graph.add("Gather", table, graph.feed(i64(5, 899))))
    assert [(step["ops"], step["shape"]) for step in trace["steps"]] == [
        (["Gather"], [2, 8]),
        (["Dequantize"], [2, 8]),
    ]


def test_a_saved_model_stays_in_integers_and_finds_its_packings(library, tmp_path):
    graph = Qdq()
    model = load(library, graph.model(graph.quantize(convolution(graph, np.int8), 1)), "auto")
    model.save(tmp_path / "saved.tenon", [])
    session = library.load(tmp_path / "saved.tenon").session()
    trace = session.trace(graph.feeds)
    assert_all_integer(trace)
    assert trace["cache"]["hits"] > 0 and trace["cache"]["misses"] == 0
    assert_same(session.outputs(), model.session().run(graph.feeds))


@pytest.mark.parametrize("scales", [(), (512,)])
def test_damage_to_a_weight_that_is_both_packed_and_gathered_is_found(library, tmp_path, scales):
    graph = Qdq()
    stored = graph.draw(np.int8, 512, 256)
    parameters = [graph.constant(np.full(scales, x)) for x in (np.float32(0.25), np.int8(0))]
    table = Levels(graph.constant(stored), *parameters, 0)
    rows = graph.quantize(graph.add("Gather", table, graph.feed(i64(1, 2))), 0.25)
    path = tmp_path / "tied.tenon"
    load(library, graph.model(graph.add("Gemm", rows, table, transB=1)), "auto").save(path, [])
    path.write_bytes(path.read_bytes().replace(stored[1].tobytes(), bytes(256), 1))
    with pytest.raises(TenonError, match="damaged"):
        library.load(path).session().run(graph.feeds)


def test_a_scale_that_is_folded_into_int8_weights_loses_no_name(library):
    nodes = [node("DequantizeLinear", "q s", "w", name="dq"), node("Conv", "x w", "c")]
    nodes.append(node("Mul", "c m", name="mul"))
    constants = {"q": np.ones((4, 2, 9, 9), np.int8), "s": np.float32(0.5)}
    constants["m"] = np.arange(1, 5, dtype=np.float32).reshape(1, 4, 1, 1)
    feeds = {"x": np.ones((1, 2, 9, 9), np.float32)}
    model = make_model(nodes, feeds, "y", constants).SerializeToString()
    steps = library.load(model).session().trace(feeds)["steps"]
    assert sorted(name for step in steps for name in step["replaces"]) == ["dq", "mul"]


def test_diff_allows_rounding_to_spread_through_a_deep_model(tenon, saved):
    graph = Qdq()
    x = graph.input(512, 96, scale=0.008, dtype=np.uint8, zero=128)
    for _ in range(32):
        # The backends break some of the many ties differently, and each layer amplifies that.
        weights = Levels(
            graph.constant(graph.draw(np.int8, 96, 96)), *graph.parameters(0.005, np.int8, 0)
        )
        real = graph.add(
            "Add", graph.add("MatMul", x, weights), graph.constant(np.full(96, 0.08, "f"))
        )
        x = graph.quantize(
            graph.add("Tanh", graph.quantize(real, 0.04, np.uint8, 128)), 0.008, np.uint8, 128
        )
    path = saved(graph, x)
    report = tenon.json("diff", path)
    assert max(layer["relative_error"] for layer in report["layers"]) > report["tolerance"]
    assert tenon.json("diff", path, "--tolerance", 0.001, status=1)["first_mismatch"]


@pytest.mark.large
@pytest.mark.parametrize("name", ["resnet50-int8", "mobilenetv2-int8"])
def test_a_classifier_has_no_float_step_inside_and_the_same_bits_everywhere(library, name):
    require_cpu(library)
    model = catalog.resolve(name)
    inputs = catalog.load_inputs(model.path.parent)
    outputs = []
    variants = [{f"{CPU}.isa": isa} for isa in INSTRUCTION_SETS]
    for options in [*variants, {f"{CPU}.winograd": "off"}, {"threads": "1"}]:
        try:
            session = library.load(model.path, backend=CPU, strict=True, options=options).session()
        except TenonError as error:
            assert "which this CPU lacks" in str(error)
            continue
        first, *inner, last = session.trace(inputs)["steps"]
        assert (first["ops"], last["ops"]) == (["Quantize"], ["Dequantize"])
        assert {step["precision"] for step in inner} <= INTEGER_PRECISIONS
        outputs.append(session.outputs()[0].tobytes())
    assert len(outputs) >= 3 and len(set(outputs)) == 1
