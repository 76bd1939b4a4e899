"""The plugins of this build conform. tests/arm runs the same tier on arm_cpu, under QEMU."""

import functools
import shutil

import pytest

# The share of the quick tier's `results` cases that each takes. Raise it with the plugin.
FLOORS = {"reference": 95, "cpu": 76, "opencl": 79}

MAIN_FAMILIES = {"convolution", "matmul", "pooling", "normalisation", "elementwise"}
FLOATS = ["float32", "float16", "bfloat16"]


@pytest.fixture(scope="module")
def conform(tenon):
    plugins = {plugin["name"]: plugin for plugin in tenon.json("plugins")["plugins"]}

    @functools.cache
    def report(name, *arguments):
        usable = any(each.endswith(name) and plugins[each]["usable"] for each in plugins)
        # Where there is apt-get, scripts/test has installed PoCL.
        if not usable and (name == "cpu" or not shutil.which("apt-get")):
            pytest.skip(f"no {name} plugin can run on this machine")
        found = tenon.json("conform", name, "--timeout", 300, *arguments, status=None, timeout=1800)
        assert found.get("conforms"), found.get("failures") or found.get("shortfalls") or found
        return found

    return report


def quick(conform, name):
    return conform(name, "--quick", "--min-coverage", FLOORS[name])


@pytest.mark.parametrize("name", FLOORS)
def test_the_quick_tier_passes_above_its_coverage_floor(conform, name):
    report = quick(conform, name)
    assert report["plugin"]["name"].endswith(name)
    passed = {check["name"] for check in report["checks"] if check["passed"] > 0}
    assert passed >= {"results", "workers", "concurrent", "indices", "future", "unload", "table"}


def test_opencl_declares_the_float16_that_it_rounds_to(conform):
    report = conform("opencl", "--quick", "--precision", "fp16", "--filter", "results/MatMul")
    assert report["precision"] == "fp16"


@pytest.mark.parametrize("name", ["cpu", "opencl"])
def test_nine_tenths_of_each_main_familys_float_cases_are_taken(tenon, conform, name):
    """Of the full tier: in float32 alone, and in all float types but float64 together."""
    operators = quick(conform, name)["coverage"]["operators"]
    names = [each["name"] for each in operators if each["family"] in MAIN_FAMILIES]
    globs = [f"results/{op}/{dtype}" for op in names for dtype in FLOATS]
    cases = {case.rpartition("/")[0] for case in tenon.json("conform", "--list")["cases"]}
    report = conform(name, "--filter", ",".join(glob for glob in globs if glob in cases))
    families = report["coverage"]["families"]
    assert {family["name"] for family in families} == MAIN_FAMILIES
    for family in families:
        assert min(family["percent"], family["types"]["float32"]["percent"]) >= 90, family
