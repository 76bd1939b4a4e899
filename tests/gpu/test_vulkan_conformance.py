"""The conformance suite and the seeded cases on Vulkan, on devices of each kind."""

import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.only_on("vulkan")

ROOT = Path(__file__).resolve().parents[2]


def conform(tenon, disguise, *arguments):
    environment = {**os.environ, "TENON_PROXY": disguise}
    words = ["conform", "vulkan", "--quick", "--timeout", 300, *arguments]
    report = tenon.json(*words, env=environment, status=None, timeout=3600)
    assert report.get("conforms"), report.get("failures") or report.get("shortfalls") or report
    return {check["name"] for check in report["checks"] if check["passed"] > 0}


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("disguise", ["", "discrete"])
def test_every_check_passes_on_a_few_cases(tenon, disguise):
    checks = {"concurrent", "buffers", "submit", "export", "cache", "allocation", "cancel"}
    globs = [*(f"{check}/Add" for check in checks), "indices/Gather", "unload", "table"]
    passed = conform(tenon, disguise, "--filter", ",".join(globs))
    assert passed == checks | {"indices", "unload", "table"}


@pytest.mark.usefixtures("gpu")
def test_a_node_without_inputs_is_taken(tenon):
    assert conform(tenon, "", "--filter", "results/Iota/*") == {"results"}


@pytest.mark.large
@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(
    ("disguise", "precision"), [("", "fp32"), ("least", "fp32"), ("discrete", "fp16")]
)
def test_the_quick_tier_passes_above_its_coverage_floor(tenon, disguise, precision):
    # With only 8 buffers for a shader, quantized products run in float.
    floor = 72 if disguise == "least" else 79
    passed = conform(tenon, disguise, "--precision", precision, "--min-coverage", floor)
    assert passed >= {"results", "workers", "concurrent", "indices", "future", "unload", "table"}


@pytest.mark.large
def test_the_seeded_cases_hold(gpu, build_dir):
    environment = {**os.environ, "TENON_GPU": gpu.name}
    subprocess.run([build_dir / "tests/gpu_test"], env=environment, check=True)


@pytest.mark.large
@pytest.mark.usefixtures("gpu")
def test_the_table_of_operators_is_current(build_dir):
    program = next(build_dir.rglob("tenon_operator_docs"))
    files = ROOT / "sdk/include/tenon/operators.def", ROOT / "docs/operators.md"
    subprocess.run([program, "check", *files], check=True)
