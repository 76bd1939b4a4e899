"""Tenon's source tree as a part of an app's build."""

import shutil

import pytest

from onnx_graphs import floats, make_model, node
from vendor import ROOT, call, project_with, shipped_plugins

WAYS = {
    "add_subdirectory": [f"add_subdirectory({ROOT} tenon EXCLUDE_FROM_ALL)"],
    "FetchContent": [
        "include(FetchContent)",
        f"FetchContent_Declare(tenon SOURCE_DIR {ROOT} BINARY_DIR tenon)",
        "FetchContent_MakeAvailable(tenon)",
    ],
}
APP = ["add_executable(app c_api_client.c)", "target_link_libraries(app PRIVATE Tenon::tenon)"]


def configure(folder, way, *options):
    project_with(folder, *WAYS[way], *APP, languages="C CXX")
    shutil.copy(ROOT / "tests/core/c_api_client.c", folder)
    printed = call("cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build", *options)
    return " ".join(printed.split())


def commands_of(folder):
    return call("ninja", "-C", folder / "build", "-t", "commands", "app").splitlines()


@pytest.mark.parametrize("way", WAYS)
def test_an_app_gets_optimised_plugins_and_none_of_tenons_settings(build_dir, tmp_path, way):
    configure(tmp_path, way)
    commands = commands_of(tmp_path)
    for name in shipped_plugins(build_dir):
        assert any(f"-o tenon/lib/tenon/libtenon_{name}.so" in line for line in commands), name
    assert all(" -O" in line for line in commands if f"-c {ROOT}" in line)
    assert not any(f"-c {ROOT}/{x}" in line for line in commands for x in ("tests", "tools/co"))
    (own,) = [line for line in commands if line.endswith("/c_api_client.c")]
    assert not any(flag in own for flag in (" -O", " -W", " -fvisibility"))


def test_a_plugin_whose_dependencies_are_missing_is_left_out_with_a_note(tmp_path):
    missing = ["HIGHWAY_INCLUDE_DIR", "OPENCL_HEADERS", "VULKAN_HEADERS"]
    missing += ["QNN_HEADERS", "OPENVINO_HEADERS"]
    printed = configure(tmp_path, "add_subdirectory", *(f"-DTENON_{x}=/none" for x in missing))
    for name in "CPU", "OpenCL", "Vulkan", "qnn", "openvino":
        assert f"The {name} plugin is not built" in printed
    (plugin,) = [line for line in commands_of(tmp_path) if "-o tenon/lib/tenon/lib" in line]
    assert "libtenon_reference.so" in plugin


@pytest.mark.large
def test_the_least_build_runs_a_tenon_file(tenon, tmp_path):
    options = ["IMPORTERS=OFF", "BUILD_GPU=OFF", "BUILD_NPU=OFF", "HIGHWAY_INCLUDE_DIR=/none"]
    configure(tmp_path, "FetchContent", *(f"-DTENON_{x}" for x in options))
    call("cmake", "--build", tmp_path / "build")
    model = make_model([node("Relu", "x")], {"x": floats(3)}, free=True)
    (tmp_path / "relu.onnx").write_bytes(model.SerializeToString())
    tenon("compile", tmp_path / "relu.onnx", "-o", tmp_path / "relu.tenon")
    assert "y = 0 2 0" in call(tmp_path / "build/app", tmp_path / "relu.tenon")
