"""Text files of inputs and outputs, and validation sets."""

import io

import numpy as np
import pytest
from PIL import Image

from benchmark_program import save_model


@pytest.fixture
def echo(benchmark_bin, tmp_path):
    """Passes a file of four values through an Identity, into out.txt."""

    def run(content, dtype="float32", **flags):
        inputs = {"x": (dtype, [2, 2])}
        save_model(tmp_path / "net/model.onnx", [("Identity", ["x"], "y")], inputs, ["y"])
        (tmp_path / "in.txt").write_bytes(content)
        files = {"input_data_path": "in.txt", "output_data_path": "out.txt"}
        return benchmark_bin(input_shape="2,2", **files, **flags)

    return run


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"0.1\n-2\n3e-07\n1234567.9",
        b"\xef\xbb\xbf0.1 -2\r\n3E-7\t1234567.9 \r\n\r\n",
        b"# a header\r  +.1   -2.\r3.0e-007 1.2345679e+06\r",
        "0.1 -2\r\n3e-7 1234567.9\r\n".encode("utf-16"),
    ],
)
def test_values_are_read_as_people_save_them_and_written_in_full(echo, tmp_path, content):
    assert echo(content)["input_data_path"] == "in.txt"
    assert (tmp_path / "out.txt").read_text() == "0.1\n-2\n3e-07\n1234567.9\n"


def test_integers_keep_every_digit(echo, tmp_path):
    report = echo(b"9223372036854775807 -9007199254740993 1.01e+02 0", "int64")
    assert (tmp_path / "out.txt").read_text() == "9223372036854775807\n-9007199254740993\n101\n0\n"
    assert report.warnings == []


@pytest.mark.parametrize(
    ("content", "dtype", "words"),
    [
        (b"1 2\n3,4\n", "float32", 'line 2, "3,4" has a comma'),
        (b"1 2 3", "float32", "has 3 values, but the shape 2x2 takes 4"),
        (b"1 2 3 4 5", "float32", "has 5 values, but the shape 2x2 takes 4"),
        (b"", "float32", "has 0 values"),
        (b"[1 2 3 4]", "float32", '"[1" is not a number'),
        (b"1 2 3 0x4", "float32", '"0x4" is not a number'),
        (b"1 2 3 1e39", "float32", '"1e39" does not fit'),
        (b"1 2 3 1e9999", "float32", '"1e9999" does not fit'),
        (b"1 2 3 4.5", "int64", '"4.5" does not fit the input\'s type, int64'),
        (b"1 2 3 256", "uint8", '"256" does not fit'),
        (np.ones(4, np.float32).tobytes(), "float32", "binary, not text"),
        (npy(np.ones(4)), "float32", "numpy.savetxt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_explained_and_changes_no_output(echo, tmp_path, content, dtype, words):
    (tmp_path / "out.txt").write_text("earlier")
    message = echo(content, dtype, status=1).stderr
    assert '"in.txt"' in message
    assert words in message
    assert (tmp_path / "out.txt").read_text() == "earlier"


@pytest.fixture
def pair(benchmark_bin, tmp_path):
    """Runs a model with two inputs and two outputs."""
    nodes = [("Gather", ["table", "ids"], "rows"), ("Neg", ["ids"], "minus")]
    inputs = {"table": ("float32", [3]), "ids": ("int64", [2])}
    save_model(tmp_path / "net/model.onnx", nodes, inputs, ["rows", "minus"])
    return lambda **flags: benchmark_bin(input_shape="3:2", **flags)


def test_files_go_by_position(pair, tmp_path):
    (tmp_path / "a").write_text("0.5 1.5 2.5")
    (tmp_path / "b").write_text("2 0")
    report = pair(input_data_path="a:b", input_data_type="float32:int64", output_data_path="c:d")
    assert [(tmp_path / name).read_text() for name in "cd"] == ["2.5\n0.5\n", "-2\n0\n"]
    assert report["output tensor 1 mean value"] == "-1"
    assert "deviation: 1\n\n--- output tensor 1 ---\n" in report.stdout
    assert report.warnings == []


def test_inputs_of_any_type_default_to_ones(pair):
    assert pair()["output tensor 1 mean value"] == "-1"


def test_too_few_output_paths_are_warned_of(pair, tmp_path):
    assert "1 path and the model has 2 outputs" in pair(output_data_path="c").stderr
    assert (tmp_path / "c").read_text() == "1\n1\n"


def test_no_output_appears_if_one_cannot_be_written(pair, tmp_path):
    assert '"/dev/full"' in pair(output_data_path="c:/dev/full", status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["net"]


@pytest.fixture
def validate(benchmark_bin, tmp_path):
    """The classes are red, green and blue. The third picture's label is only its second colour."""
    inputs = {"x": ("float32", [1, 3, 8, 8])}
    save_model(tmp_path / "net/model.onnx", [("GlobalAveragePool", ["x"], "y")], inputs, ["y"])
    (tmp_path / "set").mkdir()
    for name, colour in [("a b", (0, 0, 255)), ("c", (0, 255, 0)), ("d", (255, 153, 51))]:
        Image.new("RGB", (20, 12), colour).save(tmp_path / f"set/{name}.png")
    (tmp_path / "set/list.txt").write_bytes(b"a b.png 2\r\nc.png 1\r\nd.png 1\r\n")
    (tmp_path / "config.txt").write_text(
        "label_path:names.txt\nground_truth_images_path:set/list.txt\nresize_short_size:10\n"
        "crop_size:8\nmean:0.5,0.5,0.5\nscale:1/0.25,1/0.25,4\ntopk:2\nstore_result_as_image:0\n"
    )
    flags = {"validation_set": "ILSVRC2012", "config_path": "config.txt", "input_shape": "1,3,8,8"}
    return lambda **more: benchmark_bin(**flags, **more)


def test_a_validation_set_is_scored_over_the_repeats(validate, tmp_path):
    report = validate(warmup=5, repeats=3, output_data_path="last.txt")
    assert report.sections[-3:] == ["Backend", "Accurancy", "Perf"]
    assert "image:0\n\nTop-1 Accurancy: 0.667\nTop-2 Accurancy: 1.000\n" in report.stdout
    assert report["input_data_path"] == "set/list.txt"
    np.testing.assert_allclose(np.loadtxt(tmp_path / "last.txt"), [2, 0.4, -1.2], rtol=1e-5)


def test_a_faulty_validation_set_is_explained(validate, tmp_path):
    assert "lists 3; lower --repeats from 4" in validate(repeats=4, status=1).stderr
    (tmp_path / "set/list.txt").write_text("c.png 3\n")
    assert "has the class 3, but the model scores only 3" in validate(status=1).stderr
    (tmp_path / "config.txt").write_text("ground_truth_images_path:set/list.txt\n")
    assert "no line crop_size:VALUE" in validate(status=1).stderr
