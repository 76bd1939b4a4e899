"""What the Vulkan plugin asks of the driver, and what it does when that fails.

The variables are those of proxy_loader.cpp. Each `start` is a process of its own.
"""

import gc
import json
import os
import re
from collections import Counter

import numpy as np
import pytest

from onnx_graphs import floats, make_model, node, run_oracle
from recorded import assert_near
from tenon_ctypes import TenonError

pytestmark = pytest.mark.only_on("vulkan")

OUT_OF_MEMORY, INITIALIZATION_FAILED, DEVICE_LOST, NO_DRIVER = -2, -3, -4, -9

# The first two steps do not depend on each other, and the third reads both.
FORK = [node("Relu", "x", "a"), node("Neg", "x", "b"), node("Concat", "a b", axis=0)]


@pytest.fixture(autouse=True)
def proxy_is_there(gpu):
    if "TENON_PROXY_LOG" not in os.environ:
        pytest.skip(f"needs the proxy of {gpu.name}'s loader, and with it the validation layers")
    # A model that lingers would keep the device open, as it then was.
    gc.collect()


@pytest.fixture
def start(gpu, tenon, tmp_path):
    """Returns the command's result and the proxy's lines. What `run` wrote is checked."""

    def run(command, *words, proxy="", fail="", nodes=FORK, x=None, weights=None, **settings):
        feeds = {"x": floats(5, 12) if x is None else x}
        model = make_model(nodes, feeds, constants=weights)
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        np.save(tmp_path / "x.npy", feeds["x"])
        log = tmp_path / "proxy.log"
        log.write_text("")
        variables = {"TENON_PROXY": proxy, "TENON_PROXY_FAIL": fail, "TENON_PROXY_LOG": str(log)}
        words = ["model.onnx", "-i", "x.npy", f"--backend={gpu.name}", *words]
        words += ["-o", "."] if command == "run" else []
        result = tenon(command, *words, cwd=tmp_path, env=os.environ | variables, **settings)
        if command == "run" and result.returncode == 0:
            assert_near([np.load(tmp_path / "output_0.npy")], run_oracle(model, feeds), 2e-6)
        lines = log.read_text().splitlines()
        assert "unordered" in proxy or [x for x in lines if x.startswith("finding")] == []
        assert not fail or f"failed {fail.partition(':')[0]}" in lines
        return result, lines

    return run


def calls_in(lines):
    return [line.removeprefix("called vk") for line in lines if line.startswith("called")]


def test_a_partition_is_recorded_once_with_barriers_only_where_data_flows(start):
    _, lines = start("bench", "--strict", "--warmup=0", "--repeats=7", proxy="trace,discrete")
    calls = calls_in(lines)
    recordings = " ".join(calls).split("BeginCommandBuffer")
    recorded = [re.findall("Copy|Dispatch|Barrier|Timestamp", each) for each in recordings]
    untimed = [" ".join(x) for x in recorded if "Dispatch" in x and "Timestamp" not in x]
    assert untimed == ["Copy Barrier Dispatch Dispatch Barrier Dispatch Barrier Copy Barrier"]
    assert Counter(calls)["QueueSubmit"] >= len(recordings) + 5


def test_validation_would_notice_a_missing_barrier(start):
    _, lines = start("bench", "--strict", "--repeats=1", proxy="unordered")
    assert any("SYNC-HAZARD-READ-AFTER-WRITE" in line for line in lines)


@pytest.mark.parametrize(("proxy", "product"), [("least", "direct"), ("discrete", "separable")])
def test_other_kinds_of_device_get_kernels_that_fit(start, gpu, proxy, product):
    nodes = [
        node("Conv", "x filter", "filtered", group=12, pads=[1] * 4),
        node("Conv", "filtered mix", "mixed"),
        node("Softmax", "mixed", "p", axis=1),
        node("Concat", " ".join(["p", "x"] * 4), axis=1),
    ]
    weights = {"filter": floats(12, 1, 3, 3) / 3, "mix": floats(12, 12, 1, 1) / 3}
    graph = {"nodes": nodes, "x": floats(1, 12, 14, 15), "weights": weights, "proxy": proxy}
    log = start("run", "--strict", "--no-cache", "-v", **graph)[0].stderr
    assert ("FEW_INPUTS" in log, "SUBGROUPS" in log) == (proxy == "least", proxy != "least")
    report = start("profile", "--strict", "--json", "--repeats=1", **graph)[0].stdout
    # A real GPU's local memory is fast, however little of it there is.
    has_fast_memory = gpu.device["class"] != "cpu"
    assert ("separable" if has_fast_memory else product) in report


def test_a_device_without_a_clock_is_tuned_by_the_hosts(start):
    graph = {"nodes": [node("MatMul", "x w")], "weights": {"w": floats(12, 8)}, "proxy": "least"}
    log = start("run", "--strict", "--no-cache", "-vv", "-Ovulkan.tune=rapid", **graph)[0].stderr
    assert log.count(" takes ") == 6


@pytest.mark.parametrize("call", ["vkQueueSubmit", "vkWaitForFences"])
@pytest.mark.parametrize("proxy", ["", "discrete"])
def test_a_run_whose_device_is_lost_finishes_on_the_cpu(start, call, proxy):
    result, _ = start("run", proxy=proxy, fail=f"{call}:1:{DEVICE_LOST}")
    assert re.search("vulkan was lost.*the device has stopped working", result.stderr)


def test_a_loss_that_only_polling_sees_is_a_loss(start):
    failure = f"vkGetFenceStatus:1:{DEVICE_LOST}"
    result, _ = start("run", "--strict", proxy="discrete", fail=failure, status=1)
    assert "the device has stopped working" in result.stderr


@pytest.mark.parametrize(
    ("nodes", "shape", "weights"),
    [
        ([node("MatMul", "x w")], (1, 300_000), {"w": np.ones((300_000, 4), np.float32)}),
        ([node("AveragePool", "x", kernel_shape=[200, 200])], (1, 1, 201, 201), None),
        (
            [node("ScatterElements", "zeros places x", reduction="add")],
            (40_000,),
            {"zeros": np.zeros(2, np.float32), "places": np.zeros(40_000, np.int64)},
        ),
    ],
)
def test_a_sum_longer_than_lavapipe_loops_is_whole(start, nodes, shape, weights):
    start("run", nodes=nodes, x=np.ones(shape, np.float32), weights=weights)


def test_a_device_that_is_lost_in_a_later_run_is_an_error_in_strict_mode(start):
    result, _ = start("bench", "--strict", fail=f"vkWaitForFences:3:{DEVICE_LOST}", status=1)
    assert "the device has stopped working" in result.stderr


def test_a_later_model_opens_a_lost_device_anew_but_its_tensors_are_gone(gpu, monkeypatch):
    x = floats(5, 12)
    model = make_model([node("Neg", "x")], {"x": x}).SerializeToString()
    session = gpu.load(model).session()
    session.keep_on_device(0)
    (kept,) = session.run([x])
    monkeypatch.setenv("TENON_PROXY_FAIL", f"vkQueueSubmit:1:{DEVICE_LOST}")
    with pytest.raises(TenonError, match="stopped working"):
        session.run([x])
    with pytest.raises(TenonError, match="stopped working"):
        kept.read()
    later = gpu.load(model).session()
    with pytest.raises(TenonError, match="a device that was lost"):
        later.run([kept])
    np.testing.assert_array_equal(later.run([x])[0], -x)


def test_a_large_tensor_reaches_a_discrete_device_and_returns_in_pieces(
    gpu, proxy_log, monkeypatch
):
    monkeypatch.setenv("TENON_PROXY", "trace,discrete")
    x = floats(9 * 2**18 + 3)
    model = gpu.load(make_model([node("Neg", "x")], {"x": x}).SerializeToString())
    before = proxy_log.read_text().count("vkCmdCopyBuffer")
    np.testing.assert_array_equal(model.upload(x).read(), x)
    assert proxy_log.read_text().count("vkCmdCopyBuffer") - before == 4


@pytest.mark.parametrize(
    ("call", "code", "reason"),
    [
        ("vkCreateInstance", NO_DRIVER, "the Vulkan loader finds no driver"),
        ("vkEnumeratePhysicalDevices", OUT_OF_MEMORY, "cannot list the devices"),
        ("vkCreateDevice", INITIALIZATION_FAILED, "cannot open the device"),
        ("vkCreateFence", OUT_OF_MEMORY, "there is not enough memory"),
        ("vkCreateComputePipelines", OUT_OF_MEMORY, "there is not enough memory"),
    ],
)
def test_after_a_failed_start_the_model_runs_on_the_cpu(start, call, code, reason):
    assert reason in start("run", fail=f"{call}:1:{code}")[0].stderr


@pytest.mark.large
def test_no_call_that_runs_out_of_memory_crashes_or_leaks(start):
    """The validation layers report any object that outlives its device."""
    words = ["run", "--strict", "--no-cache"]
    fallible = re.compile("Allocate|Begin|Bind|Create|End|Map|Queue|Reset|Wait")
    counts = Counter(filter(fallible.match, calls_in(start(*words, proxy="trace,discrete")[1])))
    assert len(counts) > 15
    for call, count in counts.items():
        for nth in {1, count}:
            failure = f"vk{call}:{nth}:{OUT_OF_MEMORY}"
            result, _ = start(*words, proxy="discrete", fail=failure, status=None)
            assert result.returncode in (0, 1), failure
            assert result.returncode == 0 or "not enough memory" in result.stderr, failure


def test_the_class_gpu_stands_for_one_plugin_and_prefers_a_real_gpu(start, tenon, tmp_path):
    start("run")
    command = ("explain", tmp_path / "model.onnx", "--backend=gpu", "--json")
    report = json.loads(tenon(*command, env=os.environ | {"TENON_PROXY": "discrete"}).stdout)
    (chosen,) = (backend for backend in report["backends"] if backend["requested"])
    assert (chosen["class"], report["warnings"]) == ("gpu", [])


def test_a_cpu_device_is_listed_as_one_and_placement_does_not_try_it(gpu, tenon, tmp_path):
    if "llvmpipe" not in gpu.device["name"]:
        pytest.skip("the first device is not lavapipe")
    assert gpu.device["class"] == "cpu"
    feeds, weights = {"x": floats(1, 64, 28, 28)}, {"w": floats(64, 64, 3, 3)}
    model = make_model([node("Conv", "x w")], feeds, constants=weights)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    words = ["--backend=auto,vulkan,cpu", "--no-cache", "-v"]
    log = tenon("explain", tmp_path / "model.onnx", *words).stderr
    assert "opened vulkan" in log
    assert "compiling the pipeline" not in log
