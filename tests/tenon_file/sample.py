"""The model in format1.tenon, which every release must open. Never write that file again."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

from onnx_import.onnx_graphs import BOOL, FLOAT, INT64, f32, i64, make_graph, node

FORMAT_1 = Path(__file__).parent / "format1.tenon"
# What its packed weights were made for.
SIZES = [("x", (3, 16)), ("y", (1, 16)), ("image", (1, 2, 7, 9))]


def ramp(*shape, period):
    """Numbers from -1 to 1 that no random generator's version can change."""
    steps = np.arange(np.prod(shape)) * 7 % period
    return (steps / (period - 1) * 2 - 1).astype(np.float32).reshape(shape)


def make_feeds(rows=3, height=7, width=9, flag=True, keep=2, zoom=1.5):
    return {
        "x": ramp(rows, 16, period=23),
        "y": ramp(1, 16, period=5),
        "image": ramp(1, 2, height, width, period=19),
        "flag": np.array(flag),
        "keep": i64(keep),
        "zoom": f32(1, 1, zoom, zoom),
    }


def control_flow():
    """A Loop over the rows of x, with an If inside that reads values from two levels up."""
    typed = helper.make_tensor_value_info
    branch = node(
        "If",
        "flag",
        "step",
        then_branch=make_graph([node("Add", "total x", "more")], outputs="more"),
        else_branch=make_graph([node("Mul", "total y", "scaled")], outputs="scaled"),
    )
    body = make_graph(
        [branch, node("Identity", "go", "goes"), node("Mul", "i i", "square")],
        [typed("i", INT64, []), typed("go", BOOL, []), typed("total", FLOAT, [None, 16])],
        "goes step square",
    )
    return [node("Loop", "rows - x", "looped squares", body=body)]


def size_arithmetic():
    return [
        node("Shape", "image", "extents"),
        node("Gather", "extents two", "height"),
        node("Gather", "extents three", "width"),
        node("Shape", "x", "x_extents"),
        node("Gather", "x_extents zero", "rows"),
        node("Min", "height width rows", "least"),
        node("Max", "height width", "most"),
        node("Less", "height width", "is_wide"),
        node("Equal", "rows three", "has_three"),
        node("Cast", "has_three", "bonus", to=INT64),
        node("Mul", "height width", "area"),
        node("Where", "is_wide least most", "chosen"),
        node("Add", "area chosen", "partial"),
        node("Add", "partial bonus", "measure"),
    ]


def make_sample():
    nodes = [
        *size_arithmetic(),
        *control_flow(),
        node("Add", "x y", "sum"),
        node("Shape", "sum", "sum_extents"),
        node("MatMul", "sum dense", "product"),
        node("QuantizeLinear", "product scale offset", "quantized"),
        node("DequantizeLinear", "quantized scale offset", "rounded"),
        node("DequantizeLinear", "narrow scales", "widened", axis=1),
        node("MatMul", "rounded widened", "scores"),
        # Computed parameters end a stage, which leaves the first one free to be compiled ahead.
        node("Abs", "keep", "count"),
        node("Abs", "zoom", "factors"),
        node("TopK", "scores count", "best places"),
        node("Conv", "image filters", "features", strides=[2, 2]),
        node("BatchNormalization", "features gain shift shift gain", "normalized"),
        node("Flatten", "normalized", "flat", axis=2),
        node("Resize", "image - factors", "zoomed", mode="linear"),
        node("Cast", "x", "half", to=TensorProto.FLOAT16),
        node("Mul", "half halves", "halved"),
        node("Cast", "x", "double", to=TensorProto.DOUBLE),
        node("Greater", "double threshold", "above"),
        node("And", "above mask", "marked"),
    ]
    constants = {
        **{name: np.int64(x) for name, x in [("zero", 0), ("two", 2), ("three", 3)]},
        "dense": ramp(16, 20, period=29),
        "scale": np.float32(0.11),
        "offset": np.uint8(120),
        "narrow": (ramp(20, 4, period=31) * 127).astype(np.int8),
        "scales": f32(0.01, 0.02, 0.03, 0.04),
        "filters": ramp(3, 2, 3, 3, period=17),
        "gain": f32(0.5, 1, 2),
        "shift": f32(0.1, -0.2, 0.3),
        "halves": np.full(16, 0.5, np.float16),
        "threshold": np.float64(-0.3),
        "mask": np.arange(16) % 3 != 0,
    }
    typed = helper.make_tensor_value_info
    inputs = [
        typed("x", FLOAT, ["rows", 16]),
        typed("y", FLOAT, ["others", 16]),
        typed("image", FLOAT, [1, 2, "height", "width"]),
        typed("flag", BOOL, []),
        typed("keep", INT64, [1]),
        typed("zoom", FLOAT, [4]),
    ]
    outputs = "measure looped squares sum_extents quantized best places flat zoomed halved marked"
    graph = make_graph(nodes, inputs, outputs, constants)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])
