"""`tenon diff` names the node at which a plugin is at fault, and outlives the plugin."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

# The plugin, and what the audit finds; None where it is the comparison that finds the node.
FAULTS = {
    "last_column": None,
    "ignores_axis": None,
    "wrong_when_empty": None,
    "wrong_when_large": None,
    "secretly_half": None,
    "writes_past_end": "overrun",
    "writes_before_start": "underrun",
    "writes_past_workspace": "overrun",
    "reads_past_end": "overread",
    "leaves_unwritten": "unwritten",
    "changes_input": "changed-input",
    "trusts_workspace": "stale-memory",
    "keeps_graph": "kept-pointer",
    "drifts": "unrepeatable",
    "needs_order": "unrepeatable",
    "aborts": "crash",
    "crashes_compiling": "crash",
    "hangs": "timeout",
    "fails_to_run": "failed-call",
    "declines_silently": "no-message",
}


@pytest.fixture
def diff(tenon, plugin_with, tmp_path):
    """Gives the arguments that compare a plugin on a model of six nodes."""

    def node(op, inputs, name, **attributes):
        return helper.make_node(op, inputs, [name], name=name, **attributes)

    def value(name, shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    nodes = [
        node("Neg", ["x"], "neg"),
        node("Softmax", ["neg"], "softmax", axis=0),
        node("Sqrt", ["softmax"], "sqrt"),
        node("ReduceSum", ["nothing", "axes"], "sum"),
        node("Add", ["sqrt", "sum"], "add"),
        node("Tanh", ["add"], "y"),
    ]
    inputs = [value("x", [40, 500]), value("nothing", [40, 0])]
    axes = numpy_helper.from_array(np.array([1], np.int64), "axes")
    graph = helper.make_graph(nodes, "test", inputs, [value("y", [40, 500])], [axes])
    model = tmp_path / "model.onnx"
    proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    model.write_bytes(proto.SerializeToString())

    def arguments(name):
        limit = ["--timeout", 1] if name == "hangs" else []
        return ["diff", model, "--plugin-dir", plugin_with(name).parent, "--backend", name, *limit]

    return arguments


@pytest.mark.parametrize(("name", "fault"), FAULTS.items())
def test_the_faulty_node_is_named(tenon, diff, name, fault):
    report = tenon.json(*diff(name), status=1)
    assert report["first_mismatch"] == ("sum" if name == "wrong_when_empty" else "softmax")
    assert (report["breach"] and report["breach"]["fault"]) == fault


@pytest.mark.parametrize("name", ["faultless", "half_only"])
def test_a_faultless_plugin_agrees(tenon, diff, name):
    report = tenon.json(*diff(name))
    assert (report["first_mismatch"], report["breach"], report["audited"]) == (None, None, [name])
    assert len(report["layers"]) == 6


def test_the_text_names_the_node_and_the_fault(tenon, diff):
    text = tenon(*diff("writes_past_workspace"), status=1).stdout
    assert 'writes_past_workspace is at fault at node "softmax" (overrun)' in text
    assert "They agree" not in text


def test_a_plugin_that_its_class_selects_is_audited(tenon, diff):
    assert tenon.json(*diff("aborts")[:-1], "npu", status=1)["first_mismatch"] == "softmax"


@pytest.mark.parametrize(("name", "fault"), [("aborts", "crash"), ("hangs", "timeout")])
def test_without_the_audit_a_crash_or_a_hang_is_still_survived(tenon, diff, name, fault):
    report = tenon.json(*diff(name), "--no-audit", status=1)
    assert (report["first_mismatch"], report["breach"]["fault"]) == (None, fault)


def test_a_backend_that_is_lost_is_not_replaced_by_its_fallback(tenon, diff):
    result = tenon(*diff("aborts"), "--no-audit", "--isolate", status=1)
    assert "nothing to compare" in result.stderr


def test_a_plugin_that_crashes_as_it_loads_is_named(tenon, diff):
    assert "while loading" in tenon(*diff("crashes_loading"), status=1).stderr
