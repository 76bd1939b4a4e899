"""The helper among other processes: the app's signals, descriptors and death, and the command."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from isolated import X, Y, backends_of, descriptors, helper_of, mappings, status_of, wait_until
from tenon_ctypes import Library


@pytest.fixture
def arguments(model_file, folder_of):
    x = model_file.with_name("x.npy")
    np.save(x, X)
    return [model_file, "-i", x, "--plugin-dir", folder_of("brittle"), "--no-cache"]


def with_fault(fault):
    return {**os.environ, "BRITTLE_FAULT": fault}


def test_the_helper_has_none_of_the_apps_descriptors(load, tmp_path):
    with (tmp_path / "open").open("w") as file:
        os.set_inheritable(file.fileno(), True)
        session = load().session()
        assert file.name in descriptors()
        assert file.name not in descriptors(helper_of(session.trace([X])))


def test_the_helper_outlives_the_thread_that_started_it_and_an_interrupt(load):
    with ThreadPoolExecutor() as pool:
        session = pool.submit(load).result().session()
    os.kill(helper_of(session.trace([X])), signal.SIGINT)
    assert backends_of(session.trace([X])) == {"brittle"}


@pytest.mark.parametrize(
    ("fault", "story"),
    [("crash run", "signal 11"), ("exit run", "exited or was killed"), ("hang run", "hung")],
)
def test_an_app_may_ignore_sigchld(load, fault, story):
    former = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        session = load(fault, isolate_timeout=1 if "hang" in fault else 60).session()
        assert story in session.trace([X])["warnings"][0]
    finally:
        signal.signal(signal.SIGCHLD, former)
    np.testing.assert_array_equal(session.outputs()[0], Y)


def test_the_helper_ends_with_the_app_even_while_its_plugin_hangs(build_dir, arguments, mark):
    command = [build_dir / "bin" / "tenon", "run", *arguments, "--backend", "brittle", "--isolate"]
    with subprocess.Popen(command, env=with_fault("hang run")) as app:
        try:
            wait_until(mark.read_text)
        finally:
            app.kill()
    # It is an orphan now, which not every system reaps.
    wait_until(lambda: (status := status_of(mark.read_text())) is None or status[1] == "Z")


FORKING_APP = """
import os, sys, numpy, tenon_ctypes
build, model, folder = sys.argv[1:]
settings = dict(backend="brittle", isolate=True, plugin_dir=folder, threads=1, cache=False)
session = tenon_ctypes.Library(build).load(model, **settings).session()
def run():
    print(session.trace([numpy.zeros(12, "f")])["steps"][0]["backend"] == "brittle", flush=True)
run()
if os.fork() == 0:
    sys.exit(run())
os.wait()
run()
"""


def test_a_forked_app_leaves_its_parents_helper_alone(build_dir, model_file, folder_of):
    command = [sys.executable, "-c", FORKING_APP, build_dir, model_file, folder_of("brittle")]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output(command, env=environment, text=True, timeout=100)
    assert output.split() == ["True", "False", "True"]


def test_the_helper_is_found_wherever_libtenon_is_moved(build_dir, tmp_path, model_file):
    (tmp_path / "lib" / "tenon").mkdir(parents=True)
    for name in ("libtenon.so", "tenon/tenon-helper", "tenon/libtenon_reference.so"):
        shutil.copy(build_dir / "lib" / name, tmp_path / "lib" / name)
    session = Library(tmp_path).load(model_file, backend="reference", isolate=True).session()
    assert f"{tmp_path}/lib/tenon/tenon-helper" in mappings(helper_of(session.trace([X])))


def test_a_plugin_that_prints_does_not_spoil_json(tenon, arguments):
    options = ["--backend", "brittle", "--isolate", "--json"]
    result = tenon("explain", *arguments, *options, env=with_fault("print run"))
    assert backends_of(json.loads(result.stdout)) == {"brittle"}
    assert "chatter" in result.stderr


def test_the_command_refuses_a_plugin_that_crashes_on_load_unless_it_is_isolated(tenon, arguments):
    command = ["run", *arguments, "--backend", "brittle"]
    crashing = with_fault("crash load")
    assert "crashed" in tenon(*command, env=crashing, status=1).stderr
    assert "while loading" in tenon(*command, "--isolate", env=crashing).stderr
    assert (
        "while loading" in tenon(*command, "--isolate", "--strict", env=crashing, status=1).stderr
    )
    assert "crashed" in tenon(*command, "--isolate-timeout=9", env=crashing, status=1).stderr
    result = tenon(*command, "--isolate", "--isolate-timeout", "0.25", env=with_fault("hang load"))
    assert "hung (no answer in 0.25 s) while loading" in result.stderr


def test_auto_leaves_out_a_plugin_that_crashes_on_load(tenon, arguments):
    result = tenon("run", *arguments, "--backend", "auto", env=with_fault("crash load"))
    assert '"brittle" crashed' in result.stderr
    assert "auto leaves it out" in result.stderr
