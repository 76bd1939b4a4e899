"""The openvino plugin on the real OpenVINO, whose CPU device stands where an NPU would."""

import re

import numpy as np
import onnx
import pytest

import catalog
from onnx_graphs import f32, floats, make_model, node, run_oracle
from openvino_bench import ON_CPU, OpenVinoBench, has_compiled, require_ddk, require_plugin
from qdq_graphs import Qdq
from qnn_bench import mobilenet, quantize, relative_error

X = floats(1, 3, 16, 16)
INSTALL = "scripts/install-ddk openvino"
# For int8, about three levels of an output that spans them all.
TOLERANCES = {"fp32": 1e-5, "fp16": 5e-3, "int8": 3e-2}


@pytest.fixture
def bench(tenon, build_dir, tmp_path):
    require_ddk(build_dir)
    bench = OpenVinoBench(tenon, tmp_path)
    if len(bench.plugin()["devices"]) > 1:
        pytest.skip("is for a machine with no Intel NPU; here, run tenon conform openvino")
    return bench


def in_float16(model):
    """The same network with float16 weights and values, between float32 ends."""
    graph = model.graph
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            halves = onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(halves, tensor.name))
    for each in graph.node:
        for value in (a.t for a in each.attribute if a.t.data_type == onnx.TensorProto.FLOAT):
            halves = onnx.numpy_helper.to_array(value).astype(np.float16)
            value.CopyFrom(onnx.numpy_helper.from_array(halves))
    del graph.value_info[:]
    first, last = graph.input[0].name, graph.output[0].name
    graph.input[0].name, graph.output[0].name = "floats_in", "floats_out"
    graph.node.insert(0, node("Cast", "floats_in", first, to=onnx.TensorProto.FLOAT16))
    graph.node.append(node("Cast", last, "floats_out", to=onnx.TensorProto.FLOAT))
    return model


def check_online_and_offline(bench, model, x, precision):
    given = bench.input(x)
    output, log = bench.run(model, *given, *ON_CPU, "--strict")
    assert has_compiled(log)
    assert relative_error(output, bench.run(model, *given)[0]) < TOLERANCES[precision]

    # Whatever the model's types, it is a CPU that computes, in float32.
    (step,) = bench.json("explain", model, *given, *ON_CPU)["steps"]
    assert (step["backend"], step["kernel"]) == ("openvino", "openvino_cpu")
    assert step["precision"] == "fp32"

    file = bench.folder / "model.tenon"
    bench("compile", model, *given, *ON_CPU, "-o", file)
    for arguments in (model,), (file, "--no-cache"), (file, "--no-cache", "--isolate"):
        again, log = bench.run(*arguments, *given, *ON_CPU, "--strict")
        assert not has_compiled(log)
        np.testing.assert_array_equal(again, output)


@pytest.mark.parametrize("precision", TOLERANCES)
def test_a_network_compiles_agrees_with_the_cpu_and_loads_with_no_compile(bench, precision):
    model = bench.save(in_float16(mobilenet()) if precision == "fp16" else mobilenet())
    if precision == "int8":
        model = quantize(model, bench.folder / "int8.onnx")
    check_online_and_offline(bench, model, X, precision)


MISSES = pytest.mark.xfail(reason="4.0% from the CPU, where ONNX Runtime is 3.8%; the bound is 3%")


@pytest.mark.large
@pytest.mark.parametrize("precision", ["fp32", "fp16", pytest.param("int8", marks=MISSES)])
def test_mobilenet_v2_does_too(bench, precision):
    name = "mobilenetv2-int8" if precision == "int8" else "mobilenetv2"
    model = catalog.resolve(name).path
    x = np.load(model.parent / "input_0.npy")
    if precision == "fp16":
        model = bench.save(in_float16(onnx.load(model)))
    check_online_and_offline(bench, model, x, precision)


def test_the_cpu_device_is_never_taken_without_the_option(bench):
    model = bench.save(mobilenet())
    for backend in "npu", "openvino":
        report = bench.json("explain", model, "--backend", backend)
        assert "openvino" not in {step["backend"] for step in report["steps"]}
        assert re.search("no Intel NPU.*-O openvino.device=cpu", report["warnings"][0])
    assert "no Intel NPU" in bench("run", model, "--backend=npu", "--strict", status=1).stderr
    assert "opened openvino" not in bench.run(model, *bench.input(X), "--backend=auto")[1]


def test_the_cpu_devices_times_are_not_passed_off_as_an_npus(bench):
    result = bench("bench", bench.save(mobilenet()), *ON_CPU, "--repeats", 1, "--json")
    assert "its times say nothing of an NPU's" in result.stderr
    assert "not an NPU" in result.stdout


@pytest.mark.parametrize(
    ("middle", "reason"),
    [("Softplus", "OpenVINO's Softplus is inexact"), ("Hardmax", "OpenVINO gives NaN no place")],
)
def test_an_unsupported_node_splits_the_model_and_explain_says_why(bench, middle, reason):
    # Large enough for both parts to repay their transfers.
    model, x = mobilenet(middle=middle, size=160, channels=32), floats(1, 3, 160, 160) / 64
    arguments = (bench.save(model), *bench.input(x), *ON_CPU)
    steps = bench.json("explain", *arguments)["steps"]
    (on_cpu,) = [step for step in steps if reason in str(step["declined"])]
    assert on_cpu["backend"] != "openvino"
    assert (steps[0]["backend"], steps[-1]["backend"]) == ("openvino", "openvino")
    assert relative_error(bench.run(*arguments)[0], run_oracle(model, {"x": x})[0]) < 1e-4
    assert reason in bench("run", *arguments, "--strict", status=1).stderr


def test_a_nan_stays_one(bench):
    x = f32(np.nan, np.inf, -np.inf, 1.5)
    parts = [node("Relu", "x", "a"), node("Clip", "x low high", "b"), node("Exp", "x", "c")]
    parts += [node("Max", "x low", "d"), node("Min", "x low", "e"), node("HardSigmoid", "x", "f")]
    constants = {"low": np.float32(-1), "high": np.float32(2)}
    model = make_model([*parts, node("Concat", "a b c d e f", axis=0)], {"x": x}, "y", constants)
    output, _ = bench.run(bench.save(model), *bench.input(x), *ON_CPU, "--strict")
    np.testing.assert_array_equal(np.isnan(output), np.tile(np.isnan(x), 6))


def test_a_quantized_pointwise_conv_after_a_transpose_keeps_its_strides(bench):
    qdq = Qdq()
    x = qdq.input(1, 7, 8, 5)
    first = qdq.add("Transpose", x, perm=[0, 3, 1, 2])
    sums = qdq.add("Conv", first, qdq.weights(6, 5, 1, 1), strides=[2, 3], pads=[1, 0, 0, 2])
    model = qdq.model(sums)
    output, _ = bench.run(bench.save(model), *bench.input(qdq.feeds[x.name]), *ON_CPU, "--strict")
    np.testing.assert_array_equal(output, run_oracle(model, qdq.feeds)[0])


def test_softmax_keeps_the_least_normal_numbers(bench):
    x = f32(0, -87.2, -np.inf)
    model = bench.save(make_model([node("Softmax", "x")], {"x": x}))
    output, _ = bench.run(model, *bench.input(x), *ON_CPU, "--strict")
    np.testing.assert_allclose(output, np.exp(x.astype(np.float64)), rtol=1e-4)


def test_native_mode_runs_openvinos_own_int8_kernels_and_says_so(bench):
    model = quantize(bench.save(mobilenet()), bench.folder / "int8.onnx")
    arguments = (model, *bench.input(X), *ON_CPU, "-Oopenvino.cpu_mode=native", "--strict")
    (step,) = bench.json("explain", *arguments)["steps"]
    assert (step["kernel"], step["precision"]) == ("openvino_cpu", "int8")
    # Their sums saturate on some CPUs, so only the gist holds on all.
    expected = run_oracle(onnx.load(model), {"x": X})[0]
    assert np.corrcoef(bench.run(*arguments)[0], expected)[0, 1] > 0.9


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-Oopenvino.device=gpu"], 'openvino.device is "gpu", but must be npu or cpu'),
        (["-Oopenvino.cpu_mode=fast"], "must be exact or native"),
        (["--target", "4000"], "has no NPU compiler of its own"),
        (["--target", "SM8650"], "SM8650 is no Intel NPU"),
        (["--target", "4000", "-Oopenvino.device=cpu"], "leave out openvino.device=cpu"),
    ],
)
def test_a_wrong_setting_is_explained(bench, options, words):
    file = bench.folder / "model.tenon"
    arguments = (bench.save(mobilenet()), "--backend=openvino", *options, "-o", file)
    assert words in bench("compile", *arguments, status=1).stderr
    assert not file.exists()


def test_with_no_ddk_npu_warns_and_strict_fails_with_what_to_install(tenon, build_dir, tmp_path):
    require_plugin(build_dir)
    bare = OpenVinoBench(tenon, tmp_path, ddk="")
    given = (bare.save(mobilenet()), *bare.input(X))
    output, log = bare.run(*given, "--backend", "npu")
    assert re.search(f"warning: the backend npu is not usable.*{INSTALL}", log)
    np.testing.assert_array_equal(output, bare.run(*given)[0])
    assert INSTALL in bare("run", *given, "--backend=npu", "--strict", status=1).stderr
    assert INSTALL in bare.plugin()["reason"]


def test_a_share_of_the_quick_tier_conforms(bench):
    report = bench.json("conform", "openvino", "-Oopenvino.device=cpu", "--quick", "--shard", "1/3")
    assert (report["failed"], report["crashed"]) == (0, 0)
    assert report["passed"] >= 60
