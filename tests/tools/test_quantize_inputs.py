"""The folders, models and options that `tenon quantize` takes, and those that it refuses."""

import os
import pty
import resource
import subprocess

import numpy as np
import pytest
from PIL import Image

from workbench import node, value

WEIGHTS = np.float32([[1, 2], [3, 4]])
ROW = np.float32([[1, 2]])


def input_highs(report):
    """The upper end of each layer's input range."""
    return [layer["input_scale"] * (255 - layer["input_zero_point"]) for layer in report["layers"]]


def two_inputs(work):
    nodes = [node("MatMul", ["left", "w"], "a"), node("MatMul", ["right", "w"], "b")]
    inputs = [value("left", ["n", 2]), value("right", ["m", 2])]
    return work.model(nodes, inputs, [value("a", None), value("b", None)], w=WEIGHTS)


def compiled(work):
    file = work.path(".tenon")
    work.tenon("compile", work.product(WEIGHTS), "--shape", "1,2", "-o", file)
    return file


def test_pictures_of_any_size_go_through_the_picture_options(work):
    folder = work.samples([])
    Image.new("RGB", (40, 30), (10, 20, 200)).save(folder / "a.png")
    Image.new("L", (9, 50), 100).save(folder / "b.JPG")
    (folder / "notes.txt").write_text("not a sample")
    (folder / ".hidden.png").write_text("nor this")
    options = ["--scale", 2, "--mean", 0, "--std", "1,1,4", "--bgr", "--method", "minmax"]

    report = work.quantize(work.convolutions(), folder, *options)

    assert report["samples"] == 2
    assert input_highs(report)[0] == pytest.approx(400)
    assert len(report["warnings"]) == 1
    assert "notes.txt" in report["warnings"][0]


def test_a_folder_is_a_sample_with_files_by_name_or_by_number(work):
    samples = [
        {"left": ROW * 5, "right": np.tile(ROW, (3, 1))},
        {"input_0": ROW, "input_1": ROW * 2, "output_0": ROW * 99},
    ]

    report = work.quantize(two_inputs(work), samples, "--method", "minmax")

    assert input_highs(report) == pytest.approx([10, 4])


def test_an_input_that_never_changes_can_be_given_once(work):
    fixed = f"left={work.array(ROW * 7)}"

    report = work.quantize(two_inputs(work), [ROW, ROW * 3], "-i", fixed, "--method", "minmax")

    assert input_highs(report) == pytest.approx([14, 6])


def test_a_compiled_float_model_can_be_quantized(work):
    file = work.quantize(compiled(work), [ROW])["file"]

    np.testing.assert_allclose(work.output(file, "-i", work.array(ROW)), ROW @ WEIGHTS, rtol=0.01)


def test_an_empty_array_is_a_sample(work):
    report = work.quantize(work.product(WEIGHTS), [ROW[:0], ROW], "--method", "minmax")

    assert input_highs(report) == pytest.approx([2])


def test_a_model_whose_ranks_depend_on_sizes_is_fixed_to_the_samples(work):
    nodes = [node("Squeeze", ["x"], "rows"), node("MatMul", ["rows", "w"], "y")]
    model = work.model(nodes, [value("x", ["n", "m", 2])], [value("y", None)], w=WEIGHTS)
    x = np.tile(ROW, (1, 3, 1))

    report = work.quantize(model, [x])

    assert "takes only the sizes" in report["warnings"][0]
    output = work.output(report["file"], "-i", work.array(x))
    np.testing.assert_allclose(output, x[0] @ WEIGHTS, rtol=0.01)
    arguments = ["--calibration", work.samples([x, x[:, :2]]), "-o", work.path(".tenon")]
    assert "takes only the sizes" in work.tenon("quantize", model, *arguments, status=1).stderr


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        ([], ["holds no sample"]),
        ([ROW, np.float32([[1, 2, 3]])], ["1.npy", "is 1x3", "takes ?x2"]),
        ([ROW, ROW * np.nan], ["1.npy", 'the input "x"', "NaN"]),
        ([ROW * np.inf], ["0.npy", "infinity"]),
        ([{"y": ROW}], ['no file for the input "x"', "input_0.npy"]),
    ],
)
def test_a_bad_sample_is_named(work, samples, words):
    message = work.quantize(work.product(WEIGHTS), samples, status=1)["error"]

    assert [word for word in words if word not in message] == []


def test_an_unreadable_file_is_named(work):
    folder = work.samples([ROW, ROW])
    (folder / "1.npy").write_bytes((folder / "1.npy").read_bytes()[:-3])

    assert "1.npy" in work.quantize(work.product(WEIGHTS), folder, status=1)["error"]


def test_a_missing_folder_is_named(work):
    message = work.quantize(work.product(WEIGHTS), work.folder / "absent", status=1)["error"]

    assert "absent" in message
    assert "No such file" in message


def test_loose_files_for_several_inputs_get_the_layout_explained(work):
    assert "0/right.npy" in work.quantize(two_inputs(work), [ROW, ROW], status=1)["error"]


def test_nan_inside_the_model_is_traced_to_a_node_and_a_sample(work):
    nodes = [node("Sqrt", ["x"], "root"), node("MatMul", ["root", "w"], "y")]
    model = work.model(nodes, [value("x", [1, 2])], [value("y", None)], w=WEIGHTS)

    message = work.quantize(model, [ROW, -ROW], status=1)["error"]

    assert 'Sqrt "root_node" holds NaN' in message
    assert "1.npy" in message


def test_a_quantized_model_is_refused(work):
    file = work.quantize(work.product(WEIGHTS), [ROW])["file"]

    assert "quantized already" in work.quantize(file, [ROW], status=1)["error"]


def test_a_model_without_layers_is_refused(work):
    assert "nothing to quantize" in work.quantize(work.identity([1, 2]), [ROW], status=1)["error"]


@pytest.mark.parametrize(
    ("weights", "reason"), [(np.float16(WEIGHTS), "float16"), (WEIGHTS * np.nan, "NaN")]
)
def test_a_model_whose_layers_are_all_unfit_is_refused_with_the_reason(work, weights, reason):
    message = work.quantize(work.product(weights), [ROW], status=1)["error"]

    assert "nothing to quantize" in message
    assert reason in message


@pytest.mark.parametrize(
    "arguments",
    [
        ["--method", "entropy"],
        ["--percentile", 101],
        ["--method", "mse", "--percentile", 99],
        ["--max-error", -1],
        ["-o", "model.onnx"],
    ],
)
def test_a_wrong_option_is_wrong_usage(work, arguments):
    report = work.quantize(work.product(WEIGHTS), [ROW], *arguments, status=2)

    assert arguments[-2] in report["error"]


def test_the_folder_and_the_output_are_required(work):
    assert "--calibration" in work.tenon("quantize", work.product(WEIGHTS), status=2).stderr


def test_a_bad_destination_is_refused_and_the_model_left_alone(work):
    model, folder = compiled(work), work.path(".tenon")
    content = model.read_bytes()
    folder.mkdir()

    for destination in (model, folder, work.folder / "absent" / "model.tenon"):
        arguments = ["--calibration", work.samples([ROW]), "-o", destination]
        assert str(destination) in work.tenon("quantize", model, *arguments, status=1).stderr

    assert model.read_bytes() == content


def test_plugins_are_those_that_other_commands_find(work, cpu_plugin):
    model = work.product(WEIGHTS)

    assert work.quantize(model, [ROW], "--backend", cpu_plugin)["samples"] == 1
    assert cpu_plugin in work.quantize(model, [ROW], "--backend", "absent", status=1)["error"]


def test_a_terminal_gets_a_progress_bar(work):
    reader, writer = pty.openpty()
    arguments = ["--calibration", work.samples([ROW, ROW]), "-o", work.path(".tenon")]
    command = [work.tenon.program, "quantize", work.product(WEIGHTS), *arguments]

    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=writer, check=True, timeout=60)

    os.write(writer, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(reader, 4096)
    os.close(reader)
    os.close(writer)
    assert f"[{'#' * 15:30}] 1/2" in shown.decode()


def test_memory_does_not_grow_with_the_samples(work):
    """The samples' outputs come to 400 MiB, which is more than the process may have."""
    model = work.product(np.ones((2, 1024), np.float32))
    samples = [np.tile(ROW, (1024, 1))] * 100

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))

    options = ["--max-error", 1, "--threads", 1]
    assert work.quantize(model, samples, *options, preexec_fn=limit_memory)["samples"] == 100
