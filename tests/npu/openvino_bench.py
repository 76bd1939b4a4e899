"""Ways to run the openvino plugin: on the real OpenVINO, and on one that claims to have an NPU."""

import platform
import subprocess
from pathlib import Path

import pytest

from qnn_bench import CACHES, Bench

DDK = CACHES / "tenon" / "test-ddk" / "openvino"
ON_CPU = ("--backend", "npu", "-Oopenvino.device=cpu")


class OpenVinoBench(Bench):
    """No other vendor's DDK is in sight. `variables` go into the environment."""

    def __init__(self, tenon, folder, ddk=DDK):
        super().__init__(tenon, folder, ddk)
        self.variables = {"STAND_IN_FOLDER": str(folder)}

    def environment(self):
        elsewhere = {"HOME": str(self.folder), "XDG_DATA_HOME": "", "TENON_QNN_DDK": ""}
        own = {"TENON_OPENVINO_DDK": str(self.ddk), **self.variables}
        return {**super().environment(), **elsewhere, **own}

    def plugin(self):
        return next(each for each in self.json("plugins")["plugins"] if each["name"] == "openvino")

    def take_calls(self):
        """What the stand-in was asked since the last time."""
        file = self.folder / "calls.txt"
        calls = file.read_text().splitlines() if file.exists() else []
        file.unlink(missing_ok=True)
        return calls


def require_plugin(build_dir):
    if not (build_dir / "lib" / "tenon" / "libtenon_openvino.so").exists():
        pytest.skip("the openvino plugin is not built, for want of OpenVINO's headers")


def require_ddk(build_dir):
    require_plugin(build_dir)
    if platform.machine() != "x86_64":
        pytest.skip("Intel's NPUs are only in x86-64 machines")
    if not DDK.is_dir():
        pytest.skip(f"needs OpenVINO; run scripts/install-ddk openvino {DDK}")


def build_stand_in(build_dir, folder):
    require_ddk(build_dir)
    (real,) = DDK.glob("libopenvino_c.so*")
    source = Path(__file__).with_name("openvino_stand_in.c")
    command = ["gcc", "-shared", "-fPIC", source, "-o", folder / "libopenvino_c.so"]
    subprocess.run([*command, "-Wl,--no-as-needed", real, f"-Wl,-rpath,{DDK}"], check=True)
    return folder


def has_compiled(log):
    return "openvino: compiling" in log
