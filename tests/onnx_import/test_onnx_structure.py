"""Control flow, sequences, functions and the order of nodes."""

import numpy as np
import pytest
from onnx import AttributeProto, helper

from onnx_graphs import (
    BACKENDS,
    BOOL,
    FLOAT,
    INT64,
    assert_same,
    check,
    f32,
    floats,
    i64,
    make_graph,
    make_model,
    node,
    run,
)
from tenon_ctypes import TenonError

X = floats(3, 4)
COUNTERS = [
    helper.make_tensor_value_info("i", INT64, []),
    helper.make_tensor_value_info("go", BOOL, []),
]
KEEP_GOING = node("Identity", "go", "again")


def tensor(name):
    return helper.make_tensor_value_info(name, FLOAT, None)


def choose(condition, if_true, if_false, output="y"):
    """Each branch gives its last node's output."""
    then_branch, else_branch = (
        make_graph(nodes, outputs=nodes[-1].output[0]) for nodes in (if_true, if_false)
    )
    return node("If", condition, output, then_branch=then_branch, else_branch=else_branch)


def session_of(library, nodes, feeds, constants=None, backend="cpu"):
    model = make_model(nodes, feeds, "y", constants, free=True)
    return library.load(model.SerializeToString(), backend=backend).session()


@pytest.mark.parametrize("backend", BACKENDS)
def test_nested_branches_capture_outer_values_and_differ_in_size(library, backend):
    inner = choose("b", [node("MatMul", "x w", "p")], [node("Identity", "x", "q")], "inner")
    nodes = [
        choose("a", [inner], [node("Concat", "x x", "r", axis=0)], "chosen"),
        node("Neg", "chosen"),
    ]
    weights = floats(4, 70)
    feeds = {"a": np.True_, "b": np.True_, "x": X}
    session = session_of(library, nodes, feeds, {"w": weights}, backend)
    for a, b, y in [(True, True, X @ weights), (False, True, np.vstack([X, X])), (True, False, X)]:
        assert_same(session.run([np.bool_(a), np.bool_(b), X]), [-y])


def test_branches_of_different_rank_follow_the_input_size(library):
    """PyTorch writes this for squeeze(dim)."""
    nodes = [
        node("Shape", "x", "last", start=-1),
        node("Equal", "last one", "is_one"),
        choose("is_one", [node("Squeeze", "x one", "a")], [node("Identity", "x", "b")]),
    ]
    session = session_of(library, nodes, {"x": X}, {"one": i64(1)})
    for x, y in [(X, X), (X[:, :1], X[:, 0]), (X, X)]:
        assert_same(session.run([x]), [y])


def test_a_branch_that_cannot_suit_the_sizes_fails_only_when_taken(library):
    nodes = [choose("c", [node("Neg", "x", "a")], [node("MatMul", "x x", "b", name="square")])]
    model = make_model(nodes, {"c": np.True_, "x": X})
    session = library.load(model.SerializeToString()).session()
    with pytest.raises(TenonError, match=r"square.*inner extents"):
        session.run([np.False_, X])
    assert_same(session.run([np.True_, X]), [-X])


def test_squeezing_a_size_from_data_works_unless_it_would_change_the_rank(library):
    nodes = [node("NonZero", "x", "places"), node("Squeeze", "places")]
    session = session_of(library, nodes, {"x": f32(0)})
    with pytest.raises(TenonError, match="would change the rank"):
        session.run([f32(0, 5, 0)])
    assert_same(session.run([f32(4, 0, 6)]), [i64(0, 2)])
    assert_same(session.run([f32(0, 0)]), [i64()])


def test_the_last_of_several_constants_with_one_name_stands_for_all(library):
    nodes = [
        node("Constant", "", "c", value_float=12.0),
        node("Mul", "x c"),
        node("Constant", "", "c", value_float=2.0),
    ]
    check(library, nodes, {"x": X}, expected=[X * 2])


@pytest.mark.parametrize("trips", [0, 1, 4])
def test_a_loop_carries_a_growing_value(library, trips):
    body = make_graph(
        [KEEP_GOING, node("Concat", "rows x", "more", axis=0)],
        [*COUNTERS, tensor("rows")],
        "again more",
    )
    feeds = {"n": np.int64(trips), "x": X}
    loop = node("Loop", "n - x", body=body)
    check(library, [loop], feeds, expected=[np.tile(X, (trips + 1, 1))])


def test_a_loop_stops_on_its_data_and_stacks_each_step(library):
    steps = [node("Add", "v v", "twice"), node("Less", "twice limit", "again")]
    body = make_graph(steps, [*COUNTERS, tensor("v")], "again twice v")
    feeds = {"x": np.float32(3), "limit": np.float32(20)}
    loop = node("Loop", "- yes x", "y all", body=body)
    expected = [np.float32(24), f32(3, 6, 12)]
    check(library, [loop], feeds, "y all", {"yes": np.True_}, expected=expected)


def test_a_loop_over_a_sequence_is_written_out_for_each_size(library):
    steps = [
        KEEP_GOING,
        node("SequenceAt", "rows i", "row"),
        node("Cast", "i", "factor", to=FLOAT),
        node("Mul", "row factor", "scaled"),
        node("SequenceInsert", "done scaled", "more"),
    ]
    nodes = [
        node("SplitToSequence", "x", "rows", keepdims=0),
        node("SequenceLength", "rows", "n"),
        node("SequenceEmpty", "", "none"),
        node(
            "Loop", "n yes none", "all", body=make_graph(steps, [*COUNTERS, "done"], "again more")
        ),
        node("ConcatFromSequence", "all", axis=1, new_axis=1),
    ]
    session = session_of(library, nodes, {"x": X}, {"yes": np.True_})
    for x in (X, floats(5, 2)):
        assert_same(session.run([x]), [x.T * np.arange(len(x), dtype=np.float32)])


def halving_loop(*steps):
    """PyTorch writes this for `while x.sum() > 1: x = x / 2; parts.append(x)`."""
    steps = [
        node("Mul", "v half", "next"),
        *steps,
        node("ReduceSum", "next", "sum", keepdims=0),
        node("Greater", "sum one", "again"),
    ]
    body = make_graph(steps, [*COUNTERS, tensor("v"), "parts"], "again next more")
    nodes = [
        node("SequenceEmpty", "", "none"),
        node("Loop", "- yes x none", "last all", body=body),
        node("ConcatFromSequence", "all", "joined", axis=-1),
        node("ConcatFromSequence", "all", "stacked", axis=1, new_axis=1),
        node("SequenceLength", "all", "count"),
        node("SequenceAt", "all end", "final"),
    ]
    constants = {"half": np.float32(0.5), "one": np.float32(1), "yes": np.True_}
    constants["end"] = np.int64(-1)
    return make_model(nodes, {"x": X}, "joined stacked count final", constants, free=True)


def test_a_loop_that_stops_on_its_data_may_append_to_a_sequence(library):
    model = halving_loop(node("SequenceInsert", "parts next", "more"))
    session = library.load(model.SerializeToString()).session()
    for x, count in [(f32(1, 2, 3, 1).reshape(2, 2), 3), (f32(1, 0, 0.5)[None], 1)]:
        parts = [x / 2 ** (step + 1) for step in range(count)]
        expected = [np.hstack(parts), np.stack(parts, 1), np.int64(count), parts[-1]]
        assert_same(session.run([x]), expected)


def test_such_a_loop_may_not_read_the_sequence(library):
    model = halving_loop(
        node("SequenceInsert", "parts next", "more"), node("SequenceLength", "more", "n")
    )
    with pytest.raises(TenonError, match=r"SequenceLength.*not known before the run"):
        run(library, model, [X])


def test_sequences_are_edited_mapped_and_indexed_by_data(library):
    double = make_graph([node("Add", "part part", "sum")], [tensor("part")], "sum")
    nodes = [
        node("SplitToSequence", "x two", "halves", axis=1),
        node("SequenceInsert", "halves w zero", "three"),
        node("SequenceErase", "three", "pair"),
        node("SequenceMap", "pair", "doubled", body=double),
        node("ConcatFromSequence", "doubled", "joined", axis=1),
        node("SequenceConstruct", "x joined", "both"),
        node("Optional", "both", "maybe"),
        node("OptionalGetElement", "maybe", "surely"),
        node("SequenceAt", "surely place"),
    ]
    constants = {"two": np.int64(2), "zero": np.int64(0), "w": floats(3, 2)}
    feeds = {"x": X, "place": np.int64(-1)}
    result = run(library, make_model(nodes, feeds, "y", constants), feeds)
    assert_same(result, [2 * np.hstack([constants["w"], X[:, :2]])])


RUNNING_SUM = make_graph(
    [node("Add", "total item", "sum"), node("Neg", "sum", "shown")],
    [tensor("total"), tensor("item")],
    "sum shown",
)


@pytest.mark.parametrize("backwards", [0, 1])
@pytest.mark.parametrize("axis", [0, -1])
def test_scan_heeds_axes_and_directions(library, axis, backwards):
    x = floats(4, 4)
    settings = {"scan_input_axes": [axis], "scan_input_directions": [backwards]}
    settings |= {"scan_output_axes": [1], "scan_output_directions": [1]}
    scan = node("Scan", "start x", "y all", body=RUNNING_SUM, num_scan_inputs=1, **settings)
    sums = np.cumsum(np.moveaxis(x, axis, 0)[:: -1 if backwards else 1], 0) + 1
    feeds = {"start": np.ones(4, np.float32), "x": x}
    check(library, [scan], feeds, "y all", expected=[sums[-1], -sums[::-1].T])


def test_scan_of_opset_8_has_a_batch_axis(library):
    feeds = {"start": floats(2, 4), "x": floats(2, 3, 4)}
    scan = node("Scan", "- start x", "y all", body=RUNNING_SUM, num_scan_inputs=1, directions=[1])
    sums = np.cumsum(feeds["x"][:, ::-1], 1) + feeds["start"][:, None]
    check(library, [scan], feeds, "y all", opset=8, expected=[sums[:, -1], -sums])


def function(name, nodes, inputs="a", opset=17, **settings):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs.split(), ["b"], nodes, opsets, **settings)


def referring(item, name, to):
    item.attribute.append(AttributeProto(name=name, ref_attr_name=to, type=AttributeProto.FLOAT))
    return item


def test_functions_pass_attributes_defaults_and_absent_inputs_down(library):
    leaky = function(
        "Leaky",
        [referring(node("LeakyRelu", "a", "t"), "alpha", "slope"), node("Clip", "t low", "b")],
        "a low",
        attribute_protos=[helper.make_attribute("slope", 0.5)],
    )
    inner_call = referring(node("local.Leaky", "a", "b"), "slope", "gain")
    outer = function("Outer", [inner_call], attributes=["gain"])
    nodes = [
        node("local.Outer", "x", "given", gain=0.25),
        node("local.Outer", "x", "default"),
        node("local.Leaky", "x floor", "clipped"),
    ]
    half = np.maximum(X, X / 2)
    expected = [np.maximum(X, X / 4), half, np.maximum(half, -0.125)]
    constants = {"floor": np.float32(-0.125)}
    outputs = "given default clipped"
    check(library, nodes, {"x": X}, outputs, constants, functions=[outer, leaky], expected=expected)


def test_a_function_has_its_own_opset_and_overloads(library):
    x = floats(2, 3, 4)
    functions = [
        function("F", [node("Softmax", "a", "b")], opset=11, overload="old"),
        function("F", [node("Softmax", "a", "b")], overload="new"),
    ]
    nodes = [node("local.F", "x", name, overload=name) for name in ("old", "new")]
    expected = [np.exp(x) / np.exp(x).sum(axes, keepdims=True) for axes in [(1, 2), 2]]
    check(library, nodes, {"x": x}, "old new", functions=functions, expected=expected)


def test_functions_that_recur_or_multiply_without_end_are_refused(library):
    def load(functions):
        model = make_model([node("local.F0", "x")], {"x": X}, functions=functions)
        library.load(model.SerializeToString())

    def chain(length, calls):
        last = function(f"F{length}", [node("Neg", "a", "b")])
        return [last] + [function(f"F{i}", calls(f"local.F{i + 1}")) for i in range(length)]

    with pytest.raises(TenonError, match=r"local\.F0 calls itself"):
        load([function(f"F{i}", [node(f"local.F{1 - i}", "a", "b")]) for i in (0, 1)])
    with pytest.raises(TenonError, match="functions expanded"):
        load(chain(60, lambda op: [node(op, "a", "t"), node(op, "t", "b")]))
    with pytest.raises(TenonError, match="nested more than"):
        load(chain(5000, lambda op: [node(op, "a", "b")]))


def test_a_long_chain_of_nodes_in_reverse_order_runs(library):
    count = 5001
    nodes = [node("Neg", f"v{i}", f"v{i + 1}") for i in reversed(range(count))]
    assert_same(run(library, make_model(nodes, {"v0": X}, f"v{count}"), [X]), [-X])


def test_an_output_may_be_an_input_a_constant_or_a_repeat(library):
    weights = floats(2)
    nodes = [node("Identity", "x")]
    check(library, nodes, {"x": X}, "x w y y", {"w": weights}, expected=[X, weights, X, X])


def test_each_node_gets_a_name_of_its_own(library):
    nodes = [
        node("Sin", "x", "a", name="same"),
        node("Sin", "a", "b", name="same"),
        node("Sin", "b", "c", name="same_2"),
        node("Sin", "c"),
    ]
    model = make_model(nodes, {"x": X}).SerializeToString()
    trace = library.load(model, backend="reference", disable=["all"]).session().trace([X])
    names = [name for step in trace["steps"] for name in step["nodes"]]
    assert len(set(names)) == 4
    assert (names[0], names[3]) == ("same", "Sin_3")
