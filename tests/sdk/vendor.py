"""What a vendor does with an installed Tenon, and without its source tree."""

import dataclasses
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np

from recorded import read_arrays

ROOT = Path(__file__).resolve().parents[2]
WARNINGS = "-Wall -Wextra -Wpedantic -Wshadow -Werror"


def call(*command, succeeds=True):
    """Returns all that it prints."""
    result = subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert (result.returncode == 0) == succeeds, f"{command}:\n{result.stdout}"
    return result.stdout


def host_flags(variable):
    """Without root, the scripts lead the compiler to its own packages through these."""
    return os.environ.get(variable, "")


def exports_of(library):
    return call("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def shipped_plugins(build_dir):
    return sorted(
        x.stem.removeprefix("libtenon_") for x in build_dir.glob("lib/tenon/libtenon_*.so")
    )


def components_of(build_dir):
    return ["core", "devel", "sdk", "tools", *(f"plugin_{x}" for x in shipped_plugins(build_dir))]


def project_with(folder, *lines, languages="C"):
    header = ["cmake_minimum_required(VERSION 3.19)", f"project(vendor LANGUAGES {languages})"]
    folder.mkdir(exist_ok=True)
    (folder / "CMakeLists.txt").write_text("\n".join([*header, *lines, ""]))
    return folder


def input_arguments(files):
    return [word for file in files for word in ("-i", file)]


def save_case(folder, model, feeds):
    """Returns the arguments that name the model and its inputs to the tenon command."""
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    for name, array in feeds.items():
        np.save(folder / f"{name}.npy", array)
    return [folder / "model.onnx", *input_arguments(folder / f"{name}.npy" for name in feeds)]


def run_and_explain(tenon, folder, *arguments):
    """The outputs, and the steps that made them."""
    tenon("run", *arguments, "-o", folder / "outputs")
    return read_arrays(folder / "outputs", "output"), tenon.json("explain", *arguments)["steps"]


def operators_on(steps, backend):
    return [step["ops"] for step in steps if step["backend"] == backend]


@dataclasses.dataclass(frozen=True)
class Kit:
    build_dir: Path
    prefix: Path
    tenon: Callable

    def setting(self, name):
        """From the CMake cache of the build that was installed."""
        cache = (self.build_dir / "CMakeCache.txt").read_text()
        return re.search(rf"^{name}:\w+=(.*)$", cache, re.MULTILINE)[1]

    @property
    def plugin_folder(self):
        return self.prefix / self.setting("CMAKE_INSTALL_LIBDIR") / "tenon"

    def copied_to(self, prefix):
        shutil.copytree(self.prefix, prefix, symlinks=True)
        tenon = dataclasses.replace(self.tenon, program=prefix / "bin" / "tenon")
        return Kit(self.build_dir, prefix, tenon)

    def conform(self, plugin):
        """Passes the quick tier, and returns the families of which it took some case."""
        report = self.tenon.json("conform", plugin, "--quick")
        assert (report["failed"], report["crashed"], report["not_run"]) == (0, 0, 0)
        assert report["passed"] > 0
        return {family["name"] for family in report["coverage"]["families"] if family["taken"]}

    def configure(self, project, *options, succeeds=True):
        """In the project's own build/, with nothing of the source tree in reach."""
        flags = [f"-DCMAKE_{x}_FLAGS={host_flags(f'{x}FLAGS')} {WARNINGS}" for x in ("C", "CXX")]
        options = [f"-DCMAKE_PREFIX_PATH={self.prefix}", *flags, *options]
        command = ["cmake", "-G", "Ninja", "-S", project, "-B", project / "build", *options]
        return call(*command, succeeds=succeeds)

    def build(self, source, project, *options):
        """Copies a project, builds it, and returns its plugin."""
        shutil.copytree(source, project)
        self.configure(project, *options)
        commands = call("cmake", "--build", project / "build", "--verbose")
        for tree in ROOT / "sdk", self.build_dir:
            assert str(tree) not in commands
        (library,) = (project / "build").glob("libtenon_*.so")
        return library
