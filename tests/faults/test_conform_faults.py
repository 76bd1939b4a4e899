"""Each faulty plugin fails `tenon conform` for its own fault, and the faultless ones conform."""

import json
import re
import shlex
from pathlib import Path

import pytest

SOFTMAX = "Softmax/float32/*"

# The plugin, the cases of the quick tier that it is given, the fault, and words of the detail.
FAULTS = [
    ("last_column", f"results/{SOFTMAX}", "wrong-result", "but should be"),
    ("ignores_axis", f"results/{SOFTMAX}", "wrong-result", "axis="),
    ("wrong_when_empty", "results/ReduceSum/float32/*", "wrong-result", "is 1, but should be 0"),
    ("wrong_when_large", f"results/{SOFTMAX}", "wrong-result", "1 of "),
    ("secretly_half", f"results/{SOFTMAX}", "wrong-result", "to within"),
    ("writes_past_end", f"results/{SOFTMAX}", "overrun", "4 bytes past the end of output 0"),
    ("writes_before_start", f"results/{SOFTMAX}", "underrun", "4 bytes before the start of output"),
    ("writes_past_workspace", f"results/{SOFTMAX}", "overrun", "past the end of the workspace"),
    ("reads_past_end", f"results/{SOFTMAX}", "overread", "past the end of input 0"),
    ("leaves_unwritten", f"results/{SOFTMAX}", "unwritten", "it left 1 of the"),
    ("changes_input", f"results/{SOFTMAX}", "changed-input", "of input 0"),
    ("trusts_workspace", f"results/{SOFTMAX}", "stale-memory", "what the workspace held"),
    ("keeps_graph", f"results/{SOFTMAX}", "kept-pointer", "after compile had returned"),
    ("drifts", f"results/{SOFTMAX}", "unrepeatable", "when it is repeated"),
    ("changes_rounding", f"results/{SOFTMAX}", "float-mode", "another rounding mode"),
    ("aborts", f"results/{SOFTMAX}", "crash", "Aborted"),
    ("crashes_compiling", f"results/{SOFTMAX}", "crash", "Segmentation fault"),
    ("hangs", "results/Softmax/float32/0", "timeout", "1 s"),
    ("fails_to_run", f"results/{SOFTMAX}", "failed-call", "could not be launched"),
    ("declines_silently", f"results/{SOFTMAX}", "no-message", "supports returned"),
    ("racy", f"concurrent/{SOFTMAX}", "race", "alone than beside"),
    ("needs_order", f"workers/{SOFTMAX}", "unrepeatable", "order of parallel_for"),
    ("ignores_failed_pack", f"allocation/{SOFTMAX}", "ignored-failure", "pack that had failed"),
    ("stale_reshape", "reshape/Relu/*", "unwritten|overrun|overread", "reshaped, run 1"),
    ("trusts_blob", "damaged/Relu/*", "overread", "past the end of the blob"),
    ("refuses_own_blob", "export/Relu/*", "stale-blob", "the same build and device"),
    ("ignores_offset", "buffers/Neg/*", "wrong-result", "operands in buffers"),
    ("finishes_early", "submit/Neg/*", "unrepeatable", "other bits than run"),
    ("hides_cancel", "cancel/Relu/*", "ignored-failure", "cancelled returned TENON_OK"),
    ("hides_bad_index", "indices/Gather*", "accepted-invalid", "is 16777216"),
    ("accepts_unknown", "future/Relu/*", "accepted-unknown", "from_the_future"),
    ("compares_sizes", "future/Relu/*", "refused-newer", "another size"),
    ("leaks_thread", "unload/Relu/*", "leak", "more threads"),
    ("misnamed", "table/Relu/*", "bad-table", 'names it "other"'),
]

CHECKS = sorted({cases.split("/")[0] for _, cases, _, _ in FAULTS} | {"cache"})


@pytest.mark.parametrize(("name", "cases", "fault", "words"), FAULTS, ids=[f[0] for f in FAULTS])
def test_a_fault_fails_for_its_reason_and_again_alone(
    tenon, plugin_with, name, cases, fault, words
):
    limit = ["--timeout", 1] if fault == "timeout" else []
    report = tenon.json(
        "conform", plugin_with(name), "--quick", "--filter", cases, *limit, status=1
    )
    assert report["failures"]
    for failure in report["failures"]:
        assert failure["check"] == cases.split("/")[0]
        assert re.fullmatch(fault, failure["fault"]), failure
    first = report["failures"][0]
    assert words in first["detail"]

    _, *arguments = shlex.split(first["command"])
    alone = tenon.json(*arguments, status=1)
    assert alone["passed"] + alone["declined"] == 0
    assert [(f["name"], f["fault"]) for f in alone["failures"]] == [(first["name"], first["fault"])]


def test_a_plugin_that_crashes_as_it_loads_fails(tenon, plugin_with):
    result = tenon("conform", plugin_with("crashes_loading"), "--quick", "--json", status=1)
    assert "crashed (Segmentation fault) while loading" in json.dumps(json.loads(result.stdout))


def test_every_fault_is_tested():
    declared = Path(__file__).with_name("faults.def").read_text()
    names = set(re.findall(r"^FAULT\(\w+, (\w+)\)", declared, re.MULTILINE))
    assert names == {f[0] for f in FAULTS} | {"faultless", "half_only", "crashes_loading"}


@pytest.mark.parametrize("check", CHECKS)
def test_the_faultless_plugin_passes_the_cases_that_the_others_fail(tenon, plugin_with, check):
    filters = {cases for _, cases, _, _ in FAULTS if cases.startswith(f"{check}/")}
    cases = ",".join(sorted(filters)) or f"{check}/{SOFTMAX}"
    report = tenon.json("conform", plugin_with("faultless"), "--quick", "--filter", cases)
    assert report["passed"] > 0
    assert report["failures"] == []


def test_a_device_with_only_fp16_is_judged_in_fp16(tenon, plugin_with):
    cases = "results/Softmax/*,results/Relu/*,results/MaxPool/*,results/Transpose/*"
    plugin = plugin_with("half_only")
    assert tenon.json("conform", plugin, "--quick", "--filter", cases)["passed"] > 10
    assert "only fp16" in tenon("conform", plugin, "--precision", "fp32", status=1).stderr


def test_permitting_fp16_does_not_excuse_a_device_that_lacks_it(tenon, plugin_with):
    arguments = ["--quick", "--filter", f"results/{SOFTMAX}", "--precision", "fp16"]
    assert tenon.json("conform", plugin_with("secretly_half"), *arguments, status=1)["failed"] > 0


def test_an_absent_optional_call_is_declined(tenon, plugin_with):
    cases = ",".join(f"{check}/Relu/*" for check in ["reshape", "export", "buffers", "submit"])
    report = tenon.json("conform", plugin_with("half_only"), "--quick", "--filter", cases, status=1)
    assert (report["passed"], report["failed"], report["declined"]) == (0, 0, 4)


def test_for_a_target_programs_are_compiled_and_not_run(tenon, plugin_with):
    arguments = ["--quick", "--filter", f"results/{SOFTMAX}", "--target", "chip"]
    assert tenon.json("conform", plugin_with("aborts"), *arguments)["passed"] > 0
    report = tenon.json("conform", plugin_with("crashes_compiling"), *arguments, status=1)
    assert report["crashed"] > 0
