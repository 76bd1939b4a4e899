import gc
import os

import pytest

from isolated import helpers, mappings, remains, three_steps


@pytest.fixture(autouse=True)
def nothing_remains():
    if "QEMU_LD_PREFIX" in os.environ:
        pytest.skip("under QEMU, an Arm program cannot start an Arm helper")
    if helpers():
        gc.collect()
    before = remains()
    yield
    if remains() != before:
        gc.collect()
    assert remains() == before
    assert "libtenon_brittle" not in mappings()


@pytest.fixture
def folder_of(build_dir):
    return lambda plugin: build_dir / "tests" / "isolation" / plugin


@pytest.fixture
def load(library, folder_of, monkeypatch):
    """`load("crash run")` is a model on the isolated plugin `brittle`, which has that fault."""

    def load_model(fault="", source=None, plugin="brittle", **settings):
        monkeypatch.setenv("BRITTLE_FAULT", fault)
        usual = {"backend": plugin, "isolate": True, "cache": False}
        return library.load(
            source or three_steps(), plugin_dir=folder_of(plugin), **{**usual, **settings}
        )

    return load_model


@pytest.fixture
def mark(tmp_path, monkeypatch):
    """A file that holds the helper's id once the faulty call has begun."""
    path = tmp_path / "mark"
    path.touch()
    monkeypatch.setenv("BRITTLE_MARK", str(path))
    return path


@pytest.fixture
def model_file(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(three_steps())
    return path
