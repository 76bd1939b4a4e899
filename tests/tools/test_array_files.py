"""Inputs from .npy and TensorProto files, and outputs to .npy files."""

import io
import resource
import signal

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import numpy_helper

from workbench import node, value

TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + data


@pytest.mark.parametrize("code", TYPES)
@pytest.mark.parametrize(("byte_order", "order"), [("<", "C"), (">", "F")])
def test_every_type_arrives_unchanged_in_either_order(work, code, byte_order, order):
    array = (np.arange(24) * 5 % 23).reshape(2, 3, 4).astype(code)
    stored = array.astype(array.dtype.newbyteorder(byte_order), order=order)
    assert_array_equal(work.received(work.array(stored), [2, 3, 4], dtype=code), array, strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (5,)])
def test_scalars_and_empty_arrays_are_read_in_every_version(work, version, shape):
    array = np.full(shape, 1.5, np.float32)
    assert_array_equal(
        work.received(work.file(npy_bytes(array, version)), shape), array, strict=True
    )


def test_a_header_from_another_writer_is_read(work):
    header = '{"shape":(2L,1L),"fortran_order":False,"descr":"=f4"}\n'
    file = work.file(with_header(header, np.float32([3, 4]).tobytes()))
    assert work.received(file, [2, 1]).tolist() == [[3], [4]]


def test_an_array_is_read_from_a_pipe(work):
    arguments = ["run", work.identity([2]), "-i", "/dev/stdin"]
    result = work.tenon(*arguments, input=npy_bytes(np.float32([3, 4])), text=False)
    assert b"[3, 4]" in result.stdout


@pytest.mark.parametrize(
    ("array", "target"),
    [
        (np.float64([0.1, -3e38, 1e-60, np.inf, np.nan]), "f4"),
        (np.float32([0.1, 65504]), "f2"),
        (np.int64([-(2**31), 2**31 - 1]), "i4"),
        (np.int64([0, 255]), "u1"),
        (np.int64([2**63 - 1]), "u8"),
        (np.int64([2**24, -7]), "f4"),
        (np.int64([0, 1]), "?"),
        (np.float64([-3, 2**53]), "i8"),
        (np.bool_([True, False]), "i8"),
    ],
)
def test_another_type_is_converted_when_that_is_safe(work, array, target):
    received = work.received(work.array(array), array.shape, dtype=target)
    assert_array_equal(received, array.astype(target), strict=True)


def test_a_conversion_is_reported(work):
    result = work.tenon("run", work.identity([1]), "-i", work.array(np.float64([1])))
    assert "converted from float64" in result.stdout


@pytest.mark.parametrize(
    ("array", "target", "words"),
    [
        (np.float64([1, 1e39]), "f4", "(1e+39) is outside the range of float32"),
        (np.float32([1, 65520]), "f2", "(65520) is outside the range of float16"),
        (np.float64([1, 2.0000001]), "i8", "(2.0000001) is not a whole number"),
        (np.float32([1, np.nan]), "i4", "(nan) is not a whole number"),
        (np.float64([1, 2.0**63]), "i8", "outside the range of int64"),
        (np.int64([1, 2**31]), "i4", "(2147483648) is outside the range of int32"),
        (np.int64([1, -1]), "u8", "(-1) is outside the range of uint64"),
        (np.int64([1, 2]), "?", "(2) is outside the range of bool"),
        (np.int64([1, 2**24 + 1]), "f4", "(16777217) would be rounded in float32"),
    ],
)
def test_an_unsafe_conversion_names_the_element(work, array, target, words):
    message = work.refusal(work.array(array), [2], dtype=target)
    assert "element 1" in message
    assert words in message


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([{"a": 1}], object), "Python objects"),
        (np.array(["cat"]), "strings"),
        (np.array([b"cat"]), "strings"),
        (np.zeros(1, [("a", "f4"), ("b", "i4")]), "structured"),
        (np.zeros(1, "c8"), "complex"),
        (np.zeros(1, "M8[s]"), "M8[s]"),
    ],
)
def test_an_array_of_other_things_is_refused_by_kind(work, array, words):
    assert words in work.refusal(work.array(array), [1])


def test_an_npz_archive_is_called_what_it_is(work):
    path = work.path(".npz")
    np.savez(path, x=np.float32([1]))
    assert ".npz" in work.refusal(path, [1]).replace(str(path), "")


@pytest.mark.parametrize("length", [6, 7, 9, 40, 128, 139])
def test_a_truncated_array_is_refused(work, length):
    content = npy_bytes(np.float32([1, 2, 3]))
    assert "truncated" in work.refusal(work.file(content[:length]), [3])


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ("(4611686018427387904, 8)", "no tensor can have"),
        ("(1000000000000,)", "truncated"),
        ("(-1,)", "damaged"),
        ("(99999999999999999999,)", "damaged"),
        ("(1", "damaged"),
    ],
)
def test_an_impossible_shape_is_refused(work, shape, words):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}"
    assert words in work.refusal(work.file(with_header(header)), ["n"])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "Git LFS"),
        (b"\n<!DOCTYPE html>\n<html><body>Not found</body></html>", "HTML page"),
        (b"\xef\xbb\xbf<HTML>", "HTML page"),
        (b"", "empty"),
        (b"1.0, 2.0, 3.0\n", "not a .npy array"),
    ],
)
def test_a_file_that_is_something_else_is_called_what_it_is(work, content, words):
    assert words in work.refusal(work.file(content, ".npy"), [1])


def test_a_missing_file_and_a_folder_are_told_apart(work):
    assert "no such file" in work.refusal(work.path(".npy"), [1])
    assert "it is a folder" in work.refusal(work.folder, [1])


@pytest.mark.parametrize("stored", ["f4", "f8"])
def test_a_tensor_proto_is_read(work, stored):
    array = np.arange(6).reshape(2, 3).astype(stored)
    file = work.file(numpy_helper.from_array(array).SerializeToString(), ".pb")
    assert_array_equal(work.received(file, [2, 3]), array.astype("f4"), strict=True)


def test_a_truncated_tensor_proto_is_refused(work):
    content = numpy_helper.from_array(np.ones(9, "f4")).SerializeToString()
    assert "truncated" in work.refusal(work.file(content[:-5], ".pb"), [9])


def test_a_bfloat16_output_is_saved_as_float32(work):
    received = work.received(work.array(np.float32([1.5, 0.1])), [2], dtype=ml_dtypes.bfloat16)
    expected = np.float32([1.5, 0.1]).astype(ml_dtypes.bfloat16).astype("f4")
    assert_array_equal(received, expected, strict=True)


@pytest.fixture
def small_then_large(work):
    """Arguments that run a model whose outputs are of 1 and of 4096 floats."""
    nodes = [node("Neg", ["x"], "small"), node("Add", ["x", "ones"], "large")]
    outputs = [value("small", [1]), value("large", [4096])]
    model = work.model(nodes, [value("x", [1])], outputs, ones=np.ones(4096, "f4"))
    return ["run", model, "-i", work.array(np.float32([2]))]


def test_outputs_are_written_in_the_models_order(work, small_then_large):
    folder = work.folder / "new" / "结果 a=b"
    work.tenon(*small_then_large, "-o", folder)
    assert sorted(path.name for path in folder.iterdir()) == ["output_0.npy", "output_1.npy"]
    assert np.load(folder / "output_0.npy").tolist() == [-2]
    assert np.load(folder / "output_1.npy").tolist() == [3] * 4096


def test_a_failed_write_leaves_the_folder_as_it_was(work, small_then_large):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    folder = work.path("")
    folder.mkdir()
    (folder / "output_0.npy").write_text("earlier")
    result = work.tenon(*small_then_large, "-o", folder, status=1, preexec_fn=limit_file_size)
    assert "output_1.npy" in result.stderr
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"]


def test_an_output_folder_that_is_a_file_is_refused(work, small_then_large):
    result = work.tenon(*small_then_large, "-o", work.file(b"x"), status=1)
    assert "cannot make the folder" in result.stderr
