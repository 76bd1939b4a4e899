"""The Python package."""

import gc
import os
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnxruntime
import pytest

from onnx_graphs import assert_same, floats, make_graph, make_model, node, run_oracle

X = floats(2, 3)
TWO_OUTPUTS = make_model([node("Relu", "x"), node("Neg", "x", "z")], {"x": X}, "y z", free=True)


@pytest.fixture
def load(package):
    return lambda model=TWO_OUTPUTS, **settings: package.InferenceSession(
        model.SerializeToString(), **settings
    )


def test_a_script_for_onnx_runtime_gets_the_same_from_tenon(package, shared):
    def script(module):
        file = shared / "corpus/mnist_cntk/model.onnx"
        session = module.InferenceSession(file, None, providers=["CPUExecutionProvider"])
        ports = [(x.name, x.shape, x.type) for x in session.get_inputs() + session.get_outputs()]
        return ports, session.run(None, {ports[0][0]: floats(*ports[0][1])}, None)

    (ports, outputs), (expected_ports, expected) = script(package), script(onnxruntime)
    assert ports == expected_ports
    assert_same(outputs, expected, atol=1e-4)


def test_outputs_are_chosen_by_name(load):
    session = load()
    y, z = run_oracle(TWO_OUTPUTS, {"x": X})
    assert_same(session.run(["z", "y"], {"x": X}), [z, y])
    assert_same(session.run(["z"], {"x": X}), [z])
    assert_same(session.run([], {"x": X}), [y, z])
    (port,) = set(session.get_inputs())
    assert (port.shape, port.type, port.dtype) == ([None, None], "tensor(float)", np.float32)


def test_onnx_runtimes_run_options_are_refused_rather_than_ignored(package, load):
    with pytest.raises(package.Error, match="cancel"):
        load().run(None, {"x": X}, onnxruntime.RunOptions())


def test_outputs_are_the_callers_whatever_becomes_of_the_session(load):
    session = load()
    outputs = [session.run(["z"], {"x": X + i})[0] for i in range(40)]
    outputs[0][...] = 7
    del session
    gc.collect()
    assert_same(outputs, [np.full_like(X, 7), *(-(X + i) for i in range(1, 40))])


def test_outputs_that_are_inputs_constants_or_twins_can_be_written(load):
    nodes = [node("Identity", "x"), node("Identity", "c", "z")]
    nodes += [node("Neg", "x", "a"), node("Neg", "x", "b")]
    session, x = load(make_model(nodes, {"x": X}, "y z a b", {"c": X * 2})), X.copy()
    for _ in range(2):
        outputs = session.run(None, {"x": x})
        for output, expected in zip(outputs, [X, X * 2, -X, -X], strict=True):
            assert_same([output], [expected])
            output[...] = 0


def test_nothing_is_copied(load):
    """A copy by the core would be in its budget, and one by NumPy in the process's peak."""
    x = floats(1024, 1024)
    session = load(make_model([node("Neg", "x")], {"x": x}))
    tracemalloc.start()
    (y,) = session.run(None, {"x": x})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10
    address = y.ctypes.data
    del y
    assert session.run(None, {"x": x})[0].ctypes.data == address
    assert session.trace({"x": x})["memory"]["peak_bytes"] < x.nbytes * 1.1


@pytest.mark.parametrize("dtype", [*"?bhilBHILefd", ml_dtypes.bfloat16])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_every_type_passes_both_ways(load, dtype, shape):
    x = np.asarray(np.abs(floats(*shape)) * 9).astype(dtype)
    session = load(make_model([node("Transpose", "x")], {"x": x}))
    (y,) = session.run(None, {"x": x})
    assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, x.T.shape, x.T.tobytes())
    assert session.get_inputs()[0].dtype == x.dtype


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, misaligned, np.ndarray.tolist, lambda x: x.astype(">f4")],
    ids=["strided", "misaligned", "list", "big-endian"],
)
def test_an_input_in_any_form_is_read_rightly(load, form):
    assert_same(load().run(["z"], {"x": form(X)}), [-X])


@pytest.mark.parametrize(
    ("names", "feeds", "message"),
    [
        (["w"], {"x": X}, "there is no output 'w'"),
        ("y", {"x": X}, "named in a list"),
        (None, [X], "in a dict by name"),
        (None, {"w": X}, 'no input "w"'),
        (None, {}, '"x"'),
        (None, {"x": X.astype(np.float64)}, "float64"),
        (None, {"x": X.astype(np.complex64)}, "a type that Tenon lacks"),
        (None, {"x": X[0]}, '"x"'),
    ],
)
def test_a_wrong_call_is_an_error_and_the_session_lives_on(package, load, names, feeds, message):
    session = load()
    with pytest.raises(package.Error, match=message):
        session.run(names, feeds)
    assert_same(session.run(["z"], {"x": X}), [-X])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"thread": 2}, "thread"),
        ({"providers": ["CUDAExecutionProvider", "CPUExecutionProvider"]}, 'backend="cpu"'),
        ({"sess_options": onnxruntime.SessionOptions()}, "threads=N"),
        ({"log_level": "loud"}, "one of debug"),
        ({"backend": "cpu\0"}, "zero byte"),
    ],
)
def test_a_wrong_option_is_named(package, load, settings, message):
    with pytest.raises(package.Error, match=message) as failure:
        load(**settings)
    assert failure.value.status == "invalid"


def test_options_reach_the_core(package, load):
    trace = load(backend="reference", threads=1, memory_limit="1M").trace({"x": X})
    assert {step["backend"] for step in trace["steps"]} == {"reference"}
    assert (trace["threads"], trace["memory"]["limit_bytes"]) == (1, 1 << 20)
    assert "reference" in [plugin["name"] for plugin in package.plugins()]


def test_threads_share_a_session(load):
    session = load()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda i: session.run(["z"], {"x": X + i})[0], range(400)))
    assert_same(results, [-(X + i) for i in range(400)])


def test_python_goes_on_during_a_run_and_can_cancel_it(package, load):
    body = make_graph([node("Identity", "c", "d"), node("Neg", "v", "w")], "icv", "d w")
    session = load(make_model([node("Loop", "- - x", body=body)], {"x": X}))
    with ThreadPoolExecutor(1) as pool:
        endless = pool.submit(session.run, None, {"x": X})
        while not endless.done():
            time.sleep(0.01)
            session.cancel()
    assert endless.exception().status == "cancelled"
    assert isinstance(endless.exception(), package.Error)


DAEMONS = """
import sys, threading, time, numpy, tenon
session = tenon.InferenceSession(bytearray(sys.stdin.buffer.read()))
def work():
    while True:
        session.run(None, {"x": numpy.ones((200, 300), "f")})
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""


def test_python_may_end_while_daemon_threads_run(python):
    assert python("-c", DAEMONS, given=TWO_OUTPUTS.SerializeToString()) == ""


FORKING = """
import os, signal, sys, numpy, tenon
session = tenon.InferenceSession(sys.stdin.buffer.read(), threads=2)
x = numpy.ones((2000, 3000), "f")
def run():
    print(session.run(["z"], {"x": x})[0].max(), flush=True)
run()
if os.fork() == 0:
    signal.alarm(100)
    sys.exit(run())
print(os.wait()[1])
run()
"""


def test_a_forked_worker_runs_a_model_that_its_parent_loaded(python):
    printed = python("-c", FORKING, given=TWO_OUTPUTS.SerializeToString())
    assert printed.split() == ["-1.0", "-1.0", "0", "-1.0"]


def test_what_earlier_runs_left_does_not_count_against_a_run(package, load):
    def run(megabytes):
        return session.run(None, {"x": np.ones(int(megabytes * (1 << 18)), np.float32)})[0]

    session = load(make_model([node("Neg", "x")], {"x": X[0]}, free=True), memory_limit="10M")
    assert [run(size).nbytes >> 20 for size in (7, 8)] == [7, 8]
    assert len([run(1) for _ in range(9)]) == 9
    small = []
    for _ in range(20):
        assert run(8)[-1] == -1
        small.append(run(0.001))
    with pytest.raises(package.Error, match="memory limit"):
        run(11)


def test_kept_outputs_feed_another_session(package, load):
    first, second = load(), load()
    y, z = first.run(None, {"x": first.upload(X)}, keep_on_device=["z"])
    assert isinstance(z, package.DeviceTensor)
    assert (z.shape, z.dtype) == (X.shape, X.dtype)
    with pytest.raises(package.Error, match="not asked for"):
        first.run(["y"], {"x": X}, keep_on_device=["z"])
    assert_same([np.asarray(z)], [-X])
    assert_same([y, z.numpy(), *second.run(["z"], {"x": z})], [np.maximum(X, 0), -X, X])


def test_a_saved_model_loads_from_a_path_that_is_not_utf8(package, load, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.tenon")
    assert load().save(path, [{"x": (2, 3)}])["sizes"] == [[{"name": "x", "shape": [2, 3]}]]
    assert_same(package.InferenceSession(path).run(["z"], {"x": X}), [-X])


def test_the_package_holds_the_command(package, python):
    assert package.__version__ in python("-m", "tenon", "--version")
