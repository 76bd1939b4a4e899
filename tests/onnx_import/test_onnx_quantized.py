"""Quantized models as ONNX Runtime's quantizer writes them."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from onnx_graphs import (
    BACKENDS,
    assert_same,
    check_operator,
    declare,
    floats,
    integers,
    make_model,
    node,
    run,
    run_oracle,
)
from qdq_graphs import load

FEEDS = {"x": floats(2, 3, 8, 8)}


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.remaining = [FEEDS]

    def get_next(self):
        return self.remaining.pop() if self.remaining else None


@pytest.fixture
def float_model(tmp_path):
    nodes = [
        node("Conv", "x w b", "conv", pads=[1] * 4),
        node("Relu", "conv", "relu"),
        node("LeakyRelu", "conv", "leaky", alpha=0.1),
        node("Sigmoid", "conv", "gate"),
        node("Mul", "leaky gate", "gated"),
        node("Add", "relu gated", "sum"),
        node("AveragePool", "sum", "average", kernel_shape=[2, 2], strides=[2, 2]),
        node("MaxPool", "sum", "peak", kernel_shape=[2, 2], strides=[2, 2]),
        node("Concat", "average peak", "joined", axis=1),
        node("GlobalAveragePool", "joined", "pooled"),
        node("Flatten", "pooled", "flat"),
        node("Gemm", "flat dense bias", "hidden", transB=1),
        node("MatMul", "hidden last", "logits"),
        node("Softmax", "logits"),
    ]
    constants = {"w": floats(8, 3, 3, 3) / 4, "b": floats(8), "dense": floats(6, 16) / 4}
    constants |= {"bias": floats(6), "last": floats(6, 5) / 4}
    model = make_model(nodes, FEEDS, "", constants)
    model.graph.output.extend([declare("y", floats(2, 5)), declare("joined", floats(2, 16, 4, 4))])
    onnx.save(model, tmp_path / "float.onnx")
    return tmp_path / "float.onnx"


def assert_close_to_onnx_runtime(library, path, operators):
    """A tie that rounds the other way moves a few elements by one level of 255."""
    model = onnx.load(path)
    assert operators <= {item.op_type for item in model.graph.node}
    for backend in BACKENDS:
        for result, expected in zip(
            run(library, model, FEEDS, backend), run_oracle(model, FEEDS), strict=True
        ):
            assert result.shape == expected.shape
            assert np.linalg.norm(result - expected) <= 0.01 * np.linalg.norm(expected)


@pytest.mark.parametrize("activations", [QuantType.QUInt8, QuantType.QInt8])
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("form", [QuantFormat.QOperator, QuantFormat.QDQ])
def test_statically_quantized_models_agree(library, float_model, form, per_channel, activations):
    path = float_model.with_name("quantized.onnx")
    # Seven-bit weights keep ONNX Runtime's own 16-bit sums from saturating where there is no VNNI.
    quantization.quantize_static(
        *(float_model, path, Samples(), form),
        per_channel=per_channel,
        reduce_range=True,
        activation_type=activations,
    )
    kinds = ("Conv", "LeakyRelu", "Sigmoid", "Mul", "Add", "AveragePool", "Concat", "Softmax")
    operators = {f"QLinear{kind}" for kind in (*kinds, "GlobalAveragePool", "MatMul")} | {"QGemm"}
    is_qdq = form == QuantFormat.QDQ
    assert_close_to_onnx_runtime(library, path, {"QuantizeLinear"} if is_qdq else operators)

    trace = load(library, onnx.load(path), "auto").session().trace(FEEDS)
    assert trace["int8"]["share"] == 1
    in_float = {op for step in trace["steps"] if step["precision"] == "fp32" for op in step["ops"]}
    assert in_float - {"Transpose"} == {"Quantize", "Softmax", "Dequantize"}


def test_dynamically_quantized_models_agree(library, float_model):
    path = float_model.with_name("quantized.onnx")
    quantization.quantize_dynamic(float_model, path, weight_type=QuantType.QUInt8)
    operators = {"DynamicQuantizeLinear", "ConvInteger", "MatMulInteger"}
    assert_close_to_onnx_runtime(library, path, operators)

    trace = load(library, onnx.load(path), "auto").session().trace(FEEDS)
    assert trace["int8"]["share"] == 1
    products = [step["ops"][:3] for step in trace["steps"] if step["flops"]]
    assert products == [["IntegerConv", "Cast", "Mul"]] + 2 * [["IntegerMatMul", "Cast", "Mul"]]


def test_fused_integer_products_agree(library):
    weights = integers(np.uint8, 16, 5)
    scales, zeros = np.abs(floats(5)) / 100, integers(np.uint8, 5)
    operands = [floats(2, 3, 16), weights, scales, zeros, floats(5)]
    check_operator(library, "com.microsoft.DynamicQuantizeMatMul", operands, atol=1e-4)
    operands = [integers(np.uint8, 3, 16), weights, np.float32(0.1), scales, np.uint8(9), zeros]
    check_operator(library, "com.microsoft.MatMulIntegerToFloat", operands, atol=1e-4)


def test_quantized_transformer_layers_agree(library):
    mask = np.array([[1, 1, 0], [1, 1, 1]], np.int32)
    scale, zero = np.float32(0.01), np.uint8(120)
    operands = [integers(np.uint8, 2, 3, 8), integers(np.uint8, 8, 24), floats(24), scale, scale]
    operands += [mask, zero, zero]
    check_operator(library, "com.microsoft.QAttention", operands, num_heads=2, atol=1e-3)
    tables = [integers(np.uint8, *shape) for shape in [(4, 8), (5, 8), (2, 8), (8,), (8,)]]
    scales = [np.float32(step / 100) for step in range(1, 6)]
    operands = [mask * 3, mask, *tables, mask, *scales, *np.arange(120, 125, dtype=np.uint8)]
    op = "com.microsoft.QEmbedLayerNormalization"
    check_operator(library, op, operands, "y lengths", atol=1e-3)


@pytest.mark.parametrize("per_channel", [False, True])
def test_a_quantized_lstm_is_the_lstm_of_its_dequantized_weights(library, per_channel):
    x = floats(5, 2, 3)
    shape = (2, 16) if per_channel else (2,)
    scale, zero = np.abs(floats(*shape)) / 200, np.full(shape, 120, np.uint8)
    levels = {"w": integers(np.uint8, 2, 3, 16), "r": integers(np.uint8, 2, 4, 16)}
    weights = {
        name: ((q.astype(np.float32) - zero.reshape(2, 1, -1)) * scale.reshape(2, 1, -1)).mT
        for name, q in levels.items()
    }
    settings = {"hidden_size": 4, "direction": "bidirectional"}
    plain = make_model([node("LSTM", "x w r", **settings)], {"x": x}, "y", weights)
    lstm = node("com.microsoft.DynamicQuantizeLSTM", "x w r - - - - - s z s z", **settings)
    model = make_model([lstm], {"x": x}, "y", {**levels, "s": scale, "z": zero})
    results = run(library, model, [x])
    assert_same(results, run_oracle(plain, {"x": x}))
    # ONNX Runtime also rounds the activations to 8 bits.
    assert_same(results, run_oracle(model, {"x": x}), atol=0.05)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_block_quantized_weights_agree(library, bits, has_zero_points):
    zeros = integers(np.uint8, 5, (3 * bits + 7) // 8) if has_zero_points else None
    operands = [floats(2, 40), integers(np.uint8, 5, 3, 2 * bits), floats(5, 3) / 100, zeros]
    sizes = {"K": 40, "N": 5, "bits": bits, "block_size": 16}
    check_operator(library, "com.microsoft.MatMulNBits", operands, atol=1e-4, **sizes)


def test_quantized_where_takes_each_side_by_its_own_scale(library):
    a, b = np.array([10, 20], np.uint8), np.array([30, 40], np.uint8)
    feeds = {"c": np.array([True, False]), "a": a, "b": b}
    constants = {"one": np.float32(1), "two": np.float32(2), "zero": np.uint8(0)}
    where = node("com.microsoft.QLinearWhere", "c a one zero b two zero one zero")
    model = make_model([where], feeds, "y", constants)
    assert_same(run(library, model, feeds), [np.array([10, 80], np.uint8)])
