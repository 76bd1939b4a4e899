"""Float16 models run on the CPU plugin, which computes them in float32."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

HALF = TensorProto.FLOAT16


def make_model(nodes, inputs, outputs, constants):
    graph = helper.make_graph(
        nodes,
        "halves",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ],
        [helper.make_tensor_value_info(name, dtype, None) for name, dtype in outputs.items()],
        [numpy_helper.from_array(x, name) for name, x in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


@pytest.fixture
def run(library):
    def run_strictly(nodes, inputs, outputs, constants):
        model = make_model(nodes, inputs, outputs, constants)
        session = library.load(model, backend="cpu", strict=True).session()
        steps = session.trace(inputs)["steps"]
        return session.outputs(), [step["kernel"] for step in steps]

    return run_strictly


def test_a_float16_layer_is_converted_only_at_its_edges(run):
    random = np.random.default_rng(1)
    table = random.normal(size=(50, 24)).astype(np.float16)
    weights = random.normal(size=(24, 40)).astype(np.float16)
    tokens = np.array([3, 49, 0, 7])
    nodes = [
        helper.make_node("Gather", ["table", "tokens"], ["embedded"]),
        helper.make_node("MatMul", ["embedded", "weights"], ["product"]),
        helper.make_node("Relu", ["product"], ["positive"]),
        helper.make_node("Concat", ["positive", "embedded"], ["y"], axis=1),
    ]
    (y,), kernels = run(
        nodes, {"tokens": tokens}, {"y": HALF}, {"table": table, "weights": weights}
    )
    embedded = table[tokens].astype(np.float64)
    expected = np.hstack([np.maximum(embedded @ weights, 0), embedded])
    assert y.dtype == np.float16
    np.testing.assert_allclose(y, expected, rtol=2**-10, atol=1e-5)
    assert kernels[0].startswith("gather_f16")
    assert sum(kernel.startswith("cast") for kernel in kernels) == 2


def test_casts_and_step_functions_see_rounded_values(run):
    x = np.array([2048, 2050, 1], np.float16)
    counts = np.array([2049, 2051, 3], np.int32)
    nodes = [
        helper.make_node("Add", ["x", "step"], ["sum"]),
        helper.make_node("Equal", ["sum", "x"], ["unchanged"]),
        helper.make_node("Cast", ["counts"], ["rounded"], to=HALF),
        helper.make_node("Sub", ["rounded", "x"], ["difference"]),
    ]
    (unchanged, difference), _ = run(
        nodes,
        {"x": x, "counts": counts},
        {"unchanged": TensorProto.BOOL, "difference": HALF},
        {"step": np.array(0.5, np.float16)},
    )
    assert unchanged.tolist() == [True, True, False]
    assert difference.tolist() == [0, 2, 2]
