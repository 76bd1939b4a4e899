"""The ctypes binding: arrays, errors and lifetimes across the C API."""

import gc

import ml_dtypes
import numpy as np
import onnx
import pytest

from tenon_ctypes import Status, TenonError, TensorInfo


def model_of(text):
    return onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> {text}'
    ).SerializeToString()


SUBTRACT = model_of("g (float[N, 3] a, float[N, 3] b) => (float[N, 3] c) { c = Sub(a, b) }")
A = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize(
    "dtype",
    ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?", ml_dtypes.bfloat16],
)
def test_every_element_type_crosses_in_both_directions(library, dtype):
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    name = onnx.TensorProto.DataType.Name(code).lower()
    model = model_of(f"g ({name}[2, 3] x) => ({name}[3, 2] y) {{ y = Transpose(x) }}")

    (result,) = library.load(model).session().run([A.astype(dtype)])

    np.testing.assert_array_equal(result, A.astype(dtype).T, strict=True)


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_scalars_and_empty_arrays_keep_their_shape(library, shape):
    declared = f"float{list(shape) if shape else ''}"
    model = model_of(f"g ({declared} x) => ({declared} y) {{ y = Neg(x) }}")

    (result,) = library.load(model).session().run([np.ones(shape, np.float32)])

    np.testing.assert_array_equal(result, np.full(shape, -1, np.float32), strict=True)


def test_inputs_are_matched_by_name_whatever_their_memory_layout(library):
    inputs = {"b": np.asfortranarray(A), "a": (3 * A).astype(">f4")}

    (result,) = library.load(SUBTRACT).session().run(inputs)

    np.testing.assert_array_equal(result, 2 * A)


def test_a_model_describes_its_inputs(library):
    assert library.load(SUBTRACT).inputs[1] == TensorInfo("b", np.dtype(np.float32), (None, 3))


def test_copies_survive_the_next_run_and_views_survive_the_session(library):
    session = library.load(SUBTRACT).session()
    (copied,) = session.run([2 * A, A])
    (viewed,) = session.run([A, 2 * A], copy=False)
    del session
    gc.collect()

    np.testing.assert_array_equal(copied, A)
    np.testing.assert_array_equal(viewed, -A)


def test_a_trace_names_the_backend_that_was_asked_for(library):
    session = library.load(SUBTRACT, backend="reference", strict=True, threads=1).session()

    assert [step["backend"] for step in session.trace([A, A])["steps"]] == ["reference"]


def test_a_failure_is_raised_with_its_status_and_message(library):
    with pytest.raises(TenonError, match="misspelt") as failure:
        library.load(SUBTRACT).session().run({"a": A, "misspelt": A})

    assert failure.value.status == Status.INVALID
