"""`tenon plugins`, and the other commands when a plugin is broken or missing."""

import platform
import shutil
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose


def listed(tenon, *arguments):
    return {plugin["name"]: plugin for plugin in tenon.json("plugins", *arguments)["plugins"]}


def test_a_usable_plugin_is_listed_with_its_devices_and_options(tenon, faulty):
    plugin = listed(tenon, *faulty("sloppy"))["sloppy"]
    assert (plugin["usable"], plugin["reason"]) == (True, None)
    assert plugin["path"].endswith("sloppy/libtenon_sloppy.so")
    assert [device["name"] for device in plugin["devices"]] == ["Sloppy One"]

    text = tenon("plugins", *faulty("sloppy")).stdout
    assert "Sloppy One" in text
    assert "-O sloppy.wrong=Abs" in text


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("crashes", "crashed (Segmentation fault)"),
        ("exits", "ended the process"),
        ("future", "ABI"),
    ],
)
def test_a_plugin_that_cannot_load_is_listed_and_refused(work, faulty, name, words):
    plugins = listed(work.tenon, *faulty(name))
    assert (plugins[name]["usable"], plugins[name]["devices"]) == (False, [])
    assert words in plugins[name]["reason"]
    assert plugins["reference"]["usable"]
    assert plugins[name].keys() == plugins["reference"].keys()

    arguments = ["explain", work.subtraction(), *faulty(name)]
    assert words in work.tenon(*arguments, "--backend", name, "--strict", status=1).stderr
    assert name not in work.tenon(*arguments).stderr


def test_a_plugin_that_hangs_is_listed_as_such(tenon, faulty):
    assert "hung" in listed(tenon, *faulty("hangs"), "--timeout", 0.3)["hangs"]["reason"]


@pytest.mark.parametrize("is_library", [True, False])
def test_a_file_that_is_no_plugin_is_listed_and_refused(work, build_dir, is_library):
    impostor = work.folder / "libtenon_impostor.so"
    impostor.write_bytes((build_dir / "lib" / "libtenon.so").read_bytes() if is_library else b"?")
    plugin = listed(work.tenon, "--plugin-dir", work.folder)["impostor"]
    assert not plugin["usable"]
    assert ("tenon_plugin_entry" if is_library else "too short") in plugin["reason"]

    arguments = [work.subtraction(), "--plugin-dir", work.folder, "--backend", "impostor"]
    assert plugin["reason"] in work.tenon("explain", *arguments, status=1).stderr


@pytest.fixture
def without_cpu_plugin(tenon, build_dir, tmp_path):
    """The command in a copy of the build that lacks the CPU plugin's file."""
    copy = tmp_path / "copy of build"
    shutil.copytree(
        build_dir / "lib", copy / "lib", ignore=shutil.ignore_patterns("libtenon_*_cpu.so")
    )
    (copy / "bin").mkdir()
    return replace(tenon, program=shutil.copy(tenon.program, copy / "bin"))


def test_a_missing_cpu_plugin_is_reported_with_the_folders_searched(without_cpu_plugin):
    accelerators = {"opencl", "openvino", "qnn", "vulkan"}
    assert set(listed(without_cpu_plugin)) - accelerators == {"reference"}
    message = without_cpu_plugin("plugins").stderr
    assert "no usable CPU plugin" in message
    assert "copy of build/lib/tenon" in message


def test_without_the_cpu_plugin_models_still_run_and_say_so(work, without_cpu_plugin):
    array = np.random.default_rng(0).standard_normal((1, 3, 16, 16), np.float32)
    arguments = [work.convolutions(), "-i", work.array(array)]
    result = without_cpu_plugin("run", *arguments, "-o", work.folder)
    assert "on reference" in result.stdout
    assert "cpu" in result.stderr.lower()
    assert_allclose(np.load(work.folder / "output_0.npy"), work.output(*arguments), atol=1e-3)


@pytest.mark.parametrize(("processor", "kernels"), [("Nehalem", None), ("Haswell", "avx2")])
def test_an_older_processor_runs_what_it_can(work, tenon, processor, kernels):
    if platform.machine() != "x86_64":
        pytest.skip("emulates x86-64 processors")
    emulated = replace(tenon, program="qemu-x86_64")
    array = np.random.default_rng(0).standard_normal((1, 3, 16, 16), np.float32)
    arguments = [work.convolutions(), "-i", work.array(array)]
    result = emulated("-cpu", processor, tenon.program, "run", *arguments, "-o", work.folder)
    assert_allclose(np.load(work.folder / "output_0.npy"), work.output(*arguments), atol=1e-3)
    steps = emulated.json("-cpu", processor, tenon.program, "explain", *arguments)["steps"]
    if kernels is None:
        assert "AVX2" in result.stderr
        assert {step["backend"] for step in steps} == {"reference"}
    else:
        assert {step["backend"] for step in steps} == {"x86_cpu"}
        assert any(kernels in step["kernel"] for step in steps)
        assert not any("avx512" in step["kernel"] for step in steps)
