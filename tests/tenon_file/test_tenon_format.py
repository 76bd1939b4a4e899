"""The .tenon file: old files, round trips, damage, and a core that reads nothing else."""

import resource
import signal
import struct

import numpy as np
import pytest

from onnx_import.onnx_graphs import (
    BACKENDS,
    assert_same,
    floats,
    make_model,
    node,
    run_oracle,
)
from sample import FORMAT_1, SIZES, make_feeds, make_sample
from tenon_ctypes import Library, Status, TenonError


@pytest.fixture
def compiled(library, tmp_path):
    """The sample, compiled by this build."""
    path = tmp_path / "sample.tenon"
    library.load(make_sample().SerializeToString()).save(path, SIZES)
    return path


def parts_of(content):
    """The places of the graph, weights, index and cache, as docs/formats.md gives them."""
    parts, end = [], 72
    for size in struct.unpack_from("<4Q", content, 16):
        start = -(-end // 64) * 64
        end = start + size
        parts.append(range(start, end))
    return parts


def flipped(content, position, bit=0):
    return content[:position] + bytes([content[position] ^ 1 << bit]) + content[position + 1 :]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "feeds",
    [make_feeds(), make_feeds(rows=5, height=12, width=4, flag=False, keep=3, zoom=0.75)],
    ids=["compiled sizes", "other sizes"],
)
def test_a_file_of_format_1_gives_what_onnx_runtime_gets_from_its_model(library, backend, feeds):
    model = library.load(FORMAT_1, backend=backend)
    assert [x.name for x in model.outputs] == [x.name for x in make_sample().graph.output]
    assert model.inputs[2].shape == (1, 2, None, None)
    assert_same(model.session().run(feeds), run_oracle(make_sample(), feeds))


def test_a_file_of_format_1_still_names_the_nodes_that_passes_merged(library):
    steps = library.load(FORMAT_1).session().trace(make_feeds())["steps"]
    (convolution,) = (step for step in steps if "Conv" in step["ops"])
    names = convolution["nodes"] + convolution["replaces"]
    assert {name.split("_")[0] for name in names} >= {"Conv", "BatchNormalization"}


def test_saving_is_repeatable_and_may_replace_the_mapped_file(library, compiled):
    before = compiled.read_bytes()
    model = library.load(compiled)
    model.save(compiled, SIZES)
    assert compiled.read_bytes() == before
    library.load(make_model([node("Neg", "x")], {"x": floats(2)}).SerializeToString()).save(
        compiled
    )
    assert_same(model.session().run(make_feeds()), run_oracle(make_sample(), make_feeds()))
    assert [path.name for path in compiled.parent.iterdir()] == [compiled.name]


def test_it_loads_from_memory_and_from_a_folder(library, compiled):
    for source in (compiled.read_bytes(), compiled.parent):
        session = library.load(source).session()
        assert session.trace(make_feeds())["warnings"] == []
        assert_same(session.outputs(), run_oracle(make_sample(), make_feeds()))


def test_watched_nodes_can_be_read_but_are_not_saved(library, tmp_path):
    negation = node("Neg", "x", "t")
    negation.name = "first"
    model = make_model([negation, node("Abs", "t")], {"x": floats(3)})
    library.load(model.SerializeToString(), watch="first").save(tmp_path / "m.tenon")
    assert len(library.load(tmp_path).outputs) == 1
    results = library.load(tmp_path, watch="first").session().run([floats(3)])
    assert_same(results, [abs(floats(3)), -floats(3)])


def test_every_truncation_is_refused(library):
    content = FORMAT_1.read_bytes()
    for length in range(1, len(content)):
        with pytest.raises(TenonError, match=f"truncated after {length} bytes"):
            library.load(content[:length])


def test_a_later_format_is_refused_with_the_remedy(library):
    content = FORMAT_1.read_bytes()
    with pytest.raises(TenonError, match=r"has format 700, .* update Tenon") as refusal:
        library.load(content[:8] + struct.pack("<Q", 700) + content[16:])
    assert refusal.value.status == Status.UNSUPPORTED


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_flipped_bit_gives_an_error_or_changes_no_result(library, compiled, backend):
    content, feeds = compiled.read_bytes(), make_feeds()
    expected = library.load(content, backend=backend).session().run(feeds)
    graph, weights, index, cache = parts_of(content)
    random = np.random.default_rng(5)
    refused = set()
    for part in filter(None, [range(8, 72), graph, weights, index, cache]):
        for position in random.choice(part, 40):
            damaged = flipped(content, position, int(random.integers(8)))
            try:
                results = library.load(damaged, backend=backend).session().run(feeds)
            except TenonError as error:
                assert "is damaged" in error.message or "has format" in error.message
                refused.add(part)
            else:
                assert part is not graph
                assert_same(results, expected, rtol=0, atol=0)
    assert refused == {range(8, 72), graph, weights}


def test_a_file_with_a_damaged_signature_is_not_taken_for_onnx(library, compiled):
    compiled.write_bytes(flipped(compiled.read_bytes(), 2))
    with pytest.raises(TenonError, match=r"does not begin as a \.tenon file does"):
        library.load(compiled)


def test_a_failed_write_leaves_the_former_file_and_nothing_else(tenon, compiled):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    before = compiled.read_bytes()
    result = tenon("compile", FORMAT_1, "-o", compiled, status=1, preexec_fn=fill_the_disk)
    assert f'cannot write "{compiled}"' in result.stderr
    assert compiled.read_bytes() == before
    assert list(compiled.parent.iterdir()) == [compiled]


def test_a_core_without_importers_runs_tenon_files_and_explains_the_rest(build_dir):
    folder = build_dir / "tests" / "without_importers"
    library, plugins = Library(folder), build_dir / "lib" / "tenon"
    results = library.load(FORMAT_1, plugin_dir=plugins).session().run(make_feeds())
    assert_same(results, run_oracle(make_sample(), make_feeds()))
    with pytest.raises(TenonError, match=r"built without its importers.*tenon compile"):
        library.load(make_sample().SerializeToString(), plugin_dir=plugins)
    onnx_operator = b"BatchNormalization"
    assert onnx_operator in (build_dir / "lib" / "libtenon.so").read_bytes()
    assert onnx_operator not in (folder / "lib" / "libtenon.so").read_bytes()
