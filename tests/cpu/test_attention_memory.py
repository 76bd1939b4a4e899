"""Attention from an ONNX file is one step, whose memory does not grow with the tokens' square."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

HEADS = 2
DEPTH = 8
WIDTH = HEADS * DEPTH
WEIGHTS = {
    name: np.random.default_rng(seed).normal(size=(WIDTH, WIDTH)).astype(np.float32) / 4
    for seed, name in enumerate("qkv")
}


def make_model(selects):
    """The mask is added to the scores, or else chooses between them and a constant."""
    nodes = []
    for name, order in (("q", [0, 2, 1, 3]), ("k", [0, 2, 3, 1]), ("v", [0, 2, 1, 3])):
        nodes += [
            helper.make_node("MatMul", ["x", name], [f"{name}_flat"]),
            helper.make_node("Reshape", [f"{name}_flat", "split"], [f"{name}_split"]),
            helper.make_node("Transpose", [f"{name}_split"], [f"{name}_heads"], perm=order),
        ]
    nodes += [
        helper.make_node("MatMul", ["q_heads", "k_heads"], ["scores"]),
        helper.make_node("Div", ["scores", "root"], ["scaled"]),
        helper.make_node("Where", ["mask", "scaled", "fill"], ["masked"])
        if selects
        else helper.make_node("Add", ["scaled", "mask"], ["masked"]),
        helper.make_node("Softmax", ["masked"], ["weights"], axis=-1),
        helper.make_node("MatMul", ["weights", "v_heads"], ["heads"]),
        helper.make_node("Transpose", ["heads"], ["y"], perm=[0, 2, 1, 3]),
    ]
    constants = WEIGHTS | {
        "split": np.array([0, 0, HEADS, DEPTH]),
        "root": np.array(np.sqrt(DEPTH), np.float32),
        "fill": np.array(-1e4, np.float32),
    }
    mask_type = TensorProto.BOOL if selects else TensorProto.FLOAT
    graph = helper.make_graph(
        nodes,
        "attention",
        [
            helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", "tokens", WIDTH]),
            helper.make_tensor_value_info("mask", mask_type, ["batch", 1, 1, "tokens"]),
        ],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(x, name) for name, x in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def expected_rows(x, mask, rows):
    q, k, v = (
        (x[0].astype(np.float64) @ WEIGHTS[name]).reshape(-1, HEADS, DEPTH) for name in "qkv"
    )
    weights = np.exp(np.einsum("lhd,shd->lhs", q[rows], k) / np.sqrt(DEPTH) + mask.ravel())
    return np.einsum("lhs,shd->lhd", weights / weights.sum(-1, keepdims=True), v)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("selects", [False, True])
def test_memory_is_linear_in_the_tokens(library, threads, selects):
    model = library.load(make_model(selects), backend="cpu", strict=True, threads=threads)
    arena_bytes = {}
    for tokens in (512, 5120):
        x = np.random.default_rng(tokens).normal(size=(1, tokens, WIDTH)).astype(np.float32)
        mask = np.zeros((1, 1, 1, tokens), np.float32)
        mask[..., -100:] = np.finfo(np.float32).min
        session = model.session()
        trace = session.trace({"x": x, "mask": mask == 0 if selects else mask})
        kernels = [step["kernel"] for step in trace["steps"]]
        assert [name for name in kernels if not name.startswith("gemm")] == kernels[-1:]
        assert kernels[-1].startswith("attention_tiled_f32")
        rows = slice(None, None, 97)
        (y,) = session.outputs()
        np.testing.assert_allclose(y[0, rows], expected_rows(x, mask, rows), atol=1e-5)
        arena_bytes[tokens] = trace["arena_bytes"]
    assert 0 < arena_bytes[5120] <= 10 * arena_bytes[512]
    # One head's scores would take this much.
    assert arena_bytes[512] < 512 * 512 * 4
