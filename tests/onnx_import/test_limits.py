"""The limits of docs/limits.md. Those of nesting and of pictures are tested with their files."""

import numpy as np
import pytest
from onnx import helper

from onnx_graphs import BACKENDS, assert_same, floats, i64, make_graph, make_model, node, run
from tenon_ctypes import Status, TenonError

X = floats(4)


def calls(depth, fan):
    """Each function calls the next `fan` times in a row, and the last negates."""
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    functions = []
    for level in range(depth):
        op = f"own.f{level + 1}" if level + 1 < depth else "Neg"
        body = [node(op, f"v{i}", f"v{i + 1}") for i in range(fan)]
        functions.append(
            helper.make_function("own", f"f{level}", ["v0"], [f"v{fan}"], body, opsets)
        )
    return make_model([node("own.f0", "x")], {"x": X}, functions=functions)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_tensor_may_have_16_axes_and_no_more(library, backend):
    def reshape(rank):
        constants = {"shape": i64(*[1] * (rank - 2), 2, 2)}
        nodes = [node("Reshape", "x shape", "z"), node("Transpose", "z")]
        return run(library, make_model(nodes, {"x": X}, "y", constants), {"x": X}, backend)

    assert_same(reshape(16), [X.reshape(*[1] * 14, 2, 2).T])
    with pytest.raises(TenonError, match=r"17.*16"):
        reshape(17)


def test_functions_may_nest_deeply_but_not_endlessly(library):
    assert_same(run(library, calls(90, 1), {"x": X}), [-X])
    with pytest.raises(TenonError, match="100"):
        run(library, calls(120, 1), {"x": X})


def test_functions_that_would_expand_to_too_many_nodes_are_refused(library):
    with pytest.raises(TenonError, match="over 2000000 nodes"):
        run(library, calls(70, 2), {"x": X})


def test_a_loop_is_unrolled_up_to_a_limit(library):
    def negations(trips):
        body = [node("SequenceAt", "v zero", "a"), node("SequenceConstruct", "b", "w")]
        body += [node("Neg", "a", "b"), node("Identity", "c", "d")]
        nodes = [node("SequenceConstruct", "x", "s"), node("SequenceAt", "t zero")]
        nodes += [node("Loop", "trips - s", "t", body=make_graph(body, "icv", "d w"))]
        constants = {"trips": np.int64(trips), "zero": np.int64(0)}
        return run(library, make_model(nodes, {"x": X}, "y", constants), {"x": X})

    assert_same(negations(10001), [-X])
    with pytest.raises(TenonError, match="adds over 500000 nodes"):
        negations(1 << 40)


def test_the_length_of_a_sequence_counts_each_time_that_it_is_copied(library):
    def length_after(change, trips, length):
        body = make_graph([change, node("Identity", "c", "d")], "icv", "d w")
        nodes = [node("SplitToSequence", "x", "s"), node("SequenceLength", "t")]
        nodes += [node("Loop", "trips - s", "t", body=body)]
        feeds = {"x": floats(length)}
        return run(library, make_model(nodes, feeds, "y", {"trips": np.int64(trips)}), feeds)

    assert length_after(node("SequenceInsert", "v x", "w"), 16000, 1) == [16001]
    with pytest.raises(TenonError, match="adds over 500000 nodes"):
        length_after(node("SequenceErase", "v", "w"), 50000, 50001)


@pytest.mark.parametrize(
    "nodes",
    [
        [node("Scan", "- x", body=make_graph([node("Neg", "a")], "a"), num_scan_inputs=1)],
        [node("SplitToSequence", "x", "s"), node("SequenceLength", "s")],
    ],
)
def test_an_extent_that_would_become_too_many_nodes_is_refused(library, nodes):
    feeds = {"x": floats(1 << 20, 0, 1)}
    model = make_model(nodes, feeds, opset=8 if nodes[0].op_type == "Scan" else 17)
    with pytest.raises(TenonError, match="adds over 500000 nodes"):
        run(library, model, feeds)


@pytest.mark.parametrize("extents", [(1 << 21, 1 << 20), (1 << 32, 1 << 32), (1 << 62, 4)])
@pytest.mark.parametrize("is_constant", [False, True])
def test_a_size_that_would_overflow_is_refused(library, extents, is_constant):
    shape = {"shape": i64(*extents)}
    feeds = {"x": floats(1), **({} if is_constant else shape)}
    model = make_model([node("Expand", "x shape")], feeds, "y", shape if is_constant else {})
    with pytest.raises(TenonError, match=r"too (large|many)|elements"):
        run(library, model, feeds)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("index", [4, -5, 1 << 32, -(1 << 63)])
@pytest.mark.parametrize(
    ("op", "inputs"),
    [
        ("Gather", "x i"),
        ("GatherElements", "x i"),
        ("GatherND", "x i"),
        ("ScatterElements", "x i one"),
        ("ScatterND", "x i scalar"),
    ],
)
def test_an_index_from_data_is_checked(library, backend, index, op, inputs):
    feeds = {"x": X, "i": i64(3)}
    constants = {"one": floats(1), "scalar": floats()}
    model = make_model([node(op, inputs)], feeds, "y", constants)
    session = library.load(model.SerializeToString(), backend=backend).session()
    with pytest.raises(TenonError, match="index") as failure:
        session.run({"x": X, "i": i64(index)})
    assert failure.value.status == Status.INVALID
    assert X[3] in session.run(feeds)[0] or op.startswith("Scatter")


def test_packed_weights_count_and_no_other_backend_is_tried_for_them(library):
    x, weights = floats(4, 512), floats(512, 512)
    model = make_model([node("MatMul", "x w")], {"x": x}, "y", {"w": weights}).SerializeToString()
    with pytest.raises(TenonError, match="raise memory_limit") as failure:
        library.load(model, memory_limit="512K").session().run([x])
    assert failure.value.status == Status.OUT_OF_MEMORY
    trace = library.load(model, memory_limit="2M").session().trace([x])
    assert weights.nbytes <= trace["packed_bytes"] <= trace["memory"]["held_bytes"] <= 2 << 20


def test_a_model_that_is_imported_for_each_size_frees_the_former_size(library):
    model = make_model([node("Squeeze", "x", "z"), node("Neg", "z")], {"x": X[None]}, free=True)
    session = library.load(model.SerializeToString(), memory_limit="6M").session()
    for rows in 1000, 1001:
        assert session.run([np.ones((rows, 1000), np.float32)])[0][-1, -1] == -1


def test_the_command_takes_a_memory_limit(tenon, tmp_path):
    model = make_model([node("Neg", "x")], {"x": np.zeros(1 << 18, np.float32)})
    (file := tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert tenon.json("explain", file, "--memory-limit", "2M")["memory"]["limit_bytes"] == 2 << 20
    assert "memory limit is 1024" in tenon("bench", file, "--memory-limit=1K", status=1).stderr
    for wrong in "0", "lots", "1.5G", "":
        assert "--memory-limit" in tenon("run", file, "--memory-limit", wrong, status=2).stderr
