"""`tenon compile`, and what later commands make of its file."""

from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest

from workbench import node, value

WEIGHTS = np.random.default_rng(0).standard_normal((40, 24), np.float32)


@pytest.fixture
def dense(work):
    inputs, outputs = [value("x", ["rows", 40])], [value("y", ["rows", 24])]
    return work.model([node("MatMul", ["x", "w"], "y")], inputs, outputs, w=WEIGHTS)


@pytest.fixture
def file(work):
    return work.path(".tenon")


@pytest.fixture
def compiled(work, dense, file, cpu_plugin):
    """For one row, with packed weights."""
    report = work.tenon.json("compile", dense, "-o", file, "--shape", "1,40")
    assert [section["backend"] for section in report["sections"]] == [cpu_plugin]
    return file


def run_dense(work, model, *arguments):
    """Checks the result, and returns the report of `explain`."""
    x = np.linspace(-1, 1, 40, dtype=np.float32).reshape(1, 40)
    arguments = ("-i", work.array(x), *arguments)
    np.testing.assert_allclose(work.output(model, *arguments), x @ WEIGHTS, atol=1e-4)
    return work.tenon.json("explain", model, *arguments)


def test_the_report_says_what_was_written(work, dense, file):
    sizes = ["--shape", "x=1,40", "--shape", "x=64,40"]
    report = work.tenon.json("compile", dense, "-o", file, *sizes)
    assert (report["file"], report["bytes"]) == (str(file), file.stat().st_size)
    assert report["sizes"] == [[{"name": "x", "shape": [rows, 40]}] for rows in (1, 64)]
    assert (report["format"], report["only_saved_sizes"], report["warnings"]) == (1, False, [])
    assert 'Compiled for "x" 64x40' in work.tenon("compile", dense, "-o", file, *sizes).stdout


def test_an_input_file_gives_its_size(work, dense, file):
    sample = work.array(np.zeros((7, 40), np.float32))
    report = work.tenon.json("compile", dense, "-o", file, "-i", sample)
    assert report["sizes"] == [[{"name": "x", "shape": [7, 40]}]]


def test_packed_weights_come_from_the_file(work, compiled):
    report = run_dense(work, compiled)
    assert (report["cache"], report["warnings"]) == ({"hits": 1, "misses": 0}, [])
    bench = work.tenon.json("bench", compiled, "--shape", "1,40", "--repeats", 1)
    assert bench["cache"] == report["cache"]


def test_a_plugins_build_is_a_hash_of_all_its_sources(work, dense, file, cpu_plugin, build_dir):
    root = Path(__file__).parents[2]
    folders = [root / "sdk/include", root / "plugins" / cpu_plugin, root / "plugins/common/cpu"]
    listing = build_dir / "plugins" / cpu_plugin / f"tenon_{cpu_plugin}_build.txt"
    sources = {Path(line).resolve() for line in listing.read_text().splitlines()}
    assert sources >= {path.resolve() for folder in folders for path in folder.rglob("*.[ch]pp")}
    hashes = sorted(sha256(path.read_bytes()).hexdigest() for path in sources)
    (section,) = work.tenon.json("compile", dense, "-o", file, "--shape", "1,40")["sections"]
    assert section["fingerprint"]["build"] == sha256(";".join(hashes).encode()).hexdigest()[:16]


def test_packed_weights_can_be_ignored(work, compiled):
    report = run_dense(work, compiled, "--disable", "compiled")
    assert (report["cache"], report["warnings"]) == ({"hits": 0, "misses": 1}, [])


def test_other_options_compile_again_and_say_why(work, compiled):
    report = run_dense(work, compiled, "--precision", "fp16")
    assert report["cache"]["hits"] == 0
    (warning,) = report["warnings"]
    assert "compiles again" in warning
    assert 'precision "fp32" then, "fp16" now' in warning
    logged = work.tenon("bench", compiled, "--shape", "1,40", "--precision", "fp16", "--repeats", 1)
    assert warning in logged.stderr


def test_compiling_a_tenon_file_adds_a_section(work, compiled):
    arguments = ("compile", compiled, "-o", compiled, "--shape", "1,40", "--precision", "fp16")
    assert len(work.tenon.json(*arguments)["sections"]) == 2
    for precision in ("fp32", "fp16"):
        assert run_dense(work, compiled, "--precision", precision)["cache"]["misses"] == 0
    assert len(work.tenon.json(*arguments, "--disable", "compiled")["sections"]) == 1


def test_a_damaged_packing_is_made_again(work, compiled):
    content = compiled.read_bytes()
    compiled.write_bytes(content[:-1] + bytes([content[-1] ^ 64]))
    (warning,) = run_dense(work, compiled)["warnings"]
    assert "some of it is damaged" in warning


def test_a_damaged_weight_fails_only_what_reads_it(work, compiled):
    content = compiled.read_bytes()
    compiled.write_bytes(content.replace(WEIGHTS.tobytes(), (WEIGHTS + 1).tobytes(), 1))
    run_dense(work, compiled)
    for command in (
        ["explain", "--backend", "reference"],
        ["explain", "--disable", "compiled"],
        ["compile", "-o", work.path(".tenon")],
    ):
        result = work.tenon(*command, compiled, "--shape", "1,40", status=1)
        assert f'"{compiled}" is damaged' in result.stderr


def test_a_packed_weight_that_is_also_an_output_is_checked_at_load(work, file):
    nodes = [node("MatMul", ["x", "w"], "y"), node("Identity", ["w"], "copy")]
    outputs = [value("y", [1, 24]), value("copy", [40, 24])]
    work.tenon("compile", work.model(nodes, [value("x", [1, 40])], outputs, w=WEIGHTS), "-o", file)
    file.write_bytes(file.read_bytes().replace(WEIGHTS.tobytes(), (WEIGHTS + 1).tobytes(), 1))
    assert "is damaged" in work.tenon("explain", file, status=1).stderr


def test_without_a_size_only_the_graph_is_saved(work, dense, file):
    report = work.tenon.json("compile", dense, "-o", file)
    assert report["sections"] == []
    assert "--shape" in report["warnings"][0]
    assert run_dense(work, file)["warnings"] == []


def test_passes_cannot_be_disabled_afterwards(work, compiled):
    (warning,) = run_dense(work, compiled, "--disable", "fold_batch_norm")["warnings"]
    assert "cannot be disabled" in warning


def test_a_model_whose_rank_depends_on_sizes_is_saved_for_those_given(work, file):
    model = work.model([node("Squeeze", ["x"], "y")], [value("x", ["a", "b"])], [value("y", None)])
    assert '"x" with --shape' in work.tenon("compile", model, "-o", file, status=1).stderr
    report = work.tenon.json("compile", model, "-o", file, "--shape", "1,3", "--shape", "2,3")
    assert report["only_saved_sizes"]
    for shape in [(1, 3), (2, 3)]:
        x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
        np.testing.assert_array_equal(work.output(file, "-i", work.array(x)), x.squeeze())
    message = work.tenon("explain", file, "--shape", "4,1", status=1).stderr
    assert "only for inputs of 1x3, or 2x3, not 4x1" in message


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--shape a=1 --shape a=2 --shape a=3 --shape b=1 --shape b=2", '"b" is given 2 sizes'),
        ("--shape a=1", 'leaves the size of "b" open'),
        ("--shape c=1", 'no input "c"'),
        ("--shape 1", "needs its input's name"),
        ("--shape a=1,2 --shape b=1", 'input "a" is 1x2 but the model takes ?'),
        ("--shape a=2 --shape b=3", "cannot broadcast"),
        ("--shape a=1 --shape b=1 --target v73", 'can compile for an absent chip such as "v73"'),
    ],
)
def test_what_cannot_be_compiled_writes_nothing(work, file, arguments, complaint):
    inputs = [value("a", ["m"]), value("b", ["n"])]
    model = work.model([node("Add", ["a", "b"], "y")], inputs, [value("y", None)])
    assert (
        complaint in work.tenon("compile", model, "-o", file, *arguments.split(), status=1).stderr
    )
    assert list(work.folder.iterdir()) == [model]


def test_the_output_must_be_a_tenon_file_in_a_folder_that_exists(work, dense, file):
    assert "-o FILE.tenon" in work.tenon("compile", dense, status=2).stderr
    assert "ends in .tenon" in work.tenon("compile", dense, "-o", dense, status=2).stderr
    result = work.tenon("compile", dense, "-o", file / "m.tenon", status=1)
    assert "its folder does not exist" in result.stderr
    file.mkdir()
    assert "not a file's name" in work.tenon("compile", dense, "-o", file, status=1).stderr
