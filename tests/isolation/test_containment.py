"""Whatever an isolated plugin does, the call finishes elsewhere and the report says why."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from isolated import X, Y, backends_of, helper_of, helpers, mappings, negation, remains, status_of, wait_until
from tenon_ctypes import TenonError

FAULTS = {
    "crash": "crashed (signal 11, Segmentation fault)",
    "abort": "crashed (signal 6, Aborted)",
    "exit": "exited (status 7)",
    "hang": "hung (no answer in 1 s)",
}
ACTIVITIES = {
    "load": "loading",
    "list_devices": "listing devices",
    "open": "opening the device",
    "supports": "answering for nodes",
    "compile": "compiling",
    "fill": "compiling",
    "create_buffer": "compiling",
    "describe": "compiling",
    "create_runner": "preparing to run",
    "run": "running",
}
CASES = [(fault, call) for fault in ("crash", "exit") for call in ACTIVITIES]
CASES += [("abort", "compile"), ("hang", "load"), ("hang", "compile"), ("hang", "run")]


def assert_finished_elsewhere(session, story, plugin="brittle"):
    report = session.trace([X])
    np.testing.assert_array_equal(session.outputs()[0], Y)
    assert report["steps"]
    assert plugin not in backends_of(report)
    assert any(plugin in warning and story in warning for warning in report["warnings"]), report


@pytest.mark.parametrize(("fault", "call"), CASES)
def test_the_same_call_finishes_on_the_next_backend(load, fault, call):
    before = remains()
    session = load(f"{fault} {call}", isolate_timeout=1 if fault == "hang" else 60).session()
    assert_finished_elsewhere(session, f"helper process {FAULTS[fault]} while {ACTIVITIES[call]}")
    assert remains() == before


@pytest.mark.parametrize("call", ["load", "open", "supports", "compile", "run"])
def test_strict_mode_fails_with_what_happened(load, call):
    with pytest.raises(TenonError, match=rf"crashed \(signal 11.* while {ACTIVITIES[call]}"):
        load(f"crash {call}", strict=True).session().run([X])


@pytest.mark.parametrize("call", ["load", "compile", "run"])
def test_a_plugin_that_scribbles_over_the_shared_memory_is_dropped(load, call):
    assert_finished_elsewhere(load(f"scribble {call}").session(), f"while {ACTIVITIES[call]}")


def test_a_step_with_a_node_that_does_not_exist_is_not_believed(load):
    session = load("invent_node describe").session()
    assert_finished_elsewhere(session, "sent a damaged reply while compiling")


def test_a_plugin_cannot_damage_the_inputs(load):
    x = X.copy()
    np.testing.assert_array_equal(load("spoil_input run").session().run([x])[0], Y)
    np.testing.assert_array_equal(x, X)


def test_a_crash_at_a_new_size_is_contained(load):
    session = load("crash reshape", negation()).session()
    assert backends_of(session.trace([X])) == {"brittle"}
    report = session.trace([X[:5]])
    np.testing.assert_array_equal(session.outputs()[0], -X[:5])
    assert "while compiling for new sizes" in report["warnings"][0]


@pytest.mark.parametrize("backend", ["brittle_cpu", "cpu", "auto,brittle_cpu"])
@pytest.mark.parametrize("call", ["load", "open", "run"])
def test_a_cpu_plugin_that_crashed_does_not_come_back_as_the_fallback(load, backend, call):
    settings = {"backend": backend, "measure": False, "options": {"brittle_cpu.label": "set"}}
    session = load(f"crash {call}", plugin="brittle_cpu", **settings).session()
    if backend.startswith("auto") and call == "run":
        # By cost, it may never be given a node.
        np.testing.assert_array_equal(session.run([X])[0], Y)
    else:
        assert_finished_elsewhere(session, "crashed", "brittle_cpu")
    assert "libtenon_brittle" not in mappings()


@pytest.mark.parametrize("backend", ["gpu", "npu", "auto"])
def test_looking_for_a_class_survives_a_plugin_that_crashes_on_load(load, backend):
    session = load("crash load", backend=backend, exclude="opencl").session()
    assert_finished_elsewhere(session, "while loading")


def test_listing_plugins_survives_one_that_crashes(library, folder_of, monkeypatch):
    monkeypatch.setenv("BRITTLE_FAULT", "crash list_devices")
    plugins = {p["name"]: p for p in library.plugins(isolate=True, plugin_dir=folder_of("brittle"))}
    assert plugins["brittle"]["reason"].endswith("while listing devices")
    assert plugins["brittle"]["options"][0]["key"] == "label"
    assert plugins["reference"]["usable"]


def test_killing_the_helper_in_the_middle_of_runs_gives_the_right_outputs(load, mark):
    before = remains()
    model = load("hang run")
    sessions = [model.session() for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(session.trace, [X]) for session in sessions]
        wait_until(mark.read_text)
        wait_until(lambda: mappings().count("tenon-mailbox") >= 2 * len(sessions))
        (process,) = helpers()
        os.kill(process, signal.SIGKILL)
        reports = [run.result() for run in runs]
    for session, report in zip(sessions, reports, strict=True):
        np.testing.assert_array_equal(session.outputs()[0], Y)
        assert "was killed (signal 9, Killed) while running" in report["warnings"][0]
    assert remains() == before


def test_a_process_that_the_plugin_started_ends_with_its_helper(load, mark):
    assert_finished_elsewhere(load("orphan compile").session(), "while compiling")
    wait_until(lambda: (status := status_of(int(mark.read_text()))) is None or status[1] == "Z")


def test_killing_one_models_helper_leaves_anothers_alone(load):
    first, second = load().session(), load().session()
    os.kill(helper_of(first.trace([X])), signal.SIGKILL)
    assert_finished_elsewhere(first, "was killed")
    report = second.trace([X])
    assert (backends_of(report), report["warnings"]) == ({"brittle"}, [])


def test_a_kept_output_outlasts_the_helper(load):
    session = load("crash run 2").session()
    session.keep_on_device(0)
    (kept,) = session.run([X])
    assert (kept.backend, kept.is_on_device) == ("brittle", False)
    np.testing.assert_array_equal(session.run([kept])[0].read(), load().session().run([Y])[0])
    np.testing.assert_array_equal(kept.read(), Y)


@pytest.mark.parametrize(
    ("fault", "story"),
    [
        ("crash destroy_runner", "while freeing a runner"),
        ("abort destroy_program", "while freeing a program"),
        ("hang close", "hung (no answer in 1 s) while closing the device"),
        ("crash unload", "while unloading"),
    ],
)
def test_a_faulty_teardown_is_only_a_warning(load, capfd, fault, story):
    session = load(fault, isolate_timeout=1 if "hang" in fault else 60).session()
    assert backends_of(session.trace([X])) == {"brittle"}
    del session
    assert story in capfd.readouterr().err


def test_a_long_compile_that_reports_progress_is_no_hang(load):
    report = load("dawdle compile", isolate_timeout=1).session().trace([X])
    assert backends_of(report) == {"brittle"}
    assert report["plan_ms"] > 1000


def test_what_was_logged_just_before_a_crash_is_not_lost(load, capfd):
    load("crash run").session().run([X])
    log = capfd.readouterr().err
    assert log.index("brittle: about to crash") < log.index("brittle was lost")
