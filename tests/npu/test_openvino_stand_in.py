"""What the openvino plugin does with an NPU, as far as a test double can show."""

import re

import numpy as np
import pytest

from onnx_graphs import floats, run_oracle
from openvino_bench import ON_CPU, OpenVinoBench, build_stand_in
from qnn_bench import mobilenet, relative_error

X = floats(1, 3, 16, 16)
NPU = ("--backend", "npu")


@pytest.fixture(scope="module")
def stand_in(build_dir, tmp_path_factory):
    return build_stand_in(build_dir, tmp_path_factory.mktemp("stand_in"))


@pytest.fixture
def bench(tenon, stand_in, tmp_path):
    return OpenVinoBench(tenon, tmp_path, stand_in)


def test_npu_needs_no_other_option(bench):
    model = bench.save(mobilenet())
    output, log = bench.run(model, *bench.input(X), *NPU, "--strict")
    assert bench.take_calls()[-2:] == ["compile NPU", "import NPU"]
    assert "computes in fp16" in log
    assert relative_error(output, run_oracle(mobilenet(), {"x": X})[0]) < 1e-5
    (step,) = bench.json("explain", model, *NPU)["steps"]
    assert (step["kernel"], step["precision"]) == ("openvino_npu_4000", "fp16")


def test_beside_an_npu_the_cpu_device_needs_both_its_index_and_the_option(bench):
    arguments = ("run", bench.save(mobilenet()), *bench.input(X), "--strict")
    assert "needs --device 1" in bench(*arguments, *ON_CPU, status=1).stderr
    assert "that device is no NPU" in bench(*arguments, *NPU, "--device=1", status=1).stderr
    assert "not an NPU" in bench(*arguments, *ON_CPU, "--device=1").stdout
    assert bench.take_calls()[-2:] == ["compile CPU", "import CPU"]


def test_a_node_that_the_compiler_rejects_moves_with_openvinos_words(bench):
    bench.variables["STAND_IN_REJECTS"] = "Cosh"
    model, x = mobilenet(middle="Cosh", size=160, channels=32), floats(1, 3, 160, 160)
    arguments = (bench.save(model), *bench.input(x), *NPU)
    steps = bench.json("explain", *arguments)["steps"]
    (on_cpu,) = [step for step in steps if "Cosh" in step["ops"]]
    reasons = {each["backend"]: each["reason"] for each in on_cpu["declined"]}
    assert reasons["openvino"].endswith("OpenVINO cannot read the model: no kernel for this layer")
    assert (steps[0]["backend"], steps[-1]["backend"]) == ("openvino", "openvino")
    assert relative_error(bench.run(*arguments)[0], run_oracle(model, {"x": x})[0]) < 1e-5


def compile_for_absent_chip(bench, chip):
    file = bench.folder / "model.tenon"
    bench.variables["STAND_IN_CHIP"] = ""
    command = ("compile", bench.save(mobilenet()), *NPU, "--target", chip, "-o", file)
    assert "add --precision fp16" in bench(*command, status=1).stderr
    assert "warning" not in bench(*command, "--precision", "fp16", "--strict").stderr
    del bench.variables["STAND_IN_CHIP"]
    assert bench.take_calls()[-2:] == [f"NPU_PLATFORM {chip[-4:]}", "compile NPU"]
    return file, *bench.input(X), *NPU, "--no-cache"


def test_a_program_for_an_absent_chip_runs_there_with_no_compile(bench):
    output, _ = bench.run(*compile_for_absent_chip(bench, "NPU4000"), "--strict")
    assert bench.take_calls() == ["import NPU"]
    assert relative_error(output, run_oracle(mobilenet(), {"x": X})[0]) < 1e-5


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("STAND_IN_CHIP", "3720", "for the chip 4000, and this is 3720"),
        ("STAND_IN_VERSION", "2025.4.0", "OpenVINO 2026.0.0-stand-in, .* is OpenVINO 2025.4.0"),
    ],
)
def test_a_program_for_another_platform_never_reaches_the_loader(bench, variable, value, words):
    arguments = compile_for_absent_chip(bench, "4000")
    bench.variables[variable] = value
    output, log = bench.run(*arguments)
    assert re.search(f"warning: .*{words}", log)
    assert bench.take_calls() == ["compile NPU", "import NPU"]
    np.testing.assert_allclose(output, run_oracle(mobilenet(), {"x": X})[0], atol=1e-5)


def test_an_older_ddk_is_a_reason(bench):
    bench.variables["STAND_IN_VERSION"] = "2024.6.0"
    reason = bench.plugin()["reason"]
    assert re.search("too old: .* is OpenVINO 2024.6.0, and 2025.0 or later is needed", reason)
    assert reason in bench.json("explain", bench.save(mobilenet()), *NPU)["warnings"][0]
