import dataclasses

import pytest

from vendor import Kit, call


@pytest.fixture(scope="session")
def test_plugins(build_dir):
    """The folder of the plugins of CMakeLists.txt."""
    return build_dir / "tests" / "sdk" / "plugins"


@pytest.fixture(scope="session")
def kit(build_dir, tenon, tmp_path_factory):
    """Everything, installed and then moved. Tests that add to it take a copy."""
    folder = tmp_path_factory.mktemp("kit")
    call("cmake", "--install", build_dir, "--prefix", folder / "first")
    prefix = (folder / "first").rename(folder / "moved kit")
    return Kit(build_dir, prefix, dataclasses.replace(tenon, program=prefix / "bin" / "tenon"))
