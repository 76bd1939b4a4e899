"""The benchmark's method: what is timed, what is refused, and how figures are formed."""

import json
import math
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import catalog
import conversion
import demo_models
from agreement import relative_l2
from cores import fastest_cores
from engines import Engine, Job, TenonSettings
from report import describe_processor
from timing import Contender, Measurement, measure, speed_ratio
from worker import Worker

JOB = Job(Path("unused"), 1, [np.ones(4, np.float32)], TenonSettings(Path("unused")))


def open_right(job):
    return Engine(lambda inputs: [inputs[0] * 2], "1")


def open_wrong(job):
    return Engine(lambda inputs: [inputs[0] * 2.002], "1")


def open_refusing(job):
    raise RuntimeError("no such\noperator")


def open_crashing(job):
    return Engine(lambda inputs: os.kill(os.getpid(), signal.SIGKILL), "1")


@pytest.mark.parametrize(
    ("actual", "expected", "error"),
    [
        ([3.0, 4.5], [3.0, 4.0], 0.1),
        ([0.0], [0.0], 0.0),
        ([1.0, -math.inf, math.nan], [1.0, -math.inf, math.nan], 0.0),
        ([math.nan], [1.0], math.inf),
        ([1.0], [math.nan], math.inf),
        ([1.0], [0.0], math.inf),
        ([[1.0]], [1.0], math.inf),
        ([1], [1.0], math.inf),
    ],
)
def test_relative_error_never_hides_a_nan_a_shape_or_a_type(actual, expected, error):
    assert relative_l2(np.array(actual), np.array(expected)) == pytest.approx(error)


def test_a_ratio_pairs_rounds_so_that_drift_cancels():
    fast = Measurement("fast", rounds_ms=[10, 30, 20, 40, 50])
    slow = Measurement("slow", rounds_ms=[20, 60, 40, 80, 10])

    assert speed_ratio(fast, slow).median == 2


def test_an_idle_worker_is_stopped():
    def state_of(worker):
        return Path(f"/proc/{worker.pid}/stat").read_text().rpartition(")")[2].split()[0]

    with Worker(open_right, JOB) as worker:
        assert state_of(worker) == "T"
        assert worker.time_round(0.001)
        assert state_of(worker) == "T"


def test_an_engine_that_disagrees_refuses_or_crashes_is_reported_and_not_timed():
    openers = [open_right, open_wrong, open_refusing, open_crashing]
    contenders = [Contender(opener.__name__, opener, JOB) for opener in openers]

    results = measure(contenders, rounds=3, round_seconds=0.001, tolerance=1e-4).values()

    assert [len(result.rounds_ms) for result in results] == [3, 0, 0, 0]
    assert [result.failure for result in results] == [
        None,
        "outputs differ by 1.0e-03, over 0.0001",
        "no such operator",
        "crashed with SIGKILL",
    ]


def compare(build_dir, *arguments):
    command = [sys.executable, catalog.ROOT / "bench/compare.py", "--json", "--build", build_dir]
    result = subprocess.run([*command, *arguments], stdout=subprocess.PIPE, check=False)
    return result.returncode, json.loads(result.stdout)["results"]


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "colours.onnx"
    path.write_bytes(demo_models.colour_classifier().model)
    return path


def test_a_ready_model_file_is_timed_with_a_control(build_dir, model):
    settings = ["--engines=tenon,onnxruntime", "--threads=1", "--rounds=2", "--round-ms=1"]

    status, (result,) = compare(build_dir, model, "--backend=reference", *settings)

    engines = {engine["engine"]: engine for engine in result["engines"]}
    assert status == 0
    assert [len(engines[name]["rounds_ms"]) for name in ("tenon", "onnxruntime", "control")] == [
        2
    ] * 3
    assert engines["tenon"]["detail"].endswith("on reference")
    assert result["tenon_speed"]["onnxruntime"]["median"] > 0
    assert result["control"]["median"] > 0


def test_the_suite_tabulates_and_draws_what_ran_and_marks_the_rest(build_dir, model, tmp_path):
    chart = tmp_path / "chart.svg"
    command = [sys.executable, catalog.ROOT / "bench/suite.py", "--build", build_dir, model]
    settings = ["--engines=tenon,onnxruntime", "--threads=1", "--rounds=1", "--round-ms=1"]
    text = subprocess.check_output([*command, *settings, "--starts=1", "--chart", chart], text=True)

    times, footprints = (row.split(" | ")[1:] for row in text.splitlines() if "| colours" in row)
    assert times[2:5] == ["n/a"] * 3
    ratio = times[5].rstrip(" |")
    assert float(ratio) == pytest.approx(float(times[1]) / float(times[0]), rel=0.02, abs=0.01)
    assert all(float(figure) > 0 for cell in footprints[:2] for figure in cell.split(" / "))
    assert f"{ratio}x ONNX Runtime" in ElementTree.parse(chart).getroot().itertext()


def test_a_converters_refusal_is_reported_and_remembered(model, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    calls = []

    def refuse(_model, _inputs, folder):
        calls.append(folder)
        script = "print('These Op Not Support: IsNaN'); print('Done')"
        conversion.run_tool([sys.executable, "-c", script], folder, "model.bin")

    for _ in range(2):
        with pytest.raises(conversion.ConversionError, match="Not Support: IsNaN"):
            conversion.convert(refuse, model, JOB.inputs)
    assert len(calls) == 1


def test_the_check_fails_when_tenon_cannot_run_a_model(build_dir, model):
    status, (result,) = compare(build_dir, model, "--check", "--backend=absent", "--strict")

    assert status == 1
    assert "absent" in result["failure"]


@pytest.mark.large
@pytest.mark.parametrize("name", catalog.ALL_NAMES)
def test_a_model_as_it_was_exported_agrees_with_onnxruntime(build_dir, name):
    status, results = compare(build_dir, name, "--check")

    assert [result["failure"] for result in results if result["failure"]] == []
    assert max(result["relative_l2"] for result in results) <= 1e-4
    assert status == 0


@pytest.mark.parametrize(
    ("capacities", "threads", "expected"),
    [
        ([414] * 4 + [1024, 1024, 1002, 1002], 1, {4, 5, 6, 7}),
        ([414] * 4 + [1024, 1024, 1002, 1002], 5, set(range(8))),
        ([378] * 4 + [871] * 3 + [1024], 1, {7}),
        ([378] * 4 + [871] * 3 + [1024], 2, {4, 5, 6, 7}),
        ([None] * 3, 1, {0, 1, 2}),
        ([1024] * 2, 9, {0, 1}),
    ],
)
@pytest.mark.parametrize("name", ["cpu_capacity", "cpufreq/cpuinfo_max_freq"])
def test_every_engine_gets_the_same_fastest_cores(tmp_path, name, capacities, threads, expected):
    for core, capacity in enumerate(capacities):
        if capacity:
            (tmp_path / f"cpu{core}/cpufreq").mkdir(parents=True)
            (tmp_path / f"cpu{core}/{name}").write_text(f"{capacity}\n")

    assert fastest_cores(threads, set(range(len(capacities))), tmp_path) == expected


def test_a_board_is_described_by_each_kind_of_core():
    cpuinfo = "".join(
        f"Features\t: fp asimd asimddp\nCPU implementer\t: {maker}\nCPU part\t: {part}\n\n"
        for maker, part in [("0x41", "0xd05")] * 4 + [("0x41", "0xd0b")] * 3 + [("0x51", "0x804")]
    )
    text = describe_processor(cpuinfo)

    assert text.startswith("4 x Cortex-A55 + 3 x Cortex-A76 + 1 x part 0x804 of implementer 0x51,")
    assert text.endswith("asimd asimddp")
