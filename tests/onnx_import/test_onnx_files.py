"""Model files as people have them, and files that are not what they were taken for."""

import contextlib
import gzip
import io
import json
import os
import random
import resource
import struct
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_graphs import (
    assert_same,
    declare,
    f32,
    floats,
    i64,
    make_graph,
    make_model,
    node,
    run,
)
from tenon_ctypes import Status, TenonError

X = floats(2, 4)
WEIGHTS = floats(4, 3)
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"


def dense_model():
    return make_model([node("MatMul", "x w", name="dense")], {"x": X}, "y", {"w": WEIGHTS})


def external_model(location="weights.bin", **entries):
    model = dense_model()
    weights = model.graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        weights.external_data.add(key=key, value=str(value))
    return model.SerializeToString()


def assert_is_dense(library, source, **settings):
    assert_same(library.load(source, **settings).session().run([X]), [X @ WEIGHTS])


def refusal(library, source, **settings):
    source = source.SerializeToString() if isinstance(source, onnx.ModelProto) else source
    with pytest.raises(TenonError) as caught:
        library.load(source, **settings)
    return caught.value


def test_a_model_loads_by_file_or_by_folder_whatever_the_path(library, tmp_path):
    folder = tmp_path / "我的 模型"
    folder.mkdir()
    assert "holds no .onnx or .tenon file" in refusal(library, folder).message
    onnx.save(dense_model(), folder / "人脸 v2.onnx")
    (folder / "._人脸 v2.onnx").write_bytes(b"\0\5\26\7")
    assert_is_dense(library, folder / "人脸 v2.onnx")
    assert_is_dense(library, folder)
    onnx.save(dense_model(), folder / "other.onnx")
    assert "other.onnx, 人脸 v2.onnx" in refusal(library, folder).message


def test_external_data_is_found_behind_a_caches_links(library, tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    for name, blob, content in [
        ("model.onnx", "1f", external_model()),
        ("weights.bin", "2e", WEIGHTS.tobytes()),
    ]:
        (blobs / blob).write_bytes(content)
        (snapshot / name).symlink_to(f"../../blobs/{blob}")
    assert_is_dense(library, snapshot / "model.onnx")


def test_external_data_is_found_beside_a_links_target(library, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "real" / "model.onnx").write_bytes(external_model())
    (tmp_path / "real" / "weights.bin").write_bytes(WEIGHTS.tobytes())
    (tmp_path / "link.onnx").symlink_to("real/model.onnx")
    assert_is_dense(library, tmp_path / "link.onnx")


@pytest.mark.parametrize("location", ["data/w.bin", "./data/w.bin", "data\\w.bin"])
def test_a_model_in_memory_takes_unaligned_data_from_a_given_folder(library, tmp_path, location):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "w.bin").write_bytes(b"odd" + WEIGHTS.tobytes() + b"more")
    model = external_model(location, offset=3, length=WEIGHTS.nbytes)
    assert_is_dense(library, model, folder=tmp_path)
    assert "give the folder" in refusal(library, model).message


def test_external_data_may_not_lie_outside_the_folder(library, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "w.bin").write_bytes(WEIGHTS.tobytes())
    for location in ["../w.bin", "a/../../w.bin", "..\\w.bin", str(tmp_path / "w.bin")]:
        error = refusal(library, external_model(location), folder=tmp_path / "inner")
        assert "outside the model's folder" in error.message


@pytest.mark.parametrize(
    ("content", "entries", "complaint"),
    [
        (None, {}, "does not exist"),
        (b"", {}, "is empty"),
        (LFS_POINTER, {}, "Git LFS pointer"),
        (bytes(47), {}, "is truncated"),
        (bytes(48), {"offset": 2**64 - 1}, "is truncated"),
        (bytes(48), {"offset": -4}, "not a size"),
        (bytes(48), {"length": 44}, "44 bytes"),
    ],
)
def test_bad_external_data_is_explained(library, tmp_path, content, entries, complaint):
    if content is not None:
        (tmp_path / "weights.bin").write_bytes(content)
    message = refusal(library, external_model(**entries), folder=tmp_path).message
    assert complaint in message
    assert 'tensor "w"' in message


def zipped(name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(name, b"\x80\x02}.")
    return stream.getvalue()


IMPOSTORS = {
    "empty": b"",
    "Git LFS pointer": LFS_POINTER,
    "HTML page": b"\n\n<!DOCTYPE html>\n<html><title>404</title></html>",
    "JSON text": json.dumps({"error": "Entry not found"}).encode(),
    "text, not": b"Invalid username or password.",
    "PyTorch checkpoint": zipped("archive/data.pkl"),
    "zip archive": zipped("model.onnx"),
    "gzip archive": gzip.compress(b"model", mtime=0),
    "safetensors": struct.pack("<Q", 19) + b'{"__metadata__":{}}',
    "TensorFlow Lite": b"\x1c\0\0\0TFL3" + bytes(32),
    "GGUF": b"GGUF\3\0\0\0" + bytes(32),
    "Keras": b"\x89HDF\r\n\x1a\n" + bytes(32),
    "picture": b"\x89PNG\r\n\x1a\n" + bytes(32),
    "not an ONNX model": bytes(range(255, 0, -1)),
    "truncated": dense_model().SerializeToString()[:60],
}


@pytest.mark.parametrize("truth", IMPOSTORS)
def test_a_file_that_is_no_model_is_called_what_it_is(library, tmp_path, truth):
    path = tmp_path / "model.onnx"
    path.write_bytes(IMPOSTORS[truth])
    assert truth in refusal(library, path).message.partition(str(path))[2]
    assert truth in refusal(library, IMPOSTORS[truth]).message


def test_a_missing_file_or_a_pipe_is_refused_at_once(library, tmp_path):
    assert "does not exist" in refusal(library, tmp_path / "model.onnx").message
    os.mkfifo(tmp_path / "model.onnx")
    assert "a pipe" in refusal(library, tmp_path / "model.onnx").message


@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "bool"]
)
def test_weights_in_typed_fields_are_read(library, dtype):
    values = np.array([[0, 1, -2], [100, -128, 7]]).astype(dtype)
    model = make_model([node("Identity", "w")], {})
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    model.graph.initializer.append(helper.make_tensor("w", code, values.shape, values.ravel()))
    assert not model.graph.initializer[0].raw_data
    assert_same(run(library, model, []), [values])


def test_any_nonzero_byte_of_a_bool_is_true(library):
    model = make_model([node("Cast", "w", to=TensorProto.FLOAT)], {})
    model.graph.initializer.add(
        name="w", data_type=TensorProto.BOOL, dims=[3], raw_data=b"\0\2\377"
    )
    assert_same(run(library, model, []), [f32(0, 1, 1)])


@pytest.mark.parametrize("indices", [i64(1, 5), i64(0, 1, 1, 2).reshape(2, 2)])
def test_sparse_weights_are_made_dense(library, indices):
    model = make_model([node("Identity", "w")], {})
    parts = numpy_helper.from_array(f32(3, 4), "w"), numpy_helper.from_array(indices)
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 3]))
    assert_same(run(library, model, []), [f32(0, 3, 0, 0, 0, 4).reshape(2, 3)])


def test_habits_of_older_exporters_are_accepted(library):
    model = dense_model()
    model.graph.input.insert(0, declare("w", WEIGHTS))
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_value = -1
    model.graph.node[0].domain = model.opset_import[0].domain = "ai.onnx"
    model.graph.initializer.append(helper.make_tensor("unused", TensorProto.STRING, [1], [b"a"]))
    assert [port.name for port in library.load(model.SerializeToString()).inputs] == ["x"]
    assert_is_dense(library, model.SerializeToString())


def test_an_input_of_unknown_rank_takes_any(library):
    model = make_model([node("Transpose", "x")], {"x": X})
    model.graph.input[0].type.tensor_type.ClearField("shape")
    session = library.load(model.SerializeToString()).session()
    for x in (X, floats(2, 3, 4)):
        assert_same(session.run([x]), [x.T])


def test_all_unknown_operators_are_listed_at_once_with_counts(library):
    branch = make_graph([node("vendor.Warp", "x", "w"), node("Frobnicate", "w", "f")], outputs="f")
    wrapper = helper.make_function("local", "F", ["a"], ["b"], [node("vendor.Pool", "a", "b")], [])
    nodes = [
        node("MatMul", "x x", "broken"),
        node("vendor.Warp", "x", "a"),
        node("local.F", "a", "b"),
        node("If", "b", then_branch=branch, else_branch=branch),
    ]
    error = refusal(library, make_model(nodes, {"x": X}, functions=[wrapper]))
    assert error.status == Status.UNSUPPORTED
    assert "Frobnicate (2 nodes), vendor.Pool (1 node), vendor.Warp (3 nodes)" in error.message


@pytest.mark.parametrize(
    ("nodes", "complaint"),
    [
        ([node("Relu", "x", name="n", leak=0.5)], 'Relu "n": the attribute "leak" is not impl'),
        ([node("Relu", "x x", name="n")], 'Relu "n": its input 1'),
        ([node("Relu", "x", "y z", name="n")], 'Relu "n": its output 1'),
        ([node("Add", "x")], 'Add "Add_0": input 1 is missing'),
        ([node("Concat", "x x")], '"axis" is missing'),
        ([node("Softmax", "x", axis=1.0)], '"axis" has the wrong type'),
        ([node("ArgMax", "x", keepdims=2)], "must be 0 or 1"),
        ([node("Shape", "x", "s"), node("Affine", "s", beta=1e30)], "int64 cannot hold"),
        ([node("Softmax", "x", axis=2)], "no axis 2"),
        ([node("Gelu", "x", approximate="fast")], '"approximate" is "fast"'),
        ([node("Cast", "x", to=TensorProto.FLOAT8E4M3FN)], "float8e4m3fn"),
        ([node("Cast", "x", to=TensorProto.STRING)], "string"),
        ([node("Relu", "nowhere")], '"nowhere" is used, but no node'),
        ([node("Relu", "x"), node("Neg", "x")], '"y" is defined twice'),
        ([node("Relu", "a"), node("Neg", "y", "a")], "depends on its own result"),
        ([node("SequenceConstruct", "x")], 'output "y": expected a tensor'),
    ],
)
def test_a_faulty_graph_is_refused_with_the_place_and_the_cause(library, nodes, complaint):
    assert complaint in refusal(library, make_model(nodes, {"x": X})).message


def length_delimited(field, payload):
    size, prefix = len(payload), bytearray([field << 3 | 2])
    while size > 127:
        prefix.append(size & 127 | 128)
        size >>= 7
    return bytes([*prefix, size]) + payload


def test_endlessly_nested_graphs_are_refused(library):
    graph = b""
    for _ in range(3000):
        graph = length_delimited(1, length_delimited(5, length_delimited(6, graph)))
    assert "nested more than" in refusal(library, b"\x08\x08" + length_delimited(7, graph)).message


def varied_model():
    branch = make_graph([node("Slice", "flat one five one", "part")], outputs="part")
    nodes = [
        node("Conv", "x w", "conv", pads=[1, 1, 1, 1], group=2),
        node("MaxPool", "conv", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        node("Resize", "pooled - scales", "large", mode="linear"),
        node("Einsum", "large large", "gram", equation="nchw,ndhw->ncd"),
        node("Reshape", "gram shape", "flat"),
        node("If", "c", "some", then_branch=branch, else_branch=branch),
        node("TopK", "some one", "y i"),
    ]
    constants = {"w": floats(4, 1, 3, 3), "scales": f32(1, 1, 2, 2), "shape": i64(0, -1)}
    constants |= {"one": i64(1), "five": i64(5)}
    feeds = {"x": floats(1, 2, 4, 4), "c": np.True_}
    return make_model(nodes, feeds, "y i", constants).SerializeToString(), feeds


def test_no_truncation_of_a_model_is_taken_for_the_whole(library):
    model, feeds = varied_model()
    expected = library.load(model).session().run(feeds)
    for size in range(len(model)):
        # Only a cut between the opsets at the end leaves all that matters.
        with contextlib.suppress(TenonError):
            assert_same(library.load(model[:size]).session().run(feeds), expected)
            assert size > len(model) - 32


@pytest.fixture
def little_memory():
    """A flipped bit can ask for a hundred gigabytes, which a large machine would start to fill."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + (2 << 30), before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


@pytest.mark.usefixtures("little_memory")
def test_a_damaged_model_runs_or_is_refused(library):
    model, feeds = varied_model()
    generator = random.Random(1)
    outcomes = set()
    for _ in range(3000):
        damaged = bytearray(model)
        for _ in range(generator.randint(1, 2)):
            damaged[generator.randrange(len(damaged))] ^= 1 << generator.randrange(8)
        try:
            library.load(bytes(damaged), threads=1).session().run(feeds)
            outcomes.add("ran")
        except TenonError as error:
            outcomes.add(error.status)
    assert outcomes - {Status.OUT_OF_MEMORY} == {"ran", Status.INVALID, Status.UNSUPPORTED}
