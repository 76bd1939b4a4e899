"""--power on this machine, whatever its cores are. tests/core has the other layouts."""

import os

import numpy as np
import pytest

from tenon_ctypes import TenonError

ALLOWED = sorted(os.sched_getaffinity(0))
MODES = ["auto", "high", "low", "full", "no-bind"]


def only_on(core):
    return {"preexec_fn": lambda: os.sched_setaffinity(0, {core})}


@pytest.mark.parametrize("mode", MODES)
def test_a_mode_is_honoured_or_warned_of(work, mode):
    report = work.tenon.json("explain", work.convolutions(), "--power", mode)
    power = report["power"]
    assert power["requested"] == mode
    assert 1 <= report["threads"] <= len(power["cores"])
    if mode in ("high", "low"):
        cluster = power["big_cores" if mode == "high" else "little_cores"]
        usable = [core for core in cluster if core in ALLOWED]
        assert power["cores"] == (usable or ALLOWED)
        assert power["mode"] == (mode if usable else "no-bind")
        assert any("falls back to no-bind" in text for text in report["warnings"]) == (not usable)
    else:
        assert power["mode"] in (("high", "no-bind") if mode == "auto" else (mode,))
        assert set(power["cores"]) <= set(ALLOWED)
        assert report["warnings"] == []


@pytest.mark.parametrize("command", ["run", "bench", "explain", "profile", "diff"])
def test_reports_give_the_cores_that_an_affinity_mask_leaves(work, command):
    core = ALLOWED[-1]
    arguments = [command, work.subtraction(), "--power", "full", "--threads", 2]
    arguments += ["-i", work.array(np.ones(2, np.float32))] * 2
    arguments += ["--repeats", 1] if command in ("bench", "profile") else []
    report = work.tenon.json(*arguments, **only_on(core))
    assert (report["threads"], report["power"]["cores"]) == (1, [core])
    assert report["warnings"] == ["2 threads were asked for, but only 1 can run here"]
    text = work.tenon(*arguments, **only_on(core)).stdout
    assert f"with 1 thread on core {core} (power mode full)" in text


def test_compile_and_quantize_warn_once_of_a_mode_that_cannot_be_had(work):
    core = ALLOWED[0]
    model = work.convolutions()
    is_little = core in work.tenon.json("explain", model)["power"]["little_cores"]
    samples = work.samples([np.ones((1, 3, 16, 16), np.float32)])
    for command in (["compile"], ["quantize", "--calibration", samples]):
        arguments = [*command, model, "-o", work.path(".tenon"), "--json"]
        result = work.tenon(*arguments, "--power", "high" if is_little else "low", **only_on(core))
        assert result.stdout.count("falls back to no-bind") == 1
        assert result.stderr.count("falls back to no-bind") == 1


def test_an_unknown_mode_is_refused_with_the_choices(work, library):
    message = work.tenon("explain", work.subtraction(), "--power", "turbo", status=2).stderr
    assert "auto, high, low, full or no-bind" in message
    with pytest.raises(TenonError, match="one of auto, high, low, full, no-bind"):
        library.load(work.subtraction(), power="turbo")
