"""Which cases `tenon conform` runs, and what makes it fail."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def listed(tenon, *arguments):
    return tenon.json("conform", "--list", *arguments)["cases"]


def test_the_tiers_have_every_operator_under_distinct_names(tenon):
    full, quick = listed(tenon), listed(tenon, "--quick")
    assert len(set(full)) == len(full) > 4000
    assert 300 < len(quick) < 1200
    assert set(quick) < set(full)
    definitions = (ROOT / "sdk/include/tenon/operators.def").read_text()
    operators = set(re.findall(r"^TENON_OPERATOR\(\d{1,3}, \w+, (\w+),", definitions, re.M))
    assert {name.split("/")[1] for name in quick} == operators | {"graph", "pattern"}
    assert {name.split("/")[0] for name in quick} == {name.split("/")[0] for name in full}
    assert {"results/Conv/float32/17", "results/Conv/quantized/0", "results/graph/3"} < set(full)


def test_filters_add_up_and_a_name_selects_only_itself(tenon):
    names = listed(tenon, "--filter", "results/Abs/int8,*/Neg/uint8/1", "--filter", "res*s/graph/1")
    assert names == [
        *(f"results/Abs/int8/{i}" for i in range(3)),
        "results/Neg/uint8/1",
        "results/graph/1",
    ]


def test_shards_split_the_cases_evenly(tenon):
    shards = [listed(tenon, "--quick", "--shard", f"{k}/3") for k in (1, 2, 3)]
    assert sorted(name for shard in shards for name in shard) == sorted(listed(tenon, "--quick"))
    assert len(shards[0]) - len(shards[2]) <= 1


def test_a_case_depends_on_its_name_and_the_seed_alone(tenon, erratic):
    def failure(cases, *arguments):
        report = tenon.json(*erratic("err", cases), *arguments, status=1)
        return next(f for f in report["failures"] if f["name"] == "results/Abs/float32/0")["detail"]

    alone = failure("results/Abs/float32/0")
    assert failure("results/Abs/float32", "--jobs", 3) == alone
    assert failure("results/Abs/float32/0", "--seed", 1) != alone


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 2, "needs a plugin's name or path"),
        (["reference", "--shard", "0/2"], 2, "K from 1 to N"),
        (["reference", "--shard", "3/2"], 2, "K from 1 to N"),
        (["reference", "--min-coverage", "101"], 2, "from 0 to 100"),
        (["reference", "--timeout", "0"], 2, "a time in seconds"),
        (["reference", "--filter", ""], 2, "a pattern"),
        (["reference", "--filter", "results/Abs,Conv"], 1, '"Conv" matches no case'),
        (["absent"], 1, 'there is no plugin "absent"'),
        (["./libtenon_absent.so"], 1, "is not a file"),
        ([__file__], 1, "is not a usable plugin"),
        (["reference", "--device", "9"], 1, "no device 9"),
        (["reference", "-O", "reference.colour=red"], 1, 'no option "colour"'),
        (["reference", "-O", "other.colour=red"], 1, "not for the plugin under test"),
        (["reference", "--target", "chip"], 1, "cannot compile for an absent chip"),
        (["reference", "--expected-failures", "absent.txt"], 1, "there is no such file"),
        (["reference", "--junit", "."], 1, "name an ordinary file"),
        (["reference", "--junit", "same", "--html", "same"], 1, "give each its own file"),
    ],
)
def test_a_mistake_is_explained_before_any_case_runs(tenon, tmp_path, arguments, status, words):
    assert words in tenon.json("conform", *arguments, status=status, cwd=tmp_path)["error"]
    assert not list(tmp_path.iterdir())


def test_a_run_in_which_no_case_ran_fails(tenon, erratic):
    report = tenon.json(*erratic("nothing", "results/Exp/float32/0"), status=1)
    assert (report["passed"], report["declined"]) == (0, 1)
    assert report["shortfalls"] == ["no case ran: the plugin declined them all"]
    empty_shard = [*erratic("nothing", "results/Neg/float32/0"), "--shard", "2/2"]
    assert "FAILED: no case ran" in tenon(*empty_shard, status=1).stdout


def test_coverage_is_of_the_selected_cases(tenon, erratic):
    cases = erratic("nothing", "results/Neg/float32/0,results/Neg/int8/0,results/Conv/*/0")
    coverage = tenon.json(*cases, "--min-coverage", "6.5%")["coverage"]
    assert (coverage["taken"], coverage["cases"]) == (1, 15)
    families = {family["name"]: family["types"] for family in coverage["families"]}
    assert families["elementwise"] == {
        "float32": {"cases": 1, "taken": 1, "percent": 100},
        "integer": {"cases": 1, "taken": 0, "percent": 0},
    }
    counts = {name: tally["cases"] for name, tally in families["convolution"].items()}
    assert counts == {"float32": 1, "other_floats": 3, "integer": 8, "quantized": 1}
    assert {op["name"]: op["percent"] for op in coverage["operators"]} == {"Conv": 0, "Neg": 50}
    assert coverage["reasons"][0]["cases"] == 13
    text = tenon(*cases, "--min-coverage", "7", status=1).stdout
    assert "the coverage, 6.6%, is below --min-coverage 7" in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_expected_failures_do_not_fail_the_run(tenon, erratic, tmp_path, encoding, ending):
    lines = ["*/Abs/*  # déjà vu", "", "# Mended?", " results/Neg/float32/0\t", "results/Typo"]
    file = tmp_path / "expected.txt"
    file.write_bytes(ending.join(lines).encode(encoding))
    result = tenon(*erratic("abort"), "--expected-failures", file)
    assert "1 failed as expected" in result.stdout
    assert "1 case passed though expected to fail:\n  results/Neg/float32/0\n" in result.stdout
    assert result.stderr.count("warning") == 1
    assert re.search(r'line 5 of .*"results/Typo", matches no case', result.stderr)


def test_expected_failures_alone_neither_pass_a_run_nor_raise_coverage(tenon, erratic, tmp_path):
    file = tmp_path / "expected.txt"
    file.write_text("*\n")
    cases = [*erratic("abort", "results/Abs/float32/2"), "--expected-failures", file]
    none_passed, too_low = tenon.json(*cases, "--min-coverage", 50, status=1)["shortfalls"]
    assert none_passed.startswith("no case passed")
    assert "below --min-coverage" in too_low
    assert "would replace" in tenon(*cases, "--junit", file, status=1).stderr
    assert file.read_text() == "*\n"


def test_the_library_is_checked_with_whatever_operator_it_takes(tenon, erratic):
    report = tenon.json(*erratic("nothing", "unload/MatMul/float32/0,table/MatMul/float32/0"))
    assert (report["passed"], report["declined"]) == (2, 0)


def test_a_failure_that_is_not_listed_still_fails(tenon, erratic, tmp_path):
    file = tmp_path / "expected.txt"
    file.write_text("results/Abs/float32/2\n")
    cases = erratic("abort", "results/Abs/float32/[02]")
    report = tenon.json(*cases, "--expected-failures", file, status=1)
    assert [failure["name"] for failure in report["failures"]] == ["results/Abs/float32/0"]
    assert [each["name"] for each in report["failed_as_expected"]] == ["results/Abs/float32/2"]
    assert (report["crashed"], report["expected_failures"]) == (1, 1)
