"""The report's form, and that it says what really ran."""

import os
import re
import time

import numpy as np
import pytest

from benchmark_program import save_model

# As Paddle Lite's benchmark.cc prints it, but for the lines after `cpu precision` and those of
# Device Info. * is any text, ~ a space at a line's end, and # a time, padded to 12 characters.
FORM = """
======= Opt Info =======
Load model from net
Save optimized model to net/opt.tenon

======= Device Info =======
Brand: *
Device: *
Model: *
Linux Version: *
*_cpu: * (class cpu)

======= Model Info =======
optimized_model_file: net/opt.tenon
input_data_path: All 1.f
input_shape: 1,2
output tensor num: 1
--- output tensor 0 ---
output shape(NCHW): 1 4~
output tensor 0 elem num: 4
output tensor 0 mean value: 3
output tensor 0 standard deviation: 1.87083

======= Runtime Info =======
benchmark_bin version: tenon-*
threads: 1
power_mode: 3
warmup: 0
repeats: 1
result_path:~

======= Backend Info =======
backend: *
cpu precision: fp32
cpu instructions: *
steps on *_cpu: 1 (fp32)

======= Perf Info =======
Time(unit: ms):
init  = #
first = #
min   = #
max   = #
avg   = #

"""


def test_the_report_has_paddle_lites_form(benchmark_bin):
    report = benchmark_bin(power_mode=3)
    pattern = re.escape(FORM.replace("~", " ")).replace(r"\*", ".+")
    pattern = pattern.replace(r"\#", r"(?=.{12}\n)\d+\.\d{3} *")
    assert re.fullmatch(pattern, report.stdout), report.stdout
    assert report.stderr == ""
    assert report["first"] == report["min"] == report["max"] == report["avg"]


def test_the_first_run_is_a_warm_up_that_the_others_leave_out(benchmark_bin):
    report = benchmark_bin(warmup=2, repeats=1)
    assert report["min"] == report["max"] == report["avg"]
    report = benchmark_bin(repeats=5)
    assert float(report["min"]) <= float(report["first"]) <= float(report["max"])


def test_the_delay_is_in_seconds(benchmark_bin):
    start = time.monotonic()
    assert benchmark_bin(warmup=1, repeats=2, run_delay=0.125)["run_delay(sec)"] == "0.125"
    assert time.monotonic() - start >= 0.25


def test_elements_follow_their_output(benchmark_bin):
    text = benchmark_bin(show_output_elem=True).stdout
    assert "1.87083\nout[0][0]:1\nout[0][1]:2\nout[0][2]:3\nout[0][3]:6\n\n=" in text


def test_the_result_file_is_replaced_by_the_whole_report(benchmark_bin, tmp_path):
    (tmp_path / "result.txt").write_text("an earlier result\n" * 1000)
    report = benchmark_bin(result_path="result.txt")
    assert (tmp_path / "result.txt").read_text() + "\n" == report.stdout
    assert benchmark_bin(result_path="/dev/null")["result_path"] == "/dev/null"


def test_profiles_add_to_the_report(benchmark_bin):
    report = benchmark_bin(enable_memory_profile=True, enable_op_time_profile=True)
    assert report.sections[-2:] == ["Op Time", "Perf"]
    assert re.search(r"\d\.\d{3} +MatMul +\w+_cpu +gemm\w+ +y\n", report.stdout)
    form = r"\n\nMemory Usage\(unit: MB\):\ninit  = (\S+) *\npeak  = (\S+) *\n\n$"
    loaded, peak = map(float, re.search(form, report.stdout).groups())
    assert 1 < loaded <= peak < 500


def test_threads_and_power_mode_are_those_used(benchmark_bin, tenon, tmp_path):
    report = benchmark_bin(threads=1000, power_mode=1)
    model = tmp_path / "net/model.onnx"
    used = tenon.json("explain", model, "--shape=1,2", "--threads=1000", "--power=low")
    assert int(report["threads"]) == used["threads"] < 1000
    assert report["power_mode"] == {"low": "1", "no-bind": "3"}[used["power"]["mode"]]
    assert "1000 threads were asked for" in report.stderr


def test_a_quantized_model_reports_int8_and_its_kernels_instructions(
    benchmark_bin, tenon, tmp_path
):
    nodes = [
        ("QuantizeLinear", ["x", "s", "z"], "xq"),
        ("DequantizeLinear", ["xq", "s", "z"], "xf"),
        ("DequantizeLinear", ["w", "s"], "wf"),
        ("MatMul", ["xf", "wf"], "yf"),
        ("QuantizeLinear", ["yf", "s", "z"], "yq"),
        ("DequantizeLinear", ["yq", "s", "z"], "y"),
    ]
    constants = {"s": np.float32(0.5), "z": np.uint8(0), "w": np.full((16, 16), 2, np.int8)}
    inputs = {"x": ("float32", [8, 16])}
    model = save_model(tmp_path / "int8/model.onnx", nodes, inputs, ["y"], **constants)
    report = benchmark_bin(uncombined_model_dir="int8", input_shape="8,16")
    assert report["cpu precision"] == "int8"
    assert report["output tensor 0 mean value"] == "16"
    (kernel,) = (s["kernel"] for s in tenon.json("explain", model)["steps"] if "MatMul" in s["ops"])
    assert re.fullmatch(rf"\S*gemm_i8_\w+_{report['cpu instructions']}", kernel)


def test_half_precision_is_reported_only_if_it_ran(benchmark_bin, cpu):
    report = benchmark_bin(cpu_precision="fp16")
    is_warned = "--cpu_precision is fp16, but the steps" in report.stderr
    assert report["cpu precision"] == ("fp32" if is_warned else "fp16")
    assert is_warned or cpu == "arm"


def test_another_processors_backend_runs_on_this_one(benchmark_bin, cpu):
    other = {"x86": "arm", "arm": "x86"}[cpu]
    report = benchmark_bin(backend=other)
    assert report["backend"] == cpu
    assert f"lists {other}, but this processor is {cpu}; using {cpu} instead" in report.stderr


def test_opencl_without_a_device_runs_on_the_cpu_in_its_precision(benchmark_bin, tmp_path, cpu):
    (tmp_path / "drivers").mkdir()
    report = benchmark_bin(
        backend="opencl", env={**os.environ, "OCL_ICD_VENDORS": str(tmp_path / "drivers")}
    )
    assert (report["backend"], report["cpu precision"]) == (cpu, "fp32")
    assert report["gpu precision"] == "none"
    assert re.search(rf"opencl cannot be used \(.+\); .* {cpu}, runs instead", report.stderr)


def test_an_absent_npu_is_warned_of(benchmark_bin, cpu):
    report = benchmark_bin(backend=f"nnadapter,{cpu}", nnadapter_device_names="rockchip_npu")
    assert report["backend"] == cpu
    assert "rockchip_npu cannot be used" in report.stderr


def test_opencl_runs_what_it_can_and_names_the_rest(benchmark_bin, tenon, tmp_path, cpu):
    if not any(x["name"] == "opencl" and x["usable"] for x in tenon.json("plugins")["plugins"]):
        pytest.skip("there is no OpenCL device")
    nodes = [("Relu", ["x"], "y"), ("NonZero", ["y"], "where")]
    inputs = {"x": ("float32", [1, 2])}
    save_model(tmp_path / "whole/model.onnx", nodes[:1], inputs, ["y"])
    flags = {"backend": f"opencl,{cpu}", "gpu_precision": "fp32", "opencl_cache_dir": "kernels"}
    report = benchmark_bin(uncombined_model_dir="whole", **flags)
    assert report["backend"] == f"opencl,{cpu}"
    assert (report["cpu precision"], report["gpu precision"]) == ("none", "fp32")
    assert report.warnings == []
    assert any((tmp_path / "kernels").iterdir())

    save_model(tmp_path / "split/model.onnx", nodes, inputs, ["where"])
    report = benchmark_bin(uncombined_model_dir="split", backend="x86_opencl")
    assert report["backend"] == "opencl,reference"
    assert re.search(r"fell back to reference, .* which opencl declined: \w", report.stderr)
