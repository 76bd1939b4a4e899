"""Device tensors and futures through the C API, on a backend with no memory of its own."""

import os
import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto, helper

from onnx_graphs import make_graph, make_model, node
from tenon_ctypes import Status, TenonError


def load(library, nodes, inputs, outputs):
    graph = helper.make_graph(nodes, "test", inputs, outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    return library.load(model.SerializeToString(), backend="reference")


def floats(name):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n"])


@pytest.fixture
def subtraction(library):
    return load(library, [helper.make_node("Sub", "ab", "y")], map(floats, "ab"), [floats("y")])


def test_a_kept_output_says_that_it_is_on_the_host_and_still_works(subtraction):
    session = subtraction.session()
    session.keep_on_device(0)
    step = subtraction.upload(np.float32([1, 2]))
    (first,) = session.run([np.float32([10, 20]), step])
    (second,) = session.run({"b": step, "a": first})
    assert (first.backend, first.device, first.is_on_device) == ("reference", "any CPU", False)
    assert (first.dtype, first.shape) == (np.float32, (2,))
    assert session.traffic() == (0, 0)
    session.keep_on_device()
    assert session.outputs()[0].read().tolist() == [8, 16]
    assert session.run([second, step])[0].tolist() == [7, 14]
    assert first.read().tolist() == [9, 18]


@pytest.mark.parametrize("array", [np.int8(3), np.zeros((2, 0)), np.eye(3, dtype=bool)[::2]])
def test_any_array_is_uploaded_and_read_back(subtraction, array):
    np.testing.assert_array_equal(subtraction.upload(array).read(), array, strict=True)


def test_a_future_keeps_its_inputs_and_waits_when_it_is_dropped(subtraction):
    session = subtraction.session()
    session.submit([np.arange(1 << 20, dtype=np.float32), np.float32([1])])
    np.testing.assert_array_equal(session.outputs()[0], np.arange(1 << 20) - 1)


def test_a_future_carries_the_error_of_its_own_run(subtraction):
    session = subtraction.session()
    failed = session.submit([np.float32([1, 2]), np.float32([1, 2, 3])])
    assert failed.wait_for(float("inf"))
    with pytest.raises(TenonError, match="cannot broadcast"):
        failed.wait()
    assert session.submit([np.float32([3]), np.float32([1])]).wait() > 0
    assert session.outputs()[0].tolist() == [2]
    del session
    with pytest.raises(TenonError) as caught:
        failed.wait()
    assert failed.is_ready()
    assert caught.value.status == Status.INVALID


FORKING_APP = """
import ctypes, os, signal, sys, numpy, tenon_ctypes
library = tenon_ctypes.Library(sys.argv[1])
session = library.load(sys.stdin.buffer.read(), backend="reference").session()
endless = session.submit([numpy.zeros(2, "f")])
if os.fork() == 0:
    signal.alarm(25)  # Sooner than the main thread would give up on a run of its own.
    ctypes.CDLL(None).exit(0)
print(os.wait()[1], endless.is_ready())
session.cancel()
"""


def test_a_forked_child_exits_without_waiting_for_its_parents_run(build_dir):
    body = make_graph([node("Identity", "c", "d"), node("Neg", "v", "w")], "icv", "d w")
    model = make_model([node("Loop", "- - x", body=body)], {"x": np.zeros(2, np.float32)})
    printed = subprocess.check_output(
        [sys.executable, "-c", FORKING_APP, build_dir],
        input=model.SerializeToString(),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        timeout=100,
    )
    assert printed.split() == [b"0", b"False"]
