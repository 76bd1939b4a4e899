"""Fixtures for the tests of the GPU plugins, each of which runs on its first device.

A test that takes `gpu` runs on both plugins, unless `only_on` or `large_on` marks it. Vulkan goes
through proxy_loader.cpp, and a finding of the validation layers fails the test.
"""

import ctypes
import os
import shutil
import sys
from dataclasses import dataclass

import pytest

PLUGINS = ["opencl", "vulkan"]


@dataclass(frozen=True)
class Gpu:
    name: str
    device: dict  # As `tenon plugins` lists it.
    library: object

    def load(self, model, *, prefer="", strict=True, separate=False, **settings):
        """Unless `strict`, `reference` takes what is declined. `separate` is for Oclgrind."""
        options = {f"{self.name}.prefer": prefer}
        if separate and self.name == "opencl":
            options["opencl.buffers"] = "separate"
        backend = self.name if strict else f"{self.name},reference"
        settings = {"backend": backend, "strict": strict, **settings}
        return self.library.load(model, options=options, **settings)


def pytest_generate_tests(metafunc):
    if "gpu" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("only_on")
        metafunc.parametrize("plugin", only.args if only else PLUGINS, scope="module")


def pytest_runtest_setup(item):
    plugin = item.callspec.params.get("plugin") if hasattr(item, "callspec") else None
    is_large = any(plugin in mark.args for mark in item.iter_markers("large_on"))
    if is_large and not item.config.getoption("--large"):
        pytest.skip(f"takes long on {plugin}; run scripts/test --large")


@pytest.fixture(scope="session")
def proxy_log(tmp_path_factory):
    file = tmp_path_factory.mktemp("vulkan") / "proxy.log"
    file.touch()
    return file


def expose_vulkan(patch, request):
    """In this process and its children. Returns whether the calls are validated."""
    for variable in "VK_DRIVER_FILES", "VK_ICD_FILENAMES":
        patch.delenv(variable)
        if drivers := os.environ[f"TENON_USERS_{variable}"]:
            patch.setenv(variable, drivers)
    proxy = request.getfixturevalue("build_dir") / "tests/vulkan_proxy/libvulkan.so.1"
    if request.config.getoption("--no-validation") or not proxy.exists():
        return False
    patch.setenv("LD_LIBRARY_PATH", str(proxy.parent), prepend=os.pathsep)
    patch.setenv("TENON_PROXY_LOG", str(request.getfixturevalue("proxy_log")))
    ctypes.CDLL(proxy)
    return True


@pytest.fixture(scope="module")
def gpu(plugin, library, proxy_log, request):
    with pytest.MonkeyPatch.context() as patch:
        is_validated = plugin == "vulkan" and expose_vulkan(patch, request)
        listed = {each["name"]: each for each in library.plugins()}
        found = listed.get(plugin, {"usable": False, "reason": f"this build has no {plugin}"})
        # Where there is apt-get, scripts/test has installed PoCL and lavapipe.
        if not found["usable"] and not shutil.which("apt-get"):
            pytest.skip(found["reason"])
        assert found["usable"], found["reason"]
        assert not is_validated or "validating" in proxy_log.read_text()
        yield Gpu(plugin, found["devices"][0], library)


@pytest.fixture(autouse=True)
def nothing_is_found(capfd, proxy_log):
    """A kernel that does not build costs only a warning, and the results are still right."""
    start = proxy_log.stat().st_size
    yield
    out, err = capfd.readouterr()
    print(err, end="", file=sys.stderr)
    print(out, end="")
    assert "cannot build" not in err
    # This is how Oclgrind's findings name their place.
    assert "\tKernel: " not in err
    lines = proxy_log.read_bytes()[start:].decode().splitlines()
    assert [line for line in lines if line.startswith("finding")][:5] == []
