"""An isolated plugin has all of the ABI, and gives what it gives in the app's process."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import helper

from isolated import (
    X,
    Y,
    backends_of,
    helper_of,
    mappings,
    negation,
    serialize,
    three_steps,
    wait_until,
)
from tenon_ctypes import Status, TenonError

RANDOM = np.random.default_rng(0)


def layers():
    """A convolution, and a quantized one with a scale for each channel."""
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["a"], pads=[1] * 4),
        helper.make_node("QuantizeLinear", ["a", "scale", "zero"], ["q"]),
        helper.make_node("DequantizeLinear", ["q", "scale", "zero"], ["b"]),
        helper.make_node("DequantizeLinear", ["v", "scales"], ["u"], axis=0),
        helper.make_node("Conv", ["b", "u"], ["c"]),
        helper.make_node("Softmax", ["c"], ["y"], axis=1),
    ]
    return serialize(
        nodes,
        [1, 8, "h", "w"],
        w=RANDOM.standard_normal((16, 8, 3, 3), np.float32),
        scale=np.array(0.25, np.float32),
        zero=np.array(128, np.uint8),
        v=RANDOM.integers(-100, 100, (8, 16, 1, 1), np.int8),
        scales=np.linspace(0.001, 0.002, 8, dtype=np.float32),
    )


def kernels_of(report):
    return [step["kernel"] for step in report["steps"]]


@pytest.mark.parametrize("pattern", ["reference", "*_cpu", "opencl"])
def test_each_shipped_plugin_gives_the_same_bits_in_another_process(library, build_dir, pattern):
    file = next((build_dir / "lib" / "tenon").glob(f"libtenon_{pattern}.so"), None)
    if file is None:
        pytest.skip(f"this build has no plugin {pattern}")
    plugin = file.stem.removeprefix("libtenon_")
    source = layers()
    here, there = (
        library.load(source, backend=plugin, isolate=isolate).session() for isolate in (False, True)
    )
    for size in (24, 9):
        x = RANDOM.standard_normal((1, 8, size, size), np.float32)
        expected, report = here.trace([x]), there.trace([x])
        if expected["backends"][0]["name"] != plugin and not shutil.which("apt-get"):
            pytest.skip(expected["warnings"][0])
        assert there.outputs()[0].tobytes() == here.outputs()[0].tobytes()
        assert plugin in backends_of(report)
        assert kernels_of(report) == kernels_of(expected)
        assert all(step["ms"] > 0 for step in report["steps"] if step["flops"])
        for field in ("warnings", "packed_bytes", "arena_bytes"):
            assert report[field] == expected[field]
    assert helper_of(expected) is None
    assert file.name in mappings(helper_of(report))
    # Only the helper could have computed it: once that is gone, the same run moves.
    os.kill(helper_of(report), 9)
    assert "was killed" in there.trace([x])["warnings"][-1]


def test_options_and_reshape_reach_a_plugin_that_is_never_opened_here(load):
    session = load(source=negation(), options={"brittle.label": "fancy"}).session()
    for origin, x in [("compile", X), ("reshape", X[:0]), ("reshape", np.ones(1 << 21, "f"))]:
        report = session.trace([x])
        np.testing.assert_array_equal(session.outputs()[0], -x)
        assert kernels_of(report) == [f"fancy {origin} {helper_of(report)}"]
    assert helper_of(report) != os.getpid()
    assert "libtenon_brittle" not in mappings()
    with pytest.raises(TenonError, match=r'no option "colour" \(it has: label\)'):
        load(options={"brittle.colour": "red"})


def test_a_constant_larger_than_the_mailbox_arrives_whole(load):
    terms = RANDOM.standard_normal(1_500_001, np.float32)
    session = load(source=three_steps(terms), strict=True).session()
    assert session.trace([terms * 3])["packed_bytes"] == terms.nbytes
    np.testing.assert_array_equal(session.outputs()[0], -(-terms * 3 + terms))


def test_the_disk_cache_serves_the_helper_and_is_counted(load, tmp_path):
    counts = [load(cache=True, cache_dir=tmp_path).session().trace([X])["cache"] for _ in range(2)]
    assert counts == [{"hits": 0, "misses": 1}, {"hits": 1, "misses": 0}]


@pytest.mark.parametrize("target", ["", "chip9"])
def test_programs_and_packings_are_saved_and_found_again(load, tmp_path, target):
    (section,) = load(target=target).save(tmp_path / "m.tenon")["sections"]
    assert (section["backend"], section["programs"], section["packings"]) == ("brittle", 1, 1)
    assert section["fingerprint"].get("target", "") == target

    session = load("crash fill", tmp_path / "m.tenon", strict=True).session()
    report = session.trace([X])
    np.testing.assert_array_equal(session.outputs()[0], Y)
    assert set(kernels_of(report)) == {f"plain import_program {helper_of(report)}"}
    assert report["cache"] == {"hits": 2, "misses": 0}

    report = load("crash import_program", tmp_path / "m.tenon").session().trace([X])
    assert "while importing a program" in report["warnings"][-1]


def test_a_model_for_an_absent_chip_has_no_sessions(load):
    with pytest.raises(TenonError, match='absent chip "chip9", so it can only be saved'):
        load(target="chip9").session()


def test_a_file_is_the_same_whether_or_not_it_was_compiled_in_a_helper(library, tmp_path):
    source = layers()
    for isolate in (False, True):
        model = library.load(source, isolate=isolate)
        saved = model.save(tmp_path / f"{isolate}.tenon", [("x", [1, 8, 12, 12])])
        assert saved["sections"][0]["packings"] > 0
    assert (tmp_path / "True.tenon").read_bytes() == (tmp_path / "False.tenon").read_bytes()


@pytest.mark.parametrize("call", ["compile", "export_program"])
def test_a_compiler_that_aborts_while_saving_is_reported(load, tmp_path, call):
    model = load(f"abort {call}")
    assert any("Aborted" in warning for warning in model.save(tmp_path / "m.tenon")["warnings"])
    with pytest.raises(TenonError, match="Aborted"):
        load(f"abort {call}", target="chip9").save(tmp_path / "chip.tenon")
    assert not (tmp_path / "chip.tenon").exists()


def test_a_run_can_be_cancelled(load, mark):
    session = load("await_cancel run").session()
    future = session.submit([X])
    wait_until(mark.read_text)
    session.cancel()
    with pytest.raises(TenonError) as failure:
        future.wait()
    assert failure.value.status == Status.CANCELLED


def test_sessions_run_at_once(load):
    model = load(source=negation(), strict=True)

    def work(length):
        session = model.session()
        for turn in range(100):
            x = np.full(length + turn % 3, turn, np.float32)
            np.testing.assert_array_equal(session.run([x])[0], -x)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, [1, 100, 30000, 5]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"helper_path": "/nowhere/helper"}, 'helper_path is "/nowhere/helper", which cannot be'),
        ({"helper_path": "/"}, "cannot start the helper program /"),
        *(({"isolate_timeout": text}, "must be seconds above 0") for text in ("0", "-1", "1s", "")),
    ],
)
def test_a_wrong_option_is_an_error(load, settings, message):
    with pytest.raises(TenonError, match=message):
        load(**settings)


@pytest.mark.parametrize("isolate", [False, True])
@pytest.mark.parametrize("length", [100, 5000, 20000])
def test_a_truncated_plugin_is_an_error(library, build_dir, tmp_path, isolate, length):
    whole = (build_dir / "lib" / "tenon" / "libtenon_reference.so").read_bytes()
    (tmp_path / "libtenon_cut.so").write_bytes(whole[:length])
    with pytest.raises(TenonError, match=f"libtenon_cut.so .* truncated: it has {length} bytes"):
        library.load(negation(), backend="cut", plugin_dir=tmp_path, isolate=isolate)
