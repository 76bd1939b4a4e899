"""Whatever a plugin does to its process, `tenon conform` goes on and says what happened."""

import json
import os
import pty
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

# How many the fixture `erratic` selects by default.
CASES = 12


@pytest.mark.parametrize(
    ("does", "fault", "words"),
    [
        ("abort", "crash", "crashed (Aborted)"),
        ("exit", "crash", "ended the process with status 0"),
        ("hang", "timeout", "no answer in 1 s"),
        ("babble", "timeout", "no answer in 1 s"),
    ],
)
def test_the_cases_after_a_crash_or_a_hang_still_run(tenon, erratic, does, fault, words):
    result = tenon(*erratic(does), "--timeout", 1, "--json", status=1)
    report = json.loads(result.stdout)
    (failure,) = report["failures"]
    assert (failure["name"], failure["check"]) == ("results/Abs/float32/0", "results")
    assert failure["fault"] == fault
    assert words in failure["detail"]
    assert "last words" in failure["printed"]
    assert "Abs" in failure["graph"]
    assert (report["passed"], report["failed"], report["crashed"]) == (CASES - 1, 0, 1)
    assert result.stderr == ""


def test_the_printed_command_repeats_the_failure_alone(tenon, erratic_library, tmp_path):
    folder = tmp_path / "vendor's plugins"
    folder.mkdir()
    shutil.copy(erratic_library, folder)
    arguments = ["erratic", "--plugin-dir", folder, "-O", "erratic.does=err", "--seed", 7]
    report = tenon.json("conform", *arguments, "--filter", "results/Abs/float32", status=1)
    failure = report["failures"][0]
    again = subprocess.run(
        ["sh", "-c", failure["command"] + " --json"], capture_output=True, check=False
    )
    repeated = json.loads(again.stdout)
    assert repeated["failures"] == [failure]
    assert repeated["passed"] == 0


def test_a_failure_that_needs_the_earlier_cases_says_so(tenon, erratic):
    report = tenon.json(*erratic("tire", "results/Neg/float32"), status=1)
    assert "passed in a new process" in report["failures"][0]["detail"]


def test_a_plugin_that_always_hangs_is_given_up_on(tenon, erratic):
    report = tenon.json(*erratic("hang", "results/Abs/float32"), "--timeout", 0.5, status=1)
    assert report["crashed"] == 5
    assert report["not_run"] >= 4


@pytest.mark.parametrize(
    ("name", "fault"), [("crashes", "crash"), ("exits", "crash"), ("hangs", "timeout")]
)
def test_a_crash_or_hang_on_loading_is_one_failure(tenon, build_dir, name, fault):
    folder = build_dir / "tests/tools" / name
    arguments = [name, "--plugin-dir", folder, "--quick", "--timeout", 0.5, "--jobs", 2]
    report = tenon.json("conform", *arguments, status=1)
    assert [(each["name"], each["fault"]) for each in report["failures"]] == [("loading", fault)]
    assert (report["passed"], report["crashed"]) == (0, 1)


@pytest.mark.parametrize(("does", "fault"), [("abort", "crash"), ("hang", "timeout")])
def test_a_crash_or_hang_on_unloading_fails_the_run(tenon, erratic, does, fault):
    report = tenon.json(*erratic(f"{does}-on-close"), "--timeout", 1, status=1)
    assert [(each["name"], each["fault"]) for each in report["failures"]] == [("unloading", fault)]
    assert report["passed"] == CASES


def test_a_crash_in_the_reference_is_not_the_plugins(tenon, erratic, erratic_library, tmp_path):
    shutil.copy(erratic_library, tmp_path / "libtenon_reference.so")
    cases = erratic("nothing", "results/Abs/float32/0")
    report = tenon.json(*cases, "--plugin-dir", tmp_path, status=1)
    assert (report["errors"], report["crashed"], report["failed"]) == (1, 0, 0)
    assert report["failures"][0]["fault"] == "suite-error"


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children_of(parent):
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if stat.read_text().rpartition(") ")[2].split()[1] == str(parent):
                children.append(stat.parent.name)
        except (FileNotFoundError, ProcessLookupError):
            continue
    return children


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process_and_no_file(tenon, erratic, tmp_path, number):
    arguments = [*erratic("hang", "results/Abs/float32"), "-j", "2", "--junit", tmp_path / "x.xml"]
    # A shell makes its background jobs ignore Ctrl-C.
    command = ["env", "--default-signal=INT", tenon.program, *arguments]
    with subprocess.Popen(command) as process:
        wait_until(lambda: len(children_of(process.pid)) == 2)
        children = children_of(process.pid)
        process.send_signal(number)
    wait_until(lambda: not any(map(is_running, children)))
    assert not list(tmp_path.iterdir())


def test_a_terminal_shows_progress(tenon, erratic):
    ours, theirs = pty.openpty()
    command = [tenon.program, *erratic("nothing")]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    assert b"1 of %d, 0 failed: results/Abs/float32/0" % CASES in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
