"""Models for the brittle plugin, and what can be seen of helper processes from outside."""

import contextlib
import os
import time
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

X = np.arange(12, dtype=np.float32)
TERMS = np.linspace(1, 2, 12, dtype=np.float32)
Y = -(-X + TERMS)


def serialize(nodes, shape, **constants):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in "xy")
    weights = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "test", [x], [y], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def three_steps(terms=TERMS):
    """y = -(-x + terms)."""
    nodes = [
        helper.make_node("Neg", ["x"], ["a"]),
        helper.make_node("Add", ["a", "terms"], ["b"]),
        helper.make_node("Neg", ["b"], ["y"]),
    ]
    return serialize(nodes, terms.shape, terms=terms)


def negation():
    """Of any length."""
    return serialize([helper.make_node("Neg", ["x"], ["y"])], ["n"])


def backends_of(report):
    return {step["backend"] for step in report["steps"]}


def helper_of(report):
    return report["backends"][0]["helper_pid"]


def mappings(process="self"):
    return Path(f"/proc/{process}/maps").read_text()


def status_of(process):
    """Its name, state and parent; nothing once it is gone."""
    with contextlib.suppress(OSError):
        name, _, rest = Path(f"/proc/{process}/stat").read_text().partition("(")[2].rpartition(")")
        state, parent = rest.split()[:2]
        return name, state, int(parent)
    return None


def helpers():
    """This process's, zombies included."""
    statuses = {int(entry.name): status_of(entry.name) for entry in Path("/proc").glob("[0-9]*")}
    return {
        process
        for process, status in statuses.items()
        if status and (status[0], status[2]) == ("tenon-helper", os.getpid())
    }


def descriptors(process="self"):
    targets = []
    for link in Path(f"/proc/{process}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(str(link.readlink()))
    return targets


def remains():
    """All that isolation could leave behind in this process."""
    shared = sorted(name for name in descriptors() if name.startswith(("socket:", "/memfd:tenon")))
    return helpers(), shared, mappings().count("tenon-mailbox")


def wait_until(is_done):
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.005)
