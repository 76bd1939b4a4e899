"""The plugin in plain C, as another compiler and other versions of the ABI make it."""

import pytest

from onnx_graphs import assert_same, f32, floats, make_model, node, run_oracle
from vendor import ROOT, call, exports_of, operators_on, run_and_explain, save_case

STEPS = [["Neg"], ["Add"], ["Clip"], ["Add"]]


@pytest.fixture
def run_on(tmp_path):
    """Checks a model's outputs, and returns the steps that the plugin took of it."""
    nodes = [
        node("Neg", "x", "negated"),
        node("Add", "negated w", "sum"),
        node("Clip", "sum low high", "clipped"),
        node("Add", "clipped negated", "mixed"),
        node("Tanh", "mixed", "y"),
    ]
    feeds = {"x": floats(3, 1001)}
    constants = {"w": floats(3, 1001, seed=1), "low": f32(-0.5)[0], "high": f32(1)[0]}
    model = make_model(nodes, feeds, "y", constants)
    case = save_case(tmp_path, model, feeds)

    def run(tenon, plugin, folder, *options):
        arguments = [*case, "--backend", plugin, "--plugin-dir", folder, *options]
        outputs, steps = run_and_explain(tenon, tmp_path, *arguments)
        assert_same(outputs, run_oracle(model, feeds))
        assert steps[-1]["declined"][0]["reason"] == "the operator is not implemented"
        return operators_on(steps, plugin)

    return run


@pytest.fixture(scope="module")
def plain(kit, tmp_path_factory):
    """Built against the installed SDK, by the compiler that did not build Tenon."""
    used_clang = "clang" in call(kit.setting("CMAKE_CXX_COMPILER"), "--version")
    compiler = "gcc" if used_clang else "clang-19"
    project = tmp_path_factory.mktemp("plain") / "project"
    library = kit.build(ROOT / "tests/sdk/plain_c", project, f"-DCMAKE_C_COMPILER={compiler}")
    assert ("clang" in call("readelf", "--string-dump=.comment", library)) != used_clang
    return library


def test_a_plugin_in_c_from_the_other_compiler_runs(kit, plain, run_on):
    assert exports_of(plain) == ["tenon_plugin_entry"]
    assert "c++" not in call("readelf", "--dynamic", plain)
    assert run_on(kit.tenon, "plain", plain.parent) == STEPS


def test_it_conforms(kit, plain):
    assert kit.conform(plain) >= {"elementwise", "graphs"}


def test_a_plugin_built_from_the_frozen_header_runs(tenon, build_dir, test_plugins, run_on):
    headers = call("ninja", "-C", build_dir, "-t", "deps")
    (record,) = [x for x in headers.split("\n\n") if "tenon_frozen.dir/plain_c/" in x]
    assert "abi_1_0/tenon/plugin.h" in record and "sdk/include" not in record
    assert run_on(tenon, "frozen", test_plugins) == STEPS


def test_a_newer_minor_version_runs_with_its_longer_structs(tenon, test_plugins, run_on):
    assert run_on(tenon, "newer_minor", test_plugins) == STEPS


def test_an_older_minor_version_runs_with_its_shorter_structs(tenon, test_plugins, run_on):
    # Its table ends before `describe`, so its partition is one step.
    assert run_on(tenon, "older_minor", test_plugins) == [[op for (op,) in STEPS]]


def test_what_a_version_lacks_is_zero_and_what_it_adds_is_ignored(tenon, test_plugins):
    found = {x["name"]: x for x in tenon.json("plugins", "--plugin-dir", test_plugins)["plugins"]}
    (device,) = found["frozen"]["devices"]
    assert (device["name"], device["driver"], device["precisions"]) == ("loops in C", "7", ["fp32"])
    assert found["newer_minor"]["devices"] == [device]
    assert found["older_minor"]["devices"] == [{**device, "driver": ""}]


@pytest.mark.parametrize(("plugin", "version"), [("older_major", "0.9"), ("newer_major", "2.0")])
def test_another_major_version_is_refused(tenon, test_plugins, tmp_path, plugin, version):
    feeds = {"x": floats(2)}
    case = save_case(tmp_path, make_model([node("Neg", "x")], feeds), feeds)
    result = tenon("run", *case, "--backend", plugin, "--plugin-dir", test_plugins, status=1)
    assert f"built for plugin ABI {version}" in result.stderr
    assert "get a build of the plugin for major version 1" in result.stderr
