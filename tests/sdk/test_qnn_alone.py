"""The qnn plugin ships by itself: it needs only the installed SDK and plugins/npu/common."""

import shutil

import pytest

from vendor import ROOT, call, exports_of


def test_it_builds_against_the_installed_sdk_and_loads(kit, tmp_path, monkeypatch):
    if not (kit.plugin_folder / "libtenon_qnn.so").exists():
        pytest.skip("the qnn plugin is not built, for want of ONNX Runtime's headers")
    for name in "common", "qnn":
        shutil.copytree(ROOT / "plugins" / "npu" / name, tmp_path / name)
    # With relative paths and no optimisation, this takes seconds, and fewer the next time.
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path.parent))
    options = [f"-DTENON_QNN_HEADERS={kit.setting('TENON_QNN_HEADERS')}", "-DCMAKE_BUILD_TYPE=None"]
    if shutil.which("ccache"):
        options.append("-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
    kit.configure(tmp_path / "qnn", *options)
    build = tmp_path / "qnn" / "build"
    assert str(ROOT) not in call("cmake", "--build", build, "--verbose")

    library = build / "libtenon_qnn.so"
    assert exports_of(library) == ["tenon_plugin_entry"]
    plugins = kit.tenon.json("plugins", "--plugin-dir", build)["plugins"]
    (found,) = [plugin for plugin in plugins if plugin["path"] == str(library)]
    assert "scripts/install-ddk qnn" in found["reason"]
