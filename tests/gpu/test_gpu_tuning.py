"""The tuner, tuning files and saved programs, through the command."""

import re
from pathlib import Path

import numpy as np
import pytest

from onnx_graphs import floats, make_model, node
from recorded import assert_near

X, W = floats(24, 136), floats(136, 40)
SAMPLE = Path(__file__).with_name("tuning_format1.txt")
SAMPLE_KERNEL = "gemm_f32_direct_4x8_g32_split2"


def sample_for(gpu, stand_in="DEVICE", sample=SAMPLE):
    """The sample, with this plugin and device in some of its lines."""
    return sample.read_text().replace(f"opencl: {stand_in}", f"{gpu.name}: {gpu.device['name']}")


@pytest.fixture
def start(gpu, tenon, tmp_path):
    """Runs a MatMul, checks its result, and returns its kernel and the log."""
    model = make_model([node("MatMul", "x w")], {"x": X}, constants={"w": W})
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    np.save(tmp_path / "x.npy", X)

    def run(*words, model="model.onnx", status=0, **options):
        settings = [f"-O{gpu.name}.{key}={value}" for key, value in options.items()]
        arguments = [model, "-i", "x.npy", f"--backend={gpu.name}", "--strict", *words, *settings]
        log = tenon("run", *arguments, "-vv", "-o", ".", cwd=tmp_path, status=status).stderr
        if status != 0:
            return log
        assert_near([np.load(tmp_path / "output_0.npy")], [X @ W], 2e-6)
        return tenon.json("explain", *arguments, cwd=tmp_path)["steps"][0]["kernel"], log

    return run


def test_the_fastest_candidate_is_kept_and_the_second_start_only_reads(start, tmp_path):
    kernel, log = start("--cache-dir=cache", tune="rapid")
    times = {name: float(us) for name, us in re.findall(r": (\S+) takes ([\d.]+) us", log)}
    assert len(times) == 6
    assert 0.98 * times[kernel] <= min(times.values())
    assert "compiling" in log
    assert "warning" not in log

    def contents():
        files = [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}

    before = contents()
    again, log = start("--cache-dir=cache", tune="rapid", export_tuning="found.txt")
    assert again == kernel
    assert not re.search("compiling|tuned|takes", log)
    assert contents() == before

    again, log = start(tune="rapid", import_tuning="found.txt")
    assert again == kernel
    assert "tuned" not in log


@pytest.mark.large_on("vulkan")
def test_layers_that_got_no_time_are_left_to_other_models_but_not_to_a_second_start(
    gpu, tenon, tmp_path
):
    def tuned(columns):
        nodes = [node("MatMul", f"x w{n}", f"y{n}") for n in columns]
        weights = {f"w{n}": floats(256, n) for n in columns}
        outputs = " ".join(f"y{n}" for n in columns)
        model = make_model(nodes, {"x": floats(512, 256)}, outputs, weights)
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        options = [
            f"-O{gpu.name}.tune=exhaustive",
            f"-O{gpu.name}.tune_seconds=1",
            "--cache-dir=cache",
        ]
        log = tenon(
            "explain", "model.onnx", f"--backend={gpu.name}", "-v", *options, cwd=tmp_path
        ).stderr
        return {int(n) for n in re.findall(r"tuned gemm .* n=(\d+)", log)}

    columns = range(4, 160, 4)
    first = tuned(columns)
    assert first
    assert not tuned(columns)
    if untouched := set(columns) - first:
        assert tuned([max(untouched)]) == {max(untouched)}


@pytest.mark.large_on("vulkan")
def test_an_epilogue_that_magnifies_rounding_rules_out_no_kernel(gpu, tenon, tmp_path):
    nodes = [node("MatMul", "x w", "product"), node("Div", "one product")]
    model = make_model(nodes, {"x": X}, constants={"w": W, "one": np.float32(1)})
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    options = [f"--backend={gpu.name}", f"-O{gpu.name}.tune=rapid", "--no-cache", "-vv"]
    log = tenon("explain", tmp_path / "model.onnx", *options).stderr
    assert log.count(" takes ") == 6
    assert "warning" not in log


@pytest.mark.large_on("vulkan")
def test_without_tuning_nothing_is_timed(start):
    assert not re.search("tuned|takes", start()[1])


@pytest.mark.large_on("vulkan")
def test_a_search_that_ran_out_of_time_is_resumed_only_with_more(start, gpu, tmp_path):
    line = sample_for(gpu, "another GPU")
    (tmp_path / "cut.txt").write_text(line)
    options = {"tune": "rapid", "import_tuning": "cut.txt"}
    assert "tuned" not in start("--cache-dir=cache", tune_seconds=30, **options)[1]
    assert "tuned" in start("--cache-dir=cache", tune_seconds=31, **options)[1]


@pytest.mark.large_on("vulkan")
def test_searches_at_two_levels_do_not_undo_each_other(start, gpu, tmp_path):
    cut = sample_for(gpu, "another GPU").replace("rapid", "normal")
    (tmp_path / "both.txt").write_text(cut)
    options = {"import_tuning": "both.txt", "export_tuning": "both.txt"}
    assert "tuned" in start("--cache-dir=cache", tune="rapid", **options)[1]
    assert "tuned" not in start("--no-cache", tune="normal", tune_seconds=30, **options)[1]
    assert "tuned" not in start("--no-cache", tune="rapid", **options)[1]


@pytest.mark.parametrize(
    ("mark", "ending"), [("", "\n"), ("\ufeff", " \r\n \r\n"), ("\ufeff" * 2, "\n\ufeff\ufeff")]
)
def test_a_file_of_format_1_chooses_the_kernel(start, gpu, tmp_path, mark, ending):
    joined = mark + SAMPLE.read_text() + mark + sample_for(gpu)
    (tmp_path / "given.txt").write_bytes(joined.rstrip().replace("\n", ending).encode())
    kernel, log = start(import_tuning="given.txt", export_tuning="given.txt", tune="normal")
    assert kernel == SAMPLE_KERNEL
    assert "tuned" not in log
    assert "another GPU" in (tmp_path / "given.txt").read_text()


def test_format_1_chooses_the_kernels_of_the_other_layers_too(gpu, tenon, tmp_path):
    nodes = [
        node("Conv", "image filters", "dense", pads=[1] * 4),
        node("Conv", "dense each", "y", pads=[2] * 4, group=16),
        node("Transpose", "k", "kt", perm=(0, 2, 1)),
        node("MatMul", "q kt", "products"),
        node("Add", "products mask", "scores"),
        node("Softmax", "scores", "p", axis=-1),
        node("MatMul", "p v", "z"),
        node("ConvTranspose", "image spread", "t", strides=[2, 2]),
        node("MatMulInteger", "rows levels", "u"),
        node("ConvInteger", "pixels taps", "w"),
    ]
    feeds = {"image": floats(1, 8, 12, 12), "q": floats(2, 19, 16), "mask": floats(1, 19, 40)}
    feeds |= {"k": floats(2, 40, 16), "v": floats(2, 40, 16)}
    feeds |= {"rows": np.ones((24, 64), "u1"), "pixels": np.ones((1, 8, 12, 12), "u1")}
    weights = {"filters": floats(16, 8, 3, 3), "each": floats(16, 1, 5, 5)}
    weights |= {"spread": floats(8, 16, 2, 2), "levels": np.ones((64, 16), "i1")}
    weights |= {"taps": np.ones((16, 8, 3, 3), "u1")}
    model = make_model(nodes, feeds, "y z t u w", weights)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())

    def kernels(*options):
        report = tenon.json("explain", "model.onnx", "--backend", gpu.name, *options, cwd=tmp_path)
        return {step["kernel"] for step in report["steps"]}

    # An int8 kernel is named for the device's instruction.
    untuned = kernels()
    instruction = re.search(r"gemm_i8_(\w+)_k\d", " ".join(untuned))[1]
    text = sample_for(gpu, sample=SAMPLE.with_stem("tuning_format1_layers"))
    text = text.replace("plain", instruction)
    (tmp_path / "given.txt").write_text(text)
    tuned = {line.split("\t")[2] for line in text.splitlines()[1:]}
    assert len(tuned) == 6
    if gpu.device["class"] != "cpu":  # With fast local memory, int8 has larger tiles.
        tuned = {kernel for kernel in tuned if "_i8_" not in kernel}
    assert tuned <= kernels(f"-O{gpu.name}.import_tuning=given.txt")
    assert not tuned <= untuned


@pytest.mark.large_on("vulkan")
def test_exporting_keeps_what_the_file_held(start, gpu, tmp_path):
    (tmp_path / "ours.txt").write_text(sample_for(gpu))
    (tmp_path / "all.txt").write_text(SAMPLE.read_text())
    (tmp_path / "link.txt").symlink_to("all.txt")
    start(import_tuning="ours.txt", export_tuning="link.txt")
    lines = {*SAMPLE.read_text().splitlines(), *(tmp_path / "ours.txt").read_text().splitlines()}
    assert set((tmp_path / "all.txt").read_text().splitlines()) == lines


@pytest.mark.large_on("vulkan")
def test_results_that_do_not_apply_cost_only_speed(start, gpu, tmp_path):
    kernel, log = start(import_tuning=SAMPLE)
    assert "has no results for" in log
    text = sample_for(gpu)
    (tmp_path / "newer.txt").write_text(text.replace(SAMPLE_KERNEL, "gemm_of_the_future"))
    chosen, log = start(import_tuning="newer.txt")
    assert chosen == kernel != SAMPLE_KERNEL
    assert "gemm_of_the_future is not available" in log


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tune": "fast"}, "must be none, rapid, normal or exhaustive"),
        ({"tune_seconds": "-1"}, "whole number of seconds"),
        ({"import_tuning": "absent.txt"}, "there is no tuning file"),
        ({"import_tuning": "."}, "cannot read"),
        ({"import_tuning": "cut.txt"}, 'line 3 of the tuning file "cut.txt" is damaged'),
        ({"import_tuning": "future.txt"}, "newer format"),
        ({"import_tuning": "joined.txt"}, "newer format"),
        ({"export_tuning": "model.onnx"}, "is no tuning file"),
        ({"export_tuning": "."}, "no ordinary file"),
        ({"export_tuning": "absent/found.txt"}, "cannot write"),
    ],
)
@pytest.mark.large_on("vulkan")
def test_a_wrong_setting_is_an_error_that_changes_no_file(start, tmp_path, options, message):
    (tmp_path / "cut.txt").write_text(SAMPLE.read_text()[:-20])
    (tmp_path / "future.txt").write_text("tenon tuning 2\n")
    (tmp_path / "joined.txt").write_text(SAMPLE.read_text() + "tenon tuning 2\n")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert message in start(status=1, **options)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.only_on("opencl")
def test_a_wrong_kind_of_buffers_is_an_error(start):
    assert "shared or separate" in start(status=1, buffers="many")


def test_a_compiled_model_brings_its_binaries_and_its_tuning(tenon, start, gpu, tmp_path):
    (tmp_path / "given.txt").write_text(sample_for(gpu))
    words = [f"--backend={gpu.name}", f"-O{gpu.name}.import_tuning=given.txt", "-o", "model.tenon"]
    tenon("compile", "model.onnx", *words, cwd=tmp_path)
    kernel, log = start("--no-cache", model="model.tenon")
    assert kernel == SAMPLE_KERNEL
    assert "compiling" not in log
