"""What run, bench, explain and profile report."""

import re
import shlex

import numpy as np
import pytest

from workbench import node, value

QUICK = ["--warmup", 0, "--repeats", 3]


def test_run_summarises_each_output(work):
    array = np.float32([[1, 2, 3, 4], [np.nan, -np.inf, 7, -5]])
    model = work.model([node("Neg", ["x"], "y")], [value("x", [2, 4])], [value("y", [2, 4])])
    arguments = ["run", model, "-i", work.array(array), "--backend", "reference"]
    assert work.tenon.json(*arguments)["outputs"] == [
        {
            "name": "y",
            "dtype": "float32",
            "shape": [2, 4],
            "min": -7,
            "max": 5,
            "mean": -2,
            "nans": 1,
            "infinities": 1,
            "file": None,
        }
    ]
    text = work.tenon(*arguments).stdout
    assert "min -7, max 5, mean -2" in text
    assert "1 NaN and 1 infinite" in text
    assert "1 step on reference" in text


def test_bench_reports_ordered_times_and_where_it_ran(work, cpu_plugin):
    cache = ["--cache-dir", work.folder, "--no-cache"]
    report = work.tenon.json("bench", work.convolutions(), "--repeats", 7, "--threads", 1, *cache)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p99_ms"] <= report["max_ms"]
    assert report["min_ms"] <= report["avg_ms"] <= report["max_ms"]
    assert report["init_ms"] > 0
    assert report["first_ms"] > 0
    assert report["repeats"] == 7
    assert report["threads"] == 1
    assert report["cache"] == {"hits": 0, "misses": 0}
    assert [backend["name"] for backend in report["backends"]] == [cpu_plugin]


def test_the_median_of_two_runs_is_their_mean(work):
    report = work.tenon.json("bench", work.subtraction(), "--repeats", 2)
    assert report["median_ms"] == pytest.approx((report["min_ms"] + report["max_ms"]) / 2)
    assert report["avg_ms"] == pytest.approx(report["median_ms"])


def test_peak_memory_grows_with_the_tensors(work):
    model = work.identity(["n"], np.uint8)
    small, large = (
        work.tenon.json("bench", model, "--shape", f"x={count}", *QUICK)["peak_rss_mb"]
        for count in (1, 16 << 20)
    )
    assert 15 < large - small < 100


@pytest.mark.parametrize("command", ["bench", "explain", "profile", "diff"])
def test_generated_inputs_are_said_to_be_so(work, command):
    arguments = [command, work.subtraction(), "-i", work.array(np.float32([1, 2]))]
    assert [each["generated"] for each in work.tenon.json(*arguments)["inputs"]] == [False, True]
    assert 'Input "b": float32 2, generated' in work.tenon(*arguments).stdout


def test_the_example_for_open_sizes_works_as_printed(work):
    inputs = [value("a", ["n", 3, "h", "w"]), value("b c", ["n", 1, 1, 1])]
    model = work.model([node("Add", ["a", "b c"], "y")], inputs, [value("y", None)])
    message = work.tenon("explain", model, status=1).stderr
    example = shlex.split(message.split("for example: ")[1])
    report = work.tenon.json("explain", model, *example)
    assert [each["shape"] for each in report["inputs"]] == [[1, 3, 224, 224], [1, 1, 1, 1]]


def test_generated_integers_are_safe_as_indices_and_divisors(work):
    nodes = [
        node("Gather", ["two_rows", "input_ids"], "word"),
        node("Gather", ["one_row", "token_type_ids"], "kind"),
        node("Add", ["word", "kind"], "sum"),
        node("Div", ["sum", "divisor"], "y"),
    ]
    inputs = [value(name, [50], np.int64) for name in ("input_ids", "token_type_ids", "divisor")]
    tables = {"two_rows": np.int64([5, 6]), "one_row": np.int64([7])}
    model = work.model(nodes, inputs, [value("y", [50], np.int64)], **tables)
    notes = [each["notes"] for each in work.tenon.json("explain", model)["inputs"]]
    assert notes == [["all 1"], ["all 0"], ["all 1"]]


def test_a_failure_on_generated_inputs_says_that_they_were_generated(work):
    nodes = [node("Gather", ["one_row", "i"], "y")]
    model = work.model(
        nodes, [value("i", [2], np.int64)], [value("y", [2])], one_row=np.float32([7])
    )
    assert 'generated for "i" (all 1)' in work.tenon("bench", model, status=1).stderr


@pytest.fixture
def partly_declined(work, faulty):
    nodes = [node("Neg", ["x"], "negated"), node("Exp", ["negated"], "y")]
    model = work.model(nodes, [value("x", [4])], [value("y", [4])])
    return [model, *faulty("sloppy"), "--backend", "sloppy"]


def test_explain_gives_each_steps_place_and_refusals(work, partly_declined):
    first, second = work.tenon.json("explain", *partly_declined)["steps"]
    assert first["name"] == "negated_node"
    assert first["ops"] == ["Neg"]
    assert (first["backend"], first["kernel"]) == ("sloppy", "sloppy_unary")
    assert (first["precision"], first["declined"]) == ("fp32", [])
    assert second["declined"][0] == {
        "backend": "sloppy",
        "reason": "only Neg and Abs are implemented",
    }

    text = work.tenon("explain", *partly_declined).stdout
    assert re.search(r"1 +Neg +sloppy +sloppy_unary +fp32 +4 +negated_node", text)
    assert "[1] sloppy declined Exp: only Neg and Abs are implemented (1 step)" in text
    assert "(as a fallback)" in text
    assert "arena" in text


def test_strict_fails_with_the_reasons(work, partly_declined):
    message = work.tenon("explain", *partly_declined, "--strict", status=1).stderr
    assert "y_node" in message
    assert "only Neg and Abs are implemented" in message


def test_a_backend_that_takes_nothing_is_warned_of_once(work, faulty):
    result = work.tenon("bench", work.subtraction(), *faulty("sloppy"), "--backend", "sloppy")
    assert len(re.findall("warning: .*sloppy", result.stderr)) == 1


def test_disabling_fusion_gives_each_node_its_own_step(work, cpu_plugin):
    def operators(*arguments):
        steps = work.tenon.json("explain", work.convolutions(), "--backend", cpu_plugin, *arguments)
        return [step["ops"] for step in steps["steps"] if step["ops"] != ["Transpose"]]

    assert operators() == [["Conv", "Relu"]] * 2
    assert operators("--disable", "fusion") == [["Conv"], ["Relu"]] * 2


def test_profile_adds_up_by_operator_and_by_backend(work):
    report = work.tenon.json("profile", work.convolutions(), "--backend", "reference", *QUICK)
    steps = {step["name"]: step for step in report["steps"]}
    operators = {each["name"]: each for each in report["operators"]}
    assert report["repeats"] == 3

    first = steps["conv1_node"]
    multiply_adds = 8 * 16 * 16 * 3 * 3 * 3
    elements = 3 * 16 * 16 + 8 * 3 * 3 * 3 + 8 * 16 * 16
    assert first["gflop_per_s"] * first["ms"] * 1e6 == pytest.approx(2 * multiply_adds)
    assert first["gb_per_s"] * first["ms"] * 1e6 == pytest.approx(4 * elements)
    assert operators["Conv"]["step_count"] == 2
    assert operators["Conv"]["ms"] == pytest.approx(first["ms"] + steps["conv2_node"]["ms"])
    assert sum(each["share"] for each in report["operators"]) == pytest.approx(1)
    assert [(each["name"], each["share"]) for each in report["backends"]] == [("reference", 1)]


def test_profile_shows_each_backends_share(work, partly_declined):
    backends = work.tenon.json("profile", *partly_declined, *QUICK)["backends"]
    assert sorted(each["requested"] for each in backends) == [False, True]
    assert sum(each["share"] for each in backends) == pytest.approx(1)
    assert re.search(r"% .* 1  sloppy\n", work.tenon("profile", *partly_declined, *QUICK).stdout)
