"""Fixtures for the tests of the OpenCL plugin, which run on its first device."""

import shutil
import sys

import pytest


@pytest.fixture(scope="session", autouse=True)
def opencl_device(tenon):
    """The device as `tenon plugins` lists it."""
    plugins = {plugin["name"]: plugin for plugin in tenon.json("plugins")["plugins"]}
    plugin = plugins.get("opencl", {"usable": False, "reason": "this build has no OpenCL plugin"})
    # Where there is apt-get, scripts/test has installed PoCL.
    if not plugin["usable"] and not shutil.which("apt-get"):
        pytest.skip(plugin["reason"])
    assert plugin["usable"], plugin["reason"]
    return plugin["devices"][0]


@pytest.fixture(autouse=True)
def every_kernel_builds(capfd):
    """Otherwise the plugin takes another kernel with a warning, and the results are still right."""
    yield
    out, err = capfd.readouterr()
    print(err, end="", file=sys.stderr)
    print(out, end="")
    assert "cannot build" not in err
    # This is how Oclgrind's findings name their place.
    assert "\tKernel: " not in err
