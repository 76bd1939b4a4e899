"""An NPU plugin ships by itself: it needs only the installed SDK and plugins/npu/common."""

import shutil

import pytest

from vendor import ROOT, call, exports_of


@pytest.mark.parametrize("plugin", ["qnn", "openvino"])
def test_it_builds_against_the_installed_sdk_and_loads(kit, tmp_path, monkeypatch, plugin):
    file, headers = f"libtenon_{plugin}.so", f"TENON_{plugin.upper()}_HEADERS"
    if not (kit.plugin_folder / file).exists():
        pytest.skip(f"the {plugin} plugin is not built, for want of its DDK's headers")
    for name in "common", plugin:
        shutil.copytree(ROOT / "plugins" / "npu" / name, tmp_path / name)
    # With relative paths and no optimisation, this takes seconds, and fewer the next time.
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path.parent))
    options = [f"-D{headers}={kit.setting(headers)}", "-DCMAKE_BUILD_TYPE=None"]
    if shutil.which("ccache"):
        options.append("-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
    kit.configure(tmp_path / plugin, *options)
    build = tmp_path / plugin / "build"
    assert str(ROOT) not in call("cmake", "--build", build, "--verbose")

    library = build / file
    assert exports_of(library) == ["tenon_plugin_entry"]
    plugins = kit.tenon.json("plugins", "--plugin-dir", build)["plugins"]
    (found,) = [each for each in plugins if each["path"] == str(library)]
    assert f"scripts/install-ddk {plugin}" in found["reason"]
