"""CPack's packages and the wheel, each used away from the build."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from recorded import assert_near, numbered_files, read_about, read_arrays
from vendor import ROOT, call, components_of, input_arguments, shipped_plugins

MODEL = "corpus/ultraface_rfb320"

RUN_IN_PYTHON = """
import json, sys, numpy, tenon
model, case, folder = sys.argv[1:]
session = tenon.InferenceSession(model, isolate=True, strict=True)
feeds = {session.get_inputs()[0].name: numpy.load(case + "/input_0.npy")}
for index, output in enumerate(session.run(None, feeds)):
    numpy.save(f"{folder}/output_{index}.npy", output)
print(json.dumps([plugin["path"] for plugin in tenon.plugins()]))
"""


@dataclasses.dataclass(frozen=True)
class RealModel:
    path: Path
    case: Path

    def check(self, outputs):
        expected = read_arrays(self.case, "output")
        assert_near(read_arrays(outputs, "output"), expected, read_about(MODEL)["tolerance"])

    def check_command(self, tenon, outputs):
        inputs = input_arguments(numbered_files(self.case, "input"))
        tenon("run", self.path, *inputs, "--strict", "--isolate", "-o", outputs, cwd="/")
        self.check(outputs)


@pytest.fixture
def real_model(shared):
    return RealModel(shared / MODEL / read_about(MODEL)["model"], shared / MODEL / "case_0")


def pack(build_dir, generator, folder):
    call("cpack", "--config", build_dir / "CPackConfig.cmake", "-G", generator, "-B", folder)


def test_four_archives_run_a_real_model(build_dir, tenon, real_model, tmp_path):
    pack(build_dir, "TGZ", tmp_path)
    archives = {x.name.removesuffix(".tar.gz").split("-")[-1]: x for x in tmp_path.glob("*.gz")}
    assert sorted(archives) == sorted(components_of(build_dir))
    (cpu,) = [name for name in archives if name.endswith("_cpu")]
    for name in "core", "tools", "plugin_reference", cpu:
        with tarfile.open(archives[name]) as archive:
            assert all(not x.startswith(("/", "..")) for x in archive.getnames())
        call("tar", "--extract", "--file", archives[name], f"--one-top-level={tmp_path}/prefix")
    tenon = dataclasses.replace(tenon, program=tmp_path / "prefix/bin/tenon")
    assert len(tenon.json("plugins")["plugins"]) == 2
    real_model.check_command(tenon, tmp_path / "outputs")


def test_debian_packages_state_their_needs_and_run(build_dir, tenon, real_model, tmp_path):
    if not shutil.which("dpkg-shlibdeps") or os.environ.get("LDFLAGS"):
        pytest.skip("needs dpkg-dev, and libraries that the system's packages installed")
    pack(build_dir, "DEB", tmp_path)
    needs = {}
    for file in tmp_path.glob("*.deb"):
        needs[file.name.split("_")[0]] = call("dpkg-deb", "--field", file, "Depends")
        call("dpkg-deb", "--extract", file, tmp_path / "root")
    assert set(needs) == {f"tenon-{x}".replace("_", "-") for x in components_of(build_dir)}
    assert "tenon-plugin-reference" in needs["tenon-core"]
    assert "libtbb" in needs["tenon-core"]
    assert "tenon-core (= " in needs["tenon-tools"]
    tenon = dataclasses.replace(tenon, program=tmp_path / "root/usr/bin/tenon")
    real_model.check_command(tenon, tmp_path / "outputs")


def settings_like(kit):
    """With the build's own compile commands, ccache has every object already."""
    names = ["CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "TENON_WERROR"]
    return [f"--config-settings=cmake.define.{name}={kit.setting(name)}" for name in names]


def pip(*arguments):
    call(sys.executable, "-m", "pip", *arguments, "--no-deps", "--no-cache-dir")


def check_installed(kit, site, real_model, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site))
    outputs = site.parent / "outputs"
    outputs.mkdir()
    command = [sys.executable, "-c", RUN_IN_PYTHON, real_model.path, real_model.case, outputs]
    assert sorted(json.loads(subprocess.check_output(command, cwd="/"))) == [
        f"{site}/tenon/lib/tenon/libtenon_{name}.so" for name in shipped_plugins(kit.build_dir)
    ]
    real_model.check(outputs)
    tenon = dataclasses.replace(kit.tenon, program=site / "bin/tenon")
    real_model.check_command(tenon, site.parent / "command")
    assert {"py.typed", "_native.pyi"} <= {file.name for file in (site / "tenon").iterdir()}


def test_a_wheel_runs_a_real_model(kit, real_model, tmp_path, monkeypatch):
    build = ROOT / "build-wheel"
    monkeypatch.setenv("CCACHE_BASEDIR", str(ROOT))
    options = [*settings_like(kit), f"--config-settings=build-dir={build}", "--no-build-isolation"]
    try:
        pip("wheel", ROOT, "--wheel-dir", tmp_path, *options)
    finally:
        shutil.rmtree(build, ignore_errors=True)
    (wheel,) = tmp_path.glob("tenon_runtime-*.whl")
    pip("install", wheel, "--target", tmp_path / "site")
    check_installed(kit, tmp_path / "site", real_model, monkeypatch)


@pytest.mark.large
def test_pip_installs_the_last_commit_from_git(kit, real_model, tmp_path, monkeypatch):
    for variable in "TMPDIR", "CCACHE_BASEDIR":
        monkeypatch.setenv(variable, str(tmp_path))
    options = [*settings_like(kit), "--config-settings=build-dir=build"]
    pip("install", f"git+file://{ROOT}", "--target", tmp_path / "site", *options)
    check_installed(kit, tmp_path / "site", real_model, monkeypatch)
