"""Two small, different models, of which the second takes the output of the first."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

IMAGE, FEATURES, SCORES = (1, 4, 8, 8), (1, 8, 8, 8), (1, 8, 8, 5)


def serialize(nodes, shapes, **weight_shapes):
    random = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array(random.standard_normal(shape, np.float32), name)
        for name, shape in weight_shapes.items()
    ]
    x, y = map(helper.make_tensor_value_info, "xy", [TensorProto.FLOAT] * 2, shapes)
    graph = helper.make_graph(nodes, "test", [x], [y], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()


BACKBONE = serialize(
    [helper.make_node("Conv", "xw", "c", pads=[1] * 4), helper.make_node("Relu", "c", "y")],
    [IMAGE, FEATURES],
    w=(8, 4, 3, 3),
)
HEAD = serialize(
    [helper.make_node("MatMul", "xw", "p"), helper.make_node("Add", "pb", "y")],
    [FEATURES, SCORES],
    w=(8, 5),
    b=(5,),
)


def save_both(folder):
    paths = folder / "backbone.onnx", folder / "head.onnx"
    for path, model in zip(paths, (BACKBONE, HEAD), strict=True):
        path.write_bytes(model)
    return paths


def sample(shape, seed):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def expected(x, *models):
    """From ONNX Runtime, for the models one after another."""
    for model in models:
        (x,) = onnxruntime.InferenceSession(model).run(None, {"x": x})
    return x


def assert_right(actual, x, *models):
    wanted = expected(x, *models)
    assert actual.shape == wanted.shape
    assert np.linalg.norm(actual - wanted) <= 1e-5 * np.linalg.norm(wanted)


def trace_on(gpu, session, x):
    report = session.trace([x])
    assert {step["backend"] for step in report["steps"]} == {gpu.name}
    return report
