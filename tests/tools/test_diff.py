"""`tenon diff`, with a plugin that is wrong on request."""

import numpy as np
import pytest
from onnx import helper

from workbench import node, strict_json, value


@pytest.fixture
def sloppy(faulty):
    return [*faulty("sloppy"), "--backend", "sloppy"]


@pytest.fixture
def chain(work):
    """Neg, Exp and Abs in turn."""
    nodes = [node("Neg", ["x"], "neg"), node("Exp", ["neg"], "exp"), node("Abs", ["exp"], "abs")]
    return work.model(nodes, [value("x", [2, 2])], [value("abs", [2, 2])])


def test_a_right_plugin_agrees(tenon, chain, sloppy):
    report = tenon.json("diff", chain, *sloppy, "-O", "sloppy.wrong=none")
    assert report["first_mismatch"] is None
    assert [layer["name"] for layer in report["layers"]] == ["neg_node", "abs_node"]
    assert [backend["name"] for backend in report["against"]["backends"]] == ["reference"]
    assert "They agree" in tenon("diff", chain, *sloppy, "-O", "sloppy.wrong=none").stdout


@pytest.mark.parametrize(("wrong", "first"), [("Neg", "neg_node"), ("Abs", "abs_node")])
def test_the_first_wrong_node_is_named(tenon, chain, sloppy, wrong, first):
    arguments = ["diff", chain, *sloppy, "-O", f"sloppy.wrong={wrong}"]
    report = tenon.json(*arguments, status=1)
    assert report["first_mismatch"] == first
    assert not report["outputs"][0]["agrees"]
    assert f'first part at node "{first}"' in tenon(*arguments, status=1).stdout


@pytest.mark.parametrize(("attributes", "status"), [({}, 1), ({"seed": 3.0}, 0)])
def test_a_difference_from_random_numbers_is_explained(work, attributes, status):
    nodes = [
        helper.make_node("RandomNormalLike", ["x"], ["noise"], **attributes),
        node("Add", ["x", "noise"], "y"),
    ]
    model = work.model(nodes, [value("x", [8, 8])], [value("y", [8, 8])])
    result = work.tenon("diff", model, status=status)
    assert ("draws random numbers" in result.stderr) == (status == 1)


def test_the_error_is_relative_and_held_to_the_tolerance(work, chain, sloppy):
    array = np.float32([[3, 4], [0, 0]])
    arguments = ["diff", chain, "-i", work.array(array), *sloppy, "-O", "sloppy.wrong=Neg"]
    report = work.tenon.json(*arguments, "--tolerance", 0.19, status=1)
    assert report["layers"][0]["relative_error"] == pytest.approx(1 / np.linalg.norm(array))
    assert report["layers"][0]["worst"] == "element [0, 0] is -2 instead of -3"
    assert work.tenon.json(*arguments, "--tolerance", 0.21)["tolerance"] == 0.21


def test_generated_inputs_are_the_same_each_time(tenon, chain, sloppy):
    first, second = (tenon.json("diff", chain, *sloppy, status=1)["layers"] for _ in range(2))
    assert first == second


def test_a_fault_that_the_outputs_hide_is_found(work, sloppy):
    nodes = [node("Abs", ["x"], "abs"), node("Sign", ["abs"], "y")]
    model = work.model(nodes, [value("x", [4])], [value("y", [4])])
    report = work.tenon.json("diff", model, *sloppy, status=1)
    assert report["first_mismatch"] == "abs_node"
    assert report["outputs"][0]["agrees"]


@pytest.mark.parametrize("error", ["nan", "inf"])
def test_nan_or_infinity_on_one_side_is_a_mismatch_at_any_tolerance(tenon, chain, sloppy, error):
    arguments = [*sloppy, "-O", f"sloppy.error={error}", "--tolerance", "1e30", "--json"]
    report = strict_json(tenon("diff", chain, *arguments, status=1).stdout)
    assert report["first_mismatch"] == "abs_node"


def test_nan_on_both_sides_agrees(work, chain, sloppy):
    file = work.array(np.float32([[1, np.nan], [np.inf, -np.inf]]))
    report = work.tenon.json("diff", chain, "-i", file, *sloppy, "-O", "sloppy.error=0")
    assert report["first_mismatch"] is None


def test_a_fault_inside_a_subgraph_is_found_at_the_output(work, sloppy):
    def branch(op, name):
        return helper.make_graph([node(op, ["x"], name)], name, [], [value(name, [4])])

    choice = node("If", ["c"], "y", then_branch=branch("Abs", "a"), else_branch=branch("Neg", "b"))
    model = work.model([choice], [value("c", [], bool), value("x", [4])], [value("y", [4])])
    report = work.tenon.json("diff", model, *sloppy, status=1)
    assert report["first_mismatch"] == "y"
    assert report["unwatched_steps"] == 1


def test_the_standard_can_be_another_backend(tenon, chain, faulty):
    arguments = [*faulty("sloppy"), "--backend", "reference", "--against", "sloppy"]
    assert tenon.json("diff", chain, *arguments, status=1)["first_mismatch"] == "abs_node"


def test_a_backend_that_ran_nothing_is_not_vouched_for(work, sloppy):
    assert "sloppy ran no step" in work.tenon("diff", work.subtraction(), *sloppy).stderr


def test_fused_steps_in_another_layout_are_compared_as_they_run(work, cpu_plugin):
    report = work.tenon.json("diff", work.convolutions(), "--backend", cpu_plugin, "--strict")
    assert report["first_mismatch"] is None
    assert [layer["nodes"] for layer in report["layers"] if "Conv" in layer["ops"]] == [
        ["conv1_node", "relu1_node"],
        ["conv2_node", "y_node"],
    ]


def test_a_step_that_converts_for_a_fused_one_does_not_split_it(work, cpu_plugin):
    nodes = [node("MatMul", ["x", "w"], "product"), node("Relu", ["product"], "y")]
    ends = [[value(name, [8, 8], np.float16)] for name in "xy"]
    model = work.model(nodes, *ends, w=np.full((8, 8), 0.1, np.float16))
    report = work.tenon.json("diff", model, "--backend", cpu_plugin, "--strict")
    assert [layer["nodes"] for layer in report["layers"]] == [["product_node", "y_node"]]
    assert report["tolerance"] == 1e-2


@pytest.mark.parametrize("side", ["--backend", "--against"])
def test_a_missing_backend_is_not_replaced_by_its_fallback(tenon, chain, side):
    assert "nothing to compare" in tenon("diff", chain, side, "npu", status=1).stderr


def test_a_tiny_error_near_zero_is_forgiven_in_a_layer_but_not_in_an_output(work, sloppy):
    nodes = [node("Abs", ["x"], "abs"), node("Neg", ["abs"], "y")]
    model = work.model(nodes, [value("x", [1])], [value("y", [1])])
    arguments = ["-i", work.array(np.float32([1e-6])), *sloppy, "-O", "sloppy.error=1e-7"]
    report = work.tenon.json("diff", model, *arguments, status=1)
    assert [layer["agrees"] for layer in report["layers"]] == [True, True]
    assert report["first_mismatch"] == "y"
