"""Fixtures for the tests of the OpenCL plugin, which run on its first device."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def opencl_device(tenon):
    """The device as `tenon plugins` lists it. scripts/test installs PoCL, so none is a failure."""
    plugins = {plugin["name"]: plugin for plugin in tenon.json("plugins")["plugins"]}
    if "opencl" not in plugins:
        pytest.skip("this build has no OpenCL plugin")
    assert plugins["opencl"]["usable"], plugins["opencl"]["reason"]
    return plugins["opencl"]["devices"][0]
