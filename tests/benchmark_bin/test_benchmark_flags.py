"""The flags' names, types and defaults are those of Paddle Lite's utils/flags.cc."""

import os
import re
import shutil
import subprocess

import pytest

DEFAULTS = {
    **dict.fromkeys(["uncombined_model_dir", "model_file", "param_file"], ""),
    **dict.fromkeys(["optimized_model_file", "input_shape", "input_data_path"], ""),
    **dict.fromkeys(["input_data_type", "output_data_path", "result_path", "backend"], ""),
    **dict.fromkeys(["opencl_cache_dir", "validation_set", "config_path"], ""),
    **dict.fromkeys(["nnadapter_device_names", "nnadapter_context_properties"], ""),
    "show_output_elem": "false",
    "warmup": "0",
    "repeats": "1",
    "run_delay": "-1",
    "threads": "1",
    "power_mode": "0",
    "cpu_precision": "fp32",
    "gpu_precision": "fp16",
    "opencl_kernel_cache_file": "paddle_lite_opencl_kernel.bin",
    "opencl_tuned_file": "paddle_lite_opencl_tuned.params",
    "opencl_tune_mode": "normal",
    "enable_op_time_profile": "false",
    "enable_memory_profile": "false",
    "memory_check_interval_ms": "5",
}


def test_help_lists_every_flag_with_its_default(benchmark_bin):
    text = benchmark_bin("--help").stdout
    listed = re.findall(r"^  --(\w+)=(.*)\n      \w", text, re.MULTILINE)
    assert dict(listed) == DEFAULTS


def test_flags_have_every_spelling_of_gflags(benchmark_bin, tmp_path):
    (tmp_path / "flags").write_text("--warmup=2\n--show_output_elem\n")
    report = benchmark_bin("-repeats", "3", "--flagfile", "flags", "--noshow_output_elem")
    assert (report["warmup"], report["repeats"]) == ("2", "3")
    assert "out[0]" not in report.stdout
    report = benchmark_bin(
        "--fromenv=warmup", "-repeats=2", env={**os.environ, "FLAGS_warmup": "4"}
    )
    assert (report["warmup"], report["repeats"]) == ("4", "2")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"uncombined_model_dir": None}, "no model is named"),
        ({"uncombined_model_dir": None, "param_file": "p"}, "needs --model_file"),
        ({"model_file": "m", "param_file": "p"}, "give one"),
        ({"backend": None}, "--backend takes"),
        ({"backend": "amr"}, 'not "amr"'),
        ({"input_shape": None}, "--input_shape takes"),
        ({"input_shape": "1x2"}, 'not "1x2"'),
        ({"input_shape": "-1,2"}, 'not "-1,2"'),
        ({"input_data_path": "a:b"}, "2 files but --input_shape has 1 shape"),
        ({"validation_set": "ILSVRC2012"}, "needs --config_path"),
        ({"repeats": 0}, "--repeats takes"),
        ({"repeats": "many"}, "'many'"),
        ({"power_mode": 6}, "from 0 to 5"),
        ({"run_delay": "nan"}, "--run_delay takes"),
        ({"repeat": 3}, "'repeat'"),
        ({"result_path": "a", "output_data_path": "./a"}, "named for something else"),
        ({"input_data_path": "a", "output_data_path": "a"}, "named for something else"),
    ],
)
def test_wrong_usage_is_explained_before_any_work(benchmark_bin, tmp_path, flags, words):
    report = benchmark_bin(status=2, **flags)
    assert words in report.stderr
    assert report.stdout == ""
    assert not (tmp_path / "net/opt.tenon").exists()


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("opencl_kernel_cache_file", "paddle_lite_opencl_kernel.bin"),
        ("opencl_tuned_file", "tuned.bin"),
        ("opencl_cache_dir", "."),
        ("opencl_tune_mode", "rapid"),
        ("gpu_precision", "fp32"),
        ("nnadapter_device_names", "rockchip_npu"),
        ("nnadapter_context_properties", "A=0"),
        ("memory_check_interval_ms", 10),
        ("config_path", "config.txt"),
        ("model_file", "other"),
        ("cpu_precision", "int8"),
        ("input_data_type", "int64"),
        ("power_mode", 4),
        ("threads", 0),
        ("warmup", -1),
    ],
)
def test_a_flag_that_is_not_followed_is_named_in_one_warning(benchmark_bin, flag, value):
    (warning,) = benchmark_bin(**{flag: value}).warnings
    assert warning.startswith(f"warning: --{flag}")


def test_a_stray_word_is_warned_of(benchmark_bin):
    assert '"false" is no flag' in benchmark_bin("--show_output_elem", "false").stderr


def test_shapes_must_suit_the_model(benchmark_bin):
    assert '1 input: "x" (?x2)' in benchmark_bin(input_shape="1,2:1,2", status=1).stderr
    assert '"x" 2, but' in benchmark_bin(input_shape="2", status=1).stderr
    report = benchmark_bin(input_shape="1,3", status=1)
    assert "1x3" in report.stderr
    assert report.stdout == ""
    assert benchmark_bin(input_shape="3, 2,:")["output shape(NCHW)"] == "3 4"


def test_it_needs_no_library_that_libtenon_does_not(build_dir, benchmark_bin, tmp_path, cpu):
    def needs(file):
        listing = subprocess.check_output(["readelf", "--dynamic", file], text=True)
        return set(re.findall(r"NEEDED.*\[(.*)\]", listing))

    library = build_dir / "lib/libtenon.so.0"
    assert {name.split(".")[0] for name in needs(benchmark_bin.path) - needs(library)} <= {
        "libtenon",
        "libm",
    }

    board = tmp_path / "board"
    (board / "tenon").mkdir(parents=True)
    shutil.copy(benchmark_bin.path, board)
    shutil.copy(library, board)
    for plugin in ("reference", f"{cpu}_cpu"):
        shutil.copy(build_dir / f"lib/tenon/libtenon_{plugin}.so", board / "tenon")
    copy = type(benchmark_bin)(board / "benchmark_bin", tmp_path, benchmark_bin.defaults)
    assert copy()["backend"] == cpu


@pytest.mark.parametrize("content", [b"\0\0\0\0weights", b'{"base_code": {}}'])
def test_a_models_file_is_never_written_over(benchmark_bin, tmp_path, content):
    path = tmp_path / "inference.pdiparams"
    path.write_bytes(content)
    assert "other than a report" in benchmark_bin(status=2, result_path=path).stderr
    assert path.read_bytes() == content
