"""The ONNX that a vendor's compiler is given, as ONNX's checker and ONNX Runtime judge it."""

import numpy as np
import onnx
import onnxruntime
import pytest

from onnx_graphs import assert_same, floats, i64, make_model, node, run_oracle
from openvino_bench import OpenVinoBench, build_stand_in
from qdq_graphs import Levels, Qdq
from qnn_bench import mobilenet, quantize

CONVERSIONS = {"QuantizeLinear", "DequantizeLinear"}


@pytest.fixture(scope="module")
def written(tenon, build_dir, tmp_path_factory):
    """Returns the model that the writer makes of one, having checked that they agree."""
    folder = tmp_path_factory.mktemp("writer")
    bench = OpenVinoBench(tenon, folder, build_stand_in(build_dir, folder))

    def write(model, x, atol=1e-5):
        bench("explain", bench.save(model), "--backend=npu", "--strict", "--no-cache")
        result = onnx.load(folder / "written.onnx")
        onnx.checker.check_model(result, full_check=True)
        outputs = run_oracle(result, {result.graph.input[0].name: x})
        assert_same(outputs, run_oracle(model, {model.graph.input[0].name: x}), atol=atol)
        return result

    return write


def operators_of(model):
    return [each.op_type for each in model.graph.node]


def assert_in_qdq_groups(model):
    """Every operator reads from conversions of its own, and is read by one QuantizeLinear."""
    graph = model.graph
    writers = {each.output[0]: each.op_type for each in graph.node}
    for each in graph.node:
        readers = [other.op_type for other in graph.node if each.output[0] in other.input]
        if each.op_type == "DequantizeLinear":
            assert len(readers) <= 1
        elif each.op_type != "QuantizeLinear":
            assert {writers[name] for name in each.input if name in writers} == {"DequantizeLinear"}
            assert readers == ["QuantizeLinear"], each.op_type


def fused_by_onnx_runtime(model, folder):
    """Qualcomm's provider finds its groups with the same matchers."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "fused.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return operators_of(onnx.load(folder / "fused.onnx"))


def test_a_quantized_network_is_in_groups_that_fuse_into_integer_kernels(written, tmp_path):
    onnx.save(mobilenet(), tmp_path / "float.onnx")
    given = onnx.load(quantize(tmp_path / "float.onnx", tmp_path / "int8.onnx"))
    model = written(given, floats(1, 3, 16, 16))
    assert_in_qdq_groups(model)
    fused = fused_by_onnx_runtime(model, tmp_path)
    assert (fused.count("QLinearConv"), fused.count("QGemm")) == (4, 1)
    assert not {"Conv", "Gemm", "MatMul", "Add", "GlobalAveragePool"} & set(fused)


def test_a_linear_layer_of_any_rank_is_one_gemm_with_an_integer_bias(written, tmp_path):
    qdq = Qdq()
    x = qdq.input(2, 5, 16, dtype=np.uint8)
    levels = qdq.constant(qdq.draw(np.int8, 16, 8) // 4)
    weights = Levels(levels, *qdq.parameters(1 / 256, np.int8, zero=0))
    sums = qdq.add("Add", qdq.add("MatMul", x, weights), qdq.bias(8))
    y = qdq.quantize(qdq.add("Relu", sums), 1 / 16, np.uint8, zero=100)
    model = written(qdq.model(y), qdq.feeds[x.name])
    assert_in_qdq_groups(model)
    assert fused_by_onnx_runtime(model, tmp_path).count("QGemm") == 1


def test_selections_take_the_scale_of_their_neighbours(written):
    qdq = Qdq()
    x = qdq.input(1, 4, 6, 6, scale=1 / 8, dtype=np.uint8, zero=100)
    pooled = qdq.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    padded = qdq.add("Pad", pooled, qdq.constant(i64(0, 0, 1, 0, 0, 0, 0, 2)))
    y = qdq.quantize(qdq.add("Sigmoid", padded), 1 / 256, np.uint8, zero=0)
    model = written(qdq.model(y), qdq.feeds[x.name], atol=1)
    assert_in_qdq_groups(model)
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
    scales = [constants[each.input[1]] for each in model.graph.node if each.op_type in CONVERSIONS]
    assert scales == [1 / 8] * 5 + [1 / 256]


def test_a_tensor_that_is_read_with_two_scales_becomes_two_tensors(written):
    qdq = Qdq()
    x = qdq.input(3, 7, scale=1 / 8, dtype=np.uint8, zero=100)
    other = Levels(x.name, *qdq.parameters(1 / 32, np.uint8, zero=7))
    model = written(qdq.model(qdq.quantize(qdq.add("Sub", x, other), 1 / 4)), qdq.feeds[x.name])
    constants = {each.name: each.raw_data for each in model.graph.initializer}
    meanings = {
        (each.input[0], constants[each.input[1]], constants[each.input[2]])
        for each in model.graph.node
        if each.op_type == "DequantizeLinear"
    }
    assert len(meanings) == len({name for name, _, _ in meanings}) == 2


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("MaxPool", {}),
        ("AveragePool", {"count_include_pad": 0}),
        ("AveragePool", {"count_include_pad": 1}),
    ],
)
def test_ceil_mode_becomes_padding(written, op, attributes):
    x = floats(1, 2, 6, 8)
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1}
    model = written(make_model([node(op, "x", **window, **attributes)], {"x": x}, opset=19), x)
    assert b"ceil_mode" not in model.SerializeToString()


def test_a_transformer_block_is_written_whole_and_without_the_models_names(written):
    x = floats(1, 6, 8)
    nodes = [
        node("LayerNormalization", "x gain", "secret"),
        node("MatMul", "secret w", "q"),
        node("Transpose", "secret", "k", perm=[0, 2, 1]),
        node("MatMul", "q k", "scores"),
        node("Softmax", "scores", "weights"),
        node("MatMul", "weights x", "mixed"),
        node("Gelu", "mixed", "active"),
        node("Slice", "active start end axis step", "reversed"),
        node("Gather", "reversed last", axis=1),
    ]
    constants = {"gain": floats(8), "w": floats(8, 8), "last": np.int64(-1)}
    constants |= {"start": i64(-1), "end": i64(-99), "axis": i64(1), "step": i64(-1)}
    model = written(make_model(nodes, {"x": x}, "y", constants, opset=20), x)
    assert {"LayerNormalization", "Softmax", "Gelu", "Gather"} <= set(operators_of(model))
    assert b"secret" not in model.SerializeToString()
