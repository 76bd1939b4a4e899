"""The qnn plugin, through Qualcomm's real compiler and on its emulator."""

import re

import numpy as np
import onnx
import pytest

import catalog
from onnx_graphs import f32, floats, i64, make_model, node, run_oracle
from qnn_bench import (
    DDK,
    Bench,
    has_compiled,
    mobilenet,
    quantize,
    relative_error,
    require_emulator,
)

X = floats(1, 3, 16, 16)
NPU = ("--backend", "npu")
# Ten times float16's rounding, and for int8 about three levels of an output that spans them all.
TOLERANCES = {"fp16": 5e-3, "int8": 3e-2}


@pytest.fixture
def bench(tenon, build_dir, tmp_path):
    require_emulator(build_dir)
    return Bench(tenon, tmp_path)


def oracle_of(path, x):
    model = onnx.load(path)
    return run_oracle(model, {model.graph.input[0].name: x})[0]


def check_online_and_offline(bench, model, x, precision, tolerance):
    given = bench.input(x)
    output, log = bench.run(model, *given, *NPU, "--strict")
    assert has_compiled(log)
    assert 0 < relative_error(output, oracle_of(model, x)) < tolerance
    assert relative_error(output, bench.run(model, *given)[0]) < tolerance

    (step,) = bench.json("explain", model, *given, *NPU)["steps"]
    assert (step["backend"], step["kernel"]) == ("qnn", "htp_emulator_SM8650")
    assert step["precision"] == precision

    cached, log = bench.run(model, *given, *NPU)
    assert not has_compiled(log)
    np.testing.assert_array_equal(cached, output)

    file = bench.folder / "model.tenon"
    bench("compile", model, *given, *NPU, "-o", file)
    loaded, log = bench.run(file, *given, *NPU, "--strict", "--no-cache")
    assert not has_compiled(log)
    np.testing.assert_array_equal(loaded, output)


@pytest.mark.parametrize("precision", TOLERANCES)
def test_a_network_compiles_agrees_with_the_cpu_and_loads_with_no_compile(bench, precision):
    model = bench.save(mobilenet())
    if precision == "int8":
        model = quantize(model, bench.folder / "int8.onnx")
    check_online_and_offline(bench, model, X, precision, TOLERANCES[precision])


@pytest.mark.large
@pytest.mark.parametrize(("name", "precision"), [("", "fp16"), ("-int8", "int8")])
def test_mobilenet_v2_does_too(bench, name, precision):
    path = catalog.resolve(f"mobilenetv2{name}").path
    x = np.load(path.parent / "input_0.npy")
    if precision == "fp16":
        # The x86 plugin has no float16, so it gets the weights as the NPU will round them.
        model, tolerance = onnx.load(path), TOLERANCES["fp16"]
        for weight in model.graph.initializer:
            if weight.data_type == onnx.TensorProto.FLOAT:
                rounded = onnx.numpy_helper.to_array(weight).astype(np.float16).astype(np.float32)
                weight.CopyFrom(onnx.numpy_helper.from_array(rounded, weight.name))
        path = bench.save(model)
    else:
        # Levels that round the other way add up over 53 layers, but to less than quantizing costs.
        exact = oracle_of(catalog.resolve("mobilenetv2").path, x)
        tolerance = relative_error(oracle_of(path, x), exact)
    check_online_and_offline(bench, path, x, precision, tolerance)


def test_an_isolated_compiler_gives_the_same_bits(bench):
    arguments = (bench.save(mobilenet()), *bench.input(X), *NPU, "--strict", "--no-cache")
    np.testing.assert_array_equal(bench.run(*arguments, "--isolate")[0], bench.run(*arguments)[0])


def test_the_emulators_times_are_not_passed_off_as_an_npus(bench):
    result = bench("bench", bench.save(mobilenet()), *NPU, "--repeats", 1, "--json")
    assert "its times say nothing of an NPU's" in result.stderr
    assert result.stdout.startswith("{")
    assert "emulator" in result.stdout
    (device,) = bench.plugin()["devices"]
    assert "emulator" in device["name"]


def test_auto_neither_chooses_the_emulator_nor_measures_it(bench):
    options = ("--backend", "auto,qnn,cpu", "--precision", "fp16")
    _, log = bench.run(bench.save(mobilenet()), *bench.input(X), *options)
    assert "opened qnn" in log
    assert not has_compiled(log)


@pytest.mark.parametrize(
    ("middle", "reason"),
    [
        ("Cosh", "the vendor's compiler rejects it: .*provider"),
        ("Asin", "the vendor's compiler rejects it: QNN.backendValidateOpConfig.*Asin"),
        ("Softplus", "the HTP's approximation"),
    ],
)
def test_an_unsupported_node_splits_the_model_and_explain_says_why(bench, middle, reason):
    # Large enough for both parts to repay their transfers.
    model, x = mobilenet(middle=middle, size=160, channels=32), floats(1, 3, 160, 160) / 4
    arguments = (bench.save(model), *bench.input(x), *NPU)
    steps = bench.json("explain", *arguments)["steps"]
    (on_cpu,) = [step for step in steps if middle in step["ops"]]
    assert on_cpu["backend"] != "qnn"
    assert re.search(reason, {x["backend"]: x["reason"] for x in on_cpu["declined"]}["qnn"])
    assert (steps[0]["backend"], steps[-1]["backend"]) == ("qnn", "qnn")
    assert sum(step["ops"].count("Conv") for step in steps if step["backend"] == "qnn") == 4

    output, log = bench.run(*arguments)
    assert not has_compiled(log)
    assert relative_error(output, run_oracle(model, {"x": x})[0]) < TOLERANCES["fp16"]
    assert re.search(reason, bench("run", *arguments, "--strict", status=1).stderr)


def check_last_node(bench, nodes, x, constants, is_taken):
    model = make_model(nodes, {"x": x}, constants=constants)
    arguments = (bench.save(model), *bench.input(x), *NPU, "--disable", "all")
    steps = bench.json("explain", *arguments)["steps"]
    (step,) = [step for step in steps if nodes[-1].op_type in step["ops"]]
    assert (step["backend"] == "qnn") == is_taken
    expected = run_oracle(model, {"x": x})[0]
    assert relative_error(bench.run(*arguments)[0], expected) < TOLERANCES["fp16"]


AVERAGE = {"kernel_shape": [3, 3], "pads": [1] * 4, "count_include_pad": 1}
GATE = node("HardSigmoid", "x", "gate", alpha=1 / 6)


@pytest.mark.parametrize(
    ("nodes", "constants", "is_taken"),
    [
        ([node("AveragePool", "x", **AVERAGE)], {}, False),
        ([node("Pad", "x p", mode="edge")], {"p": i64(0, 0, 0, 1, 0, 0, 0, 0)}, False),
        ([node("Pad", "x p", mode="edge")], {"p": i64(0, 0, 0, 0, 0, 0, 0, 2)}, False),
        ([node("Pad", "x p", mode="edge")], {"p": i64(0, 0, 1, 0, 0, 0, 1, 0)}, True),
        (
            [node("ConvTranspose", "x w", strides=[2, 2], output_padding=[1, 1])],
            {"w": floats(1, 2, 2, 2)},
            False,
        ),
        ([GATE, node("Mul", "x gate")], {}, True),
        ([node("Pad", "x p")], {"p": i64(0, 0, 0, 0, 0, 0, 1, 1)}, False),
        ([node("Pad", "x p")], {"p": i64(0, 0, 1, 1, 0, 0, 1, 1)}, True),
        (
            [node("Add", "x shifts", "sum"), node("Mul", "sum scale")],
            {"shifts": np.arange(7, dtype="f"), "scale": np.float32(1.7)},
            True,
        ),
        ([node("Pow", "x e")], {"e": np.full((2, 1, 1, 1, 7), 2, "f")}, False),
    ],
)
def test_what_the_htp_would_get_wrong_is_declined_or_avoided(bench, nodes, constants, is_taken):
    check_last_node(bench, nodes, floats(1, 1, 14, 7), constants, is_taken)


@pytest.mark.parametrize("before", [node("Mul", "x x", "t"), node("Tanh", "x", "t")])
def test_a_hard_sigmoid_clips_its_result_and_not_its_operand(bench, before):
    nodes = [before, node("HardSigmoid", "t", alpha=0.3, beta=0.4)]
    check_last_node(bench, nodes, floats(9, 15, 64), {}, True)


def test_the_sum_of_a_layer_norm_over_one_element_is_right(bench):
    nodes = [node("LayerNormalization", "x scale bias", "t", epsilon=0.01), node("ReduceSum", "t")]
    constants = {"scale": f32(1), "bias": f32(-0.375)}
    check_last_node(bench, nodes, floats(2, 8, 63, 1), constants, True)


def test_sizes_compiled_for_an_absent_chip_run_there_with_no_compile(bench):
    model, file = mobilenet(free=True), bench.folder / "model.tenon"
    sizes = ("--shape", "1,3,16,16", "--shape", "1,3,24,20")
    bench("compile", bench.save(model), *NPU, *sizes, "--target", "sm8550", "-o", file)
    for x, is_new in (X, False), (floats(1, 3, 24, 20), False), (floats(1, 3, 8, 8), True):
        output, log = bench.run(file, *bench.input(x), *NPU, "-Oqnn.chip=43", "--no-cache")
        assert has_compiled(log) == is_new
        assert relative_error(output, run_oracle(model, {"x": x})[0]) < TOLERANCES["fp16"]


def test_a_file_gathers_chips_and_sizes_and_each_finds_its_program(bench):
    file = bench.save(mobilenet(free=True))
    builds = [("SM8750", 16), ("SM8550", 16), ("SM8550", 24)]
    for chip, size in builds:
        source, file = file, bench.folder / "model.tenon"
        bench(
            "compile", source, *NPU, "--shape", f"1,3,{size},{size}", "--target", chip, "-o", file
        )
    for chip, size in builds:
        given = bench.input(floats(1, 3, size, size))
        _, log = bench.run(file, *given, *NPU, f"-Oqnn.chip={chip}", "--strict", "--no-cache")
        assert not has_compiled(log)


def test_a_target_for_which_nothing_compiles_is_an_error(bench):
    file = bench.folder / "model.tenon"
    result = bench("compile", bench.save(mobilenet()), *NPU, "--target", 9999, "-o", file, status=1)
    assert re.search("nothing was compiled for 9999: .*check the chip", result.stderr)
    assert not file.exists()


def test_a_program_for_another_chip_is_compiled_again_with_a_warning(bench):
    file = bench.folder / "model.tenon"
    bench("compile", bench.save(mobilenet()), *NPU, "--target", "SM8750", "-o", file)
    output, log = bench.run(file, *bench.input(X), *NPU)
    assert re.search("warning: .*for the chip SM8750, and this is SM8650", log)
    assert has_compiled(log)
    assert relative_error(output, run_oracle(mobilenet(), {"x": X})[0]) < TOLERANCES["fp16"]


def linked_ddk(bench, without):
    """Makes the bench use the DDK through links, which lack the files that begin with `without`."""
    bench.ddk = bench.folder / "ddk"
    bench.ddk.mkdir()
    for file in DDK.iterdir():
        if not file.name.startswith(without):
            (bench.ddk / file.name).symlink_to(file)


def test_a_program_of_another_ddk_version_is_compiled_again_with_a_warning(bench):
    file = bench.folder / "model.tenon"
    bench("compile", bench.save(mobilenet()), *NPU, "--target", "SM8650", "-o", file)
    version = re.search(r"QAIRT (v[\d.]+)", bench.plugin()["devices"][0]["driver"])[1]
    # The compiler's own record of itself, in the program.
    assert file.read_bytes().count(version.encode()) >= 2

    other = version[:-6] + "000000"
    linked_ddk(bench, without="libQnnHtp.so")
    library = bench.ddk / "libQnnHtp.so"
    library.write_bytes((DDK / library.name).read_bytes().replace(version.encode(), other.encode()))
    _, log = bench.run(file, *bench.input(X), *NPU)
    library.unlink()
    assert f"compiled by QAIRT {version}, and the DDK here is QAIRT {other}" in log
    assert has_compiled(log)


@pytest.mark.parametrize("file", ["libQnnHtp.so", "libonnxruntime.so"])
def test_an_incomplete_ddk_is_a_reason(bench, file):
    linked_ddk(bench, without=file)
    assert f"lacks {file}" in bench.plugin()["reason"]


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("-Oqnn.chip=SM1", 'the chip "SM1" is unknown; give SM8450'),
        ("-Oqnn.chip=9999", "does not start; check the chip"),
        ("-Oqnn.performance=fast", "must be one of default|burst"),
        ("--precision=fp32", "only fp16"),
    ],
)
def test_a_wrong_setting_is_explained(bench, option, words):
    result = bench("explain", bench.save(mobilenet()), *NPU, "--strict", option, status=1)
    assert words in result.stderr


def test_users_are_told_of_no_infinity_and_an_infinite_constant_stays_on_the_cpu(bench):
    assert bench.plugin()["devices"][0]["finite_only"]
    assert "no NaN or infinity" in bench("plugins").stdout

    x, mask = f32(-1, 0.75, -2048, 0), f32(0, -np.inf, 0, np.nan)
    model = make_model(
        [node("Abs", "x", "a"), node("Add", "a mask")], {"x": x}, "y", {"mask": mask}
    )
    output, log = bench.run(bench.save(model), *bench.input(x), *NPU)
    assert has_compiled(log)
    np.testing.assert_array_equal(output, np.abs(x) + mask)


def clamped_conv(op, bounds, scale, zero_point):
    """The convolution's own levels span about -1.5 to 1.5, and some of its sums are beyond that."""
    generator = np.random.default_rng(0)
    x = generator.integers(-128, 128, (1, 32, 6, 7), dtype=np.int8)
    constants = {"w": generator.integers(-127, 128, (32, 32, 1, 1), dtype=np.int8)}
    numbers = {"sx": 0.02, "sw": 0.002, "s": 0.012, "sy": scale, **bounds}
    constants |= {name: np.float32(value) for name, value in numbers.items()}
    constants |= {"z": np.int8(0), "zy": np.int8(zero_point)}
    nodes = [node("DequantizeLinear", "x sx z", "a"), node("DequantizeLinear", "w sw z", "b")]
    nodes += [node("Conv", "a b", "c"), node("QuantizeLinear", "c s z", "d")]
    nodes += [node("DequantizeLinear", "d s z", "e"), node(op, " ".join(["e", *bounds]), "f")]
    return make_model([*nodes, node("QuantizeLinear", "f sy zy")], {"x": x}, "y", constants), x


@pytest.mark.parametrize(
    ("op", "bounds", "scale", "zero_point", "backend"),
    [
        ("Clip", {"low": 0, "high": 6}, 0.008, 0, "qnn"),
        ("Clip", {"low": 0, "high": 0.5}, 0.008, -128, "qnn"),
        ("Clip", {"low": -3, "high": 0.5}, 0.008, 0, "qnn"),
        ("Relu", {}, 0.012, -128, "cpu"),
    ],
)
def test_a_clamp_after_a_quantized_conv_keeps_its_bounds_and_the_convs(
    bench, op, bounds, scale, zero_point, backend
):
    model, x = clamped_conv(op, bounds, scale, zero_point)
    arguments = (bench.save(model), *bench.input(x), *NPU)
    steps = bench.json("explain", *arguments)["steps"]
    assert steps[0]["backend"] == "qnn"
    assert next(step for step in steps if "Clip" in step["ops"])["backend"].endswith(backend)
    # One level of the convolution's is at most two of the result's.
    error = bench.run(*arguments)[0].astype(int) - run_oracle(model, {"x": x})[0]
    assert np.abs(error).max() <= 2


def test_a_share_of_the_quick_tier_conforms(bench):
    report = bench.json("conform", "qnn", "--quick", "--shard", "1/5")
    assert (report["failed"], report["crashed"]) == (0, 0)
    assert report["passed"] >= 25
