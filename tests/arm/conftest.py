"""Runs the Arm build's tenon command on emulated processors."""

import json
import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from recorded import read_arrays

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Emulated:
    program: Path
    cpu: str
    scratch: Path

    def report(self, *arguments):
        command = [ROOT / "scripts/emulate", "--cpu", self.cpu, self.program, *arguments, "--json"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
        assert result.returncode == 0, f"{command} ended with {result.returncode}:\n{result.stderr}"
        return json.loads(result.stdout)

    def run(self, model, inputs, *options):
        """Returns the outputs and the report."""
        files = [word for file in inputs for word in ("-i", file)]
        report = self.report("run", model, *files, *options, "-o", self.scratch)
        return read_arrays(self.scratch, "output"), report


@pytest.fixture(scope="session")
def arm_build(request):
    is_native = platform.machine() == "aarch64"
    folder = request.getfixturevalue("build_dir") if is_native else ROOT / "build-arm64"
    if not (folder / "bin/tenon").exists():
        pytest.fail(f"{folder} holds no build of Tenon; run scripts/build --arm64", pytrace=False)
    return folder


@pytest.fixture
def emulated(arm_build, cpu, tmp_path):
    return Emulated(arm_build / "bin/tenon", cpu, tmp_path / "outputs")
