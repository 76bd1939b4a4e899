"""Options and fixtures for all Python tests."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

import tenon_ctypes

ROOT = Path(__file__).resolve().parent.parent

# Read when ONNX Runtime is imported; it would otherwise report usage over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Tests keep out of the user's cache. Theirs lasts, so that kernels are not compiled in each run.
CACHES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
os.environ["TENON_CACHE_DIR"] = str(CACHES / "tenon" / "test-backends")

# Whether the user has installed an NPU's DDK must not matter. tests/npu names its own.
for vendor in "QNN", "OPENVINO":
    os.environ[f"TENON_{vendor}_DDK"] = "/nonexistent"

# Nor must a Vulkan driver, which desktops have even without a GPU. tests/gpu takes this back,
# perhaps in a child of this process.
for variable in "VK_DRIVER_FILES", "VK_ICD_FILENAMES":
    os.environ.setdefault(f"TENON_USERS_{variable}", os.environ.get(variable, ""))
    os.environ[variable] = "/nonexistent"

# Under `scripts/with-python --arm64`, programs must be emulated too.
LAUNCHER = ["qemu-aarch64"] if "QEMU_LD_PREFIX" in os.environ else []


def pytest_addoption(parser):
    parser.addoption(
        "--build-dir",
        type=Path,
        default=os.environ.get("TENON_BUILD_DIR", ROOT / "build"),
        help="the build of Tenon to test (default: $TENON_BUILD_DIR, or else build/)",
    )
    parser.addoption("--large", action="store_true", help="also test large pretrained models")
    parser.addoption("--no-validation", action="store_true", help="Vulkan without its layers")
    parser.addoption("--all-arm", action="store_true", help="every model on every emulated CPU")
    parser.addoption("--no-arm", action="store_true", help="skip what needs the Arm toolchain")


def pytest_runtest_setup(item):
    if item.get_closest_marker("large") and not item.config.getoption("--large"):
        pytest.skip("needs large pretrained models; run scripts/test --large")
    if item.config.getoption("--no-arm") and item.path.parent == ROOT / "tests/arm":
        pytest.skip("needs the Arm build and its tools, which --no-arm leaves out")


@dataclass(frozen=True)
class TenonCommand:
    """Runs the tenon program."""

    program: Path

    def __call__(self, *arguments, status=0, **settings):
        """Asserts the exit status, unless that is None. `settings` go to subprocess.run."""
        command = [*LAUNCHER, self.program, *map(str, arguments)]
        settings = {"text": True, "timeout": 600, **settings}
        result = subprocess.run(command, capture_output=True, check=False, **settings)
        assert status in (None, result.returncode), (
            f"{command} ended with status {result.returncode}, not {status}:\n{result.stderr}"
        )
        return result

    def json(self, *arguments, **settings):
        """Adds --json, and parses standard output."""
        return json.loads(self(*arguments, "--json", **settings).stdout)


@pytest.fixture(scope="session")
def build_dir(request):
    folder = request.config.getoption("--build-dir").resolve()
    if not (folder / "lib" / "libtenon.so").exists():
        pytest.fail(f"{folder} holds no build of Tenon; run scripts/build", pytrace=False)
    return folder


@pytest.fixture(scope="session")
def library(build_dir):
    """`library.load(model, backend="reference").session().run(inputs)`; see tenon_ctypes."""
    return tenon_ctypes.Library(build_dir)


@pytest.fixture(scope="session")
def tenon(build_dir):
    """`tenon("run", model, status=1).stderr`, or `tenon.json("explain", model)`."""
    return TenonCommand(build_dir / "bin" / "tenon")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the repository that holds corpus/ and cases/."""
    folder = ROOT.parent / "shared"
    if not (folder / "corpus").is_dir():
        pytest.skip("../shared/corpus is missing")
    return folder
