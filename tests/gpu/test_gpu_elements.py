"""Data movement, indexing and elementwise kernels, where the seeded cases do not reach."""

import numpy as np
import pytest
from onnx import TensorProto

from onnx_graphs import assert_same, f32, floats, i64, integers, make_model, node, run_oracle
from tenon_ctypes import Status, TenonError


def load(gpu, model, *, strict=False):
    return gpu.load(model.SerializeToString(), strict=strict, separate=True).session()


def check(gpu, nodes, feeds, kernels, constants=None, *, expected=None):
    """Compares with `expected`, or else ONNX Runtime. `kernels` are those of all the steps."""
    model = make_model(nodes, feeds, "y", constants, opset=19)
    session = load(gpu, model)
    steps = session.trace(feeds)["steps"]
    ran = [(step["backend"], step["kernel"]) for step in steps]
    assert ran == [(gpu.name, kernel) for kernel in kernels.split()]
    wanted = run_oracle(model, feeds) if expected is None else [expected]
    assert_same(session.outputs(), wanted, rtol=0, atol=0)


def ramp(dtype, *shape):
    return (np.arange(np.prod(shape)) % 251).astype(dtype).reshape(shape)


@pytest.mark.parametrize(
    ("dtype", "shape", "order", "kernel"),
    [
        (np.float32, (70, 45), (1, 0), "transpose_f32"),
        (np.float16, (2, 33, 3, 17), (2, 3, 0, 1), "transpose_f16"),
        (np.uint8, (2, 20, 7, 7), (0, 2, 3, 1), "transpose_u8"),
        (np.int64, (40, 33), (1, 0), "strided_copy_i64"),
        (np.int64, (5, 7, 8), (1, 0, 2), "strided_copy_i64"),
        (np.float32, (1, 3, 20, 20), (0, 2, 3, 1), "strided_copy_f32"),
    ],
)
def test_transposes(gpu, dtype, shape, order, kernel):
    x = ramp(dtype, *shape)
    nodes = [node("Transpose", "x", perm=order)]
    check(gpu, nodes, {"x": x}, kernel, expected=x.transpose(order))


def test_a_reversed_slice_and_its_transpose_are_one_step(gpu):
    nodes = [node("Slice", "x starts ends axes steps", "part"), node("Transpose", "part")]
    constants = {"starts": i64(68, 3), "ends": i64(0, 40), "axes": i64(0, 1), "steps": i64(-2, 1)}
    check(gpu, nodes, {"x": floats(70, 45)}, "transpose_f32", constants)


def test_shuffles_with_a_reshape_between_them_are_one_step(gpu):
    nodes = [
        node("Reshape", "x split", "a"),
        node("Transpose", "a", "b", perm=(0, 2, 1, 3)),
        node("Reshape", "b joined", "c"),
        node("Transpose", "c", perm=(0, 2, 1)),
    ]
    constants = {"split": i64(2, 3, 4, 5), "joined": i64(2, 12, 5)}
    check(gpu, nodes, {"x": floats(2, 12, 5)}, "strided_copy_f32", constants)


@pytest.mark.parametrize("unit", [1, 4])
def test_concat_of_more_parts_than_a_launch_takes(gpu, unit):
    feeds = {f"x{i}": floats(9, unit * (i % 5), seed=i) for i in range(13)}
    check(gpu, [node("Concat", " ".join(feeds), axis=1)], feeds, "concat_f32")


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect"])
def test_pads_longer_than_their_axes(gpu, mode):
    x = floats(3, 5, 8)
    expected = np.pad(x, [(7, 8), (0, 11), (0, 0)], mode)
    nodes = [node("Pad", "x pads", mode=mode)]
    check(gpu, nodes, {"x": x}, "pad_f32", {"pads": i64(7, 0, 0, 8, 11, 0)}, expected=expected)


@pytest.mark.parametrize("width", [64, 67])
def test_an_embedding_takes_the_add_after_it(gpu, width):
    nodes = [node("Gather", "table ids", "rows"), node("Add", "rows places")]
    constants = {"table": floats(50, width), "places": floats(1, 9, width)}
    ids = np.arange(-50, 40, 5).reshape(2, 9)
    check(gpu, nodes, {"ids": ids}, "gather_f32", constants)


@pytest.mark.parametrize("count", [12, 300])
@pytest.mark.parametrize("reduction", ["none", "add"])
def test_scatters_apply_repeated_indices_in_order(gpu, count, reduction):
    x, updates = floats(9, 5), floats(count, 5)
    rows = integers(np.int64, count) % 14 - 7
    expected = x.copy()
    for row, update in zip(rows, updates, strict=True):
        expected[row] = update if reduction == "none" else expected[row] + update
    kernel = "scatter_claims_f32" if (count, reduction) == (300, "none") else "scatter_f32"
    for op, indices in ("ScatterND", rows[:, None]), ("ScatterElements", np.tile(rows, (5, 1)).T):
        feeds = {"x": x, "indices": np.ascontiguousarray(indices), "updates": updates}
        nodes = [node(op, "x indices updates", reduction=reduction)]
        check(gpu, nodes, feeds, kernel, expected=expected)


@pytest.mark.parametrize(
    ("op", "count"),
    [("Gather", 3), ("GatherElements", 3), ("GatherND", 3), ("ScatterND", 3), ("ScatterND", 40)],
)
def test_an_index_out_of_range_fails_only_its_run(gpu, op, count):
    feeds = {"x": floats(6, 4), "indices": np.zeros((count, 1), np.int64)}
    if op == "ScatterND":
        feeds["updates"] = np.ones((count, 4), np.float32)
    model = make_model([node(op, " ".join(feeds))], feeds)
    session = load(gpu, model, strict=True)
    for index in (6, -7, 2**32, -(2**63)):
        indices = feeds["indices"].copy()
        indices[-1] = index
        with pytest.raises(TenonError, match="an index is out of range") as failure:
            session.run({**feeds, "indices": indices})
        assert failure.value.status == Status.INVALID
    assert {step["backend"] for step in session.trace(feeds)["steps"]} == {gpu.name}
    assert_same(session.outputs(), run_oracle(model, feeds))


@pytest.mark.parametrize("op", ["Div", "Mod"])
def test_integer_division_by_zero_fails_the_run(gpu, op):
    feeds = {"a": i64(7, -7, 9), "b": i64(-2, 2, 4)}
    nodes = [node(op, "a b")]
    check(gpu, nodes, feeds, "exact_i64")
    with pytest.raises(TenonError, match="divided by zero"):
        load(gpu, make_model(nodes, feeds)).run({**feeds, "b": i64(1, 0, 1)})


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.int64, np.uint64])
def test_casts_to_integers_saturate(gpu, dtype):
    x = f32(np.nan, -1.9, 1.9, 128, -129, 65536, 2**31, -(2**31), 2**63, -(2**63), 2**64, -3e38)
    limits = np.iinfo(dtype)
    expected = np.array([0] + [min(max(int(v), limits.min), limits.max) for v in x[1:]], dtype)
    nodes = [node("Cast", "x", to=getattr(TensorProto, dtype.__name__.upper()))]
    check(gpu, nodes, {"x": x}, "exact_f32", expected=expected)


def test_an_integer_is_rounded_once_on_its_way_to_bfloat16(gpu):
    # Just above a tie, by less than float32 can tell.
    x = i64(2**40 + 2**32 + 1, -(2**40 + 2**32 + 1), 2**40 + 2**32)
    nodes = [node("Cast", "x", "short", to=TensorProto.BFLOAT16), node("Cast", "short", to=1)]
    expected = f32(2**40 + 2**33, -(2**40 + 2**33), 2**40)
    check(gpu, nodes, {"x": x}, "exact_i64 chain_bf16", expected=expected)


@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_a_range_whose_length_is_an_input(gpu, dtype):
    feeds = {"limit": np.array(3000, dtype)}
    constants = {"zero": dtype(0), "one": dtype(1)}
    session = load(gpu, make_model([node("Range", "zero limit one")], feeds, "y", constants))
    steps = session.trace(feeds)["steps"]
    assert [step["backend"] for step in steps if "Iota" in step["ops"]] == [gpu.name]
    assert_same(session.outputs(), [np.arange(3000, dtype=dtype)], rtol=0, atol=0)


@pytest.mark.parametrize("width", [12, 13])
def test_where_broadcasts_all_its_operands_and_takes_an_epilogue(gpu, width):
    feeds = {"keep": floats(5, 1, width) > 0, "a": floats(1, 7, width), "b": floats(5, 7, 1)}
    nodes = [node("Where", "keep a b", "chosen"), node("Relu", "chosen")]
    check(gpu, nodes, feeds, "broadcast_f32")


@pytest.mark.parametrize(("exclusive", "reverse"), [(0, 0), (1, 1)])
@pytest.mark.parametrize("shape", [(2, 1000, 1), (1, 33, 3)])
def test_long_running_sums(gpu, shape, exclusive, reverse):
    nodes = [node("CumSum", "x axis", exclusive=exclusive, reverse=reverse)]
    for dtype, name in (np.int64, "i64"), (np.float32, "f32"):
        feeds = {"x": ramp(dtype, *shape)}
        check(gpu, nodes, feeds, f"cumulate_shared_{name}", {"axis": np.int64(1)})


def test_an_input_that_is_only_reshaped_is_copied_to_the_output(gpu):
    x = ramp(np.int16, 3, 43)
    check(gpu, [node("Reshape", "x shape")], {"x": x}, "copy", {"shape": i64(43, 3)})
