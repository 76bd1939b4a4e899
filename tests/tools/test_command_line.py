"""Arguments, exit statuses, the --json rule and bad input."""

import os
import pty
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from workbench import node, strict_json, value

MODEL_COMMANDS = ["run", "bench", "explain", "profile", "diff"]


def test_the_version_is_the_projects(tenon):
    project = (Path(__file__).parents[2] / "CMakeLists.txt").read_text()
    version = re.search(r"project\(Tenon VERSION (\S+)", project)[1]
    assert tenon("--version").stdout == f"tenon {version}\n"


@pytest.mark.parametrize("command", [*MODEL_COMMANDS, "compile", "plugins", "conform"])
def test_each_command_has_help_with_an_example(tenon, command):
    assert command in tenon("--help").stdout
    assert f"Example: tenon {command}" in tenon(command, "--help").stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "name a command"),
        ("frobnicate", '"frobnicate" is not a command'),
        ("run", "MODEL"),
        ("-v plugins", "the command must come first"),
        ("run m.onnx --colour", "no option --colour"),
        ("run m.onnx -i a.npy b.npy", '"b.npy" is one argument too many'),
        ("run m.onnx --threads -1", "--threads"),
        ("run m.onnx --threads two", "--threads"),
        ("run m.onnx --precision int8", "auto, fp32 or fp16"),
        ("run m.onnx -O isa=avx2", "PLUGIN.KEY=VALUE"),
        ("run m.onnx -O x86_cpu.isa", "PLUGIN.KEY=VALUE"),
        ("run m.onnx --std 0", "positive"),
        ("run m.onnx --mean 1,2", "one number or three"),
        ("run m.onnx --scale 1/0", "--scale"),
        ("run m.onnx --scale 1/1e999", "--scale"),
        ("run m.onnx --scale 0x10", "--scale"),
        ("run m.onnx --scale 1.5.2", "--scale"),
        ("run m.onnx --mean 1,,2", "--mean"),
        ("bench m.onnx --shape x=1,-1", "--shape"),
        ("bench m.onnx --shape x=1,,2", "--shape"),
        ("bench m.onnx --repeats 0", "--repeats"),
        ("diff m.onnx --tolerance nan", "--tolerance"),
    ],
)
def test_wrong_usage_has_status_2(tenon, line, words):
    result = tenon(*line.split(), status=2)
    assert words in result.stderr
    assert result.stdout == ""


def test_wrong_usage_with_json_still_prints_one_object(tenon):
    assert "MODEL" in strict_json(tenon("run", "--json", status=2).stdout)["error"]


@pytest.mark.parametrize("command", MODEL_COMMANDS)
def test_a_failure_with_json_prints_one_object_and_a_message(work, command):
    missing = work.path(".onnx")
    result = work.tenon(command, missing, "--json", status=1)
    assert str(missing) in strict_json(result.stdout)["error"]
    assert str(missing) in result.stderr


@pytest.mark.parametrize("command", MODEL_COMMANDS)
def test_json_survives_nan_and_names_that_are_not_utf8(work, command):
    model = work.model([node("Sqrt", ["IN?"], "OUT?")], [value("IN?", [2])], [value("OUT?", [2])])
    model.write_bytes(model.read_bytes().replace(b"IN?", b"IN\xff").replace(b"OUT?", b'\xc3"\n\1'))
    file = work.array(np.float32([-1, np.inf])).rename(work.folder / os.fsdecode(b"\xfe.npy"))
    result = work.tenon(command, model, "-i", file, "--json", text=False)
    assert strict_json(result.stdout.decode())["inputs"][0]["name"] == "IN\ufffd"


def test_what_a_plugin_prints_stays_out_of_the_json(work, faulty):
    arguments = [work.identity([2]), *faulty("sloppy"), "--backend", "sloppy", "--json"]
    result = work.tenon("explain", *arguments)
    assert "steps" in strict_json(result.stdout)
    assert "sloppy driver starting" in result.stderr


def test_a_report_that_cannot_be_written_is_a_failure(tenon):
    with Path("/dev/full").open("w") as full:
        command = [tenon.program, "--version"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "cannot write to standard output" in result.stderr


def test_progress_is_shown_only_on_a_terminal(work):
    command = ["explain", work.subtraction(), "--backend", "reference"]
    assert work.tenon(*command).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run([work.tenon.program, *command], stdout=subprocess.PIPE, stderr=terminal)
    assert b"Loading the model" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_verbose_shows_the_log(work, faulty):
    model = work.model([node("Neg", ["x"], "y")], [value("x", [2])], [value("y", [2])])
    arguments = ["explain", model, *faulty("sloppy"), "--backend", "sloppy"]
    assert "cutting corners" not in work.tenon(*arguments).stderr
    assert re.search("info: .*cutting corners", work.tenon(*arguments, "-v").stderr)


def test_options_may_come_before_the_model(work):
    file = work.array(np.float32([1, 2]))
    assert "[0, 0]" in work.tenon("run", "-i", file, "-i", file, work.subtraction()).stdout


def test_unnamed_inputs_fill_those_that_are_not_named(work):
    large = work.array(np.float32([10, 20]))
    small = work.array(np.float32([1, 2]))
    model = work.subtraction()
    assert work.output(model, "-i", large, "-i", small).tolist() == [9, 18]
    assert work.output(model, "-i", small, "-i", f"a={large}").tolist() == [9, 18]


@pytest.mark.parametrize("name", ["a=b", "input:0", "model/dense/x", "图像 1"])
def test_names_and_paths_may_hold_any_character(work, name):
    folder = work.folder / "模型 lr=0.1"
    folder.mkdir()
    model = work.subtraction("a", name).rename(folder / "我的 model.onnx")
    large = work.array(np.float32([10, 20])).rename(folder / "a=输入.npy")
    small = work.array(np.float32([1, 2])).rename(folder / "k=v 2.npy")
    assert work.output(model, "-i", f"{name}={small}", "-i", large).tolist() == [9, 18]

    report = work.tenon.json("explain", work.identity(["n"], name=name), "--shape", f"{name}=3")
    assert report["inputs"][0]["shape"] == [3]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "add -i a=FILE -i b=FILE"),
        (["{}"], 'no file is given for "b" (float32 2)'),
        (["c={}"], 'no input "c"; it takes "a" (float32 2), "b" (float32 2)'),
        (["a={}", "a={}"], '"a" twice'),
        (["{}", "{}", "{}"], "takes 2 inputs"),
        (["{}", "b=nowhere.npy"], '"nowhere.npy" as the input "b": there is no such file'),
    ],
)
def test_inputs_that_do_not_match_the_models_are_refused(work, arguments, words):
    file = work.array(np.float32([1, 2]))
    options = [word for argument in arguments for word in ("-i", argument.format(file))]
    assert words in work.tenon("run", work.subtraction(), *options, status=1).stderr


def test_a_wrong_shape_is_shown_beside_the_right_one(work):
    file = work.array(np.zeros((1, 16, 16, 3), "f4"))
    message = work.tenon("run", work.convolutions(), "-i", file, status=1).stderr
    assert all(words in message for words in ['"x"', "1x16x16x3", "1x3x16x16"])


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ("z=1,2", 'no input "z"'),
        ("x=1,3", "the model takes ?x2"),
        ("x=2", "the model takes ?x2"),
        ("x=4611686018427387904,2", "no tensor can have"),
        ("x=1000000000000000,2", "more than this machine's memory"),
    ],
)
def test_a_shape_that_the_input_cannot_have_is_refused(work, shape, words):
    assert words in work.tenon("bench", work.identity(["n", 2]), "--shape", shape, status=1).stderr


def test_a_shape_that_contradicts_the_file_is_refused(work):
    assert "--shape says 3" in work.refusal(work.array(np.float32([1])), ["n"], "--shape", "x=3")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda model: model[: len(model) // 2], "truncated"),
        (lambda model: b"", "empty"),
        (lambda model: b"Some notes about a model.\n", "ONNX"),
        (lambda model: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        (lambda model: b"<!DOCTYPE html><html></html>", "HTML"),
    ],
)
def test_a_file_that_is_no_model_is_refused(work, damage, words):
    file = work.file(damage(work.convolutions().read_bytes()), ".onnx")
    message = work.tenon("explain", file, status=1).stderr
    assert str(file) in message
    assert words in message.replace(str(file), "")


def test_unsupported_operators_are_all_listed(work):
    nodes = [node("Frobnicate", ["x"], "a"), node("Twiddle", ["a"], "y")]
    model = work.model(nodes, [value("x", [2])], [value("y", [2])])
    message = work.tenon("explain", model, status=1).stderr
    assert "Frobnicate" in message
    assert "Twiddle" in message


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--backend", "warp_drive"], "warp_drive"),
        (["-O", "reference.colour=red"], "colour"),
        (["-O", "warp_drive.factor=9"], "warp_drive"),
        (["--disable", "telepathy"], "telepathy"),
        (["--backend", "reference", "--device", "7"], "device 7"),
        (["--plugin-dir", "no such folder"], "no such folder"),
    ],
)
def test_an_unknown_backend_option_pass_or_device_is_a_failure(work, arguments, words):
    assert words in work.tenon("explain", work.subtraction(), *arguments, status=1).stderr
