"""`cmake --install`, and the CMake package that it leaves."""

import re
import shutil

import pytest

from vendor import ROOT, call, components_of, exports_of, files_in, project_with, shipped_plugins

PLAIN_C = ROOT / "tests/sdk/plain_c"


def install(kit, component, prefix):
    call("cmake", "--install", kit.build_dir, "--prefix", prefix, "--component", component)
    return files_in(prefix)


def test_the_moved_command_finds_the_shipped_plugins_beside_its_library_and_no_others(kit):
    found = kit.tenon.json("plugins")["plugins"]
    assert "reference" in shipped_plugins(kit.build_dir)
    assert sorted(plugin["path"] for plugin in found) == [
        str(kit.plugin_folder / f"libtenon_{name}.so") for name in shipped_plugins(kit.build_dir)
    ]


def test_nothing_installed_searches_the_build_or_the_working_directory(kit):
    files = [kit.prefix / name for name in files_in(kit.prefix)]
    binaries = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    assert kit.tenon.program in binaries
    for file in binaries:
        for paths in re.findall(r"R(?:UN)?PATH\).*\[(.*)\]", call("readelf", "--dynamic", file)):
            assert all(path.startswith(("$ORIGIN", "/")) for path in paths.split(":")), file
            assert str(kit.build_dir) not in paths, file


def test_the_components_add_up_to_the_whole(kit, tmp_path):
    parts = {x: install(kit, x, tmp_path / x) for x in components_of(kit.build_dir)}
    assert sum(map(len, parts.values())) == len(files_in(kit.prefix)), "two have one file"
    assert set().union(*parts.values()) == files_in(kit.prefix)
    assert all(len(files) == 1 for name, files in parts.items() if name.startswith("plugin_"))
    assert {"share/doc/tenon/plugins.md", "share/doc/tenon/operators.md"} <= parts["sdk"]
    assert not any(name.endswith(".so") or name.startswith("bin/") for name in parts["sdk"])


@pytest.mark.parametrize(("version", "fits"), [("1", True), ("1.99", False), ("2", False)])
def test_the_package_has_the_version_of_the_abi_and_needs_no_language(kit, tmp_path, version, fits):
    project_with(tmp_path, f"find_package(TenonSDK {version} REQUIRED)", languages="NONE")
    output = kit.configure(tmp_path, succeeds=fits)
    assert fits or "compatible with requested version" in " ".join(output.split())


@pytest.mark.parametrize("arguments", ["a.b plugin.c", "gpu plugin.c", "plugin"])
def test_a_plugin_that_could_not_be_asked_for_is_refused(kit, tmp_path, arguments):
    lines = ["find_package(TenonSDK REQUIRED)", f"tenon_add_plugin({arguments})"]
    output = kit.configure(project_with(tmp_path, *lines, languages="NONE"), succeeds=False)
    assert "needs a name and then sources" in " ".join(output.split())


def test_the_build_stamp_follows_every_source_and_only_the_entry_is_exported(kit, tmp_path):
    outside = tmp_path / "kernel.c"
    outside.write_text('__attribute__((visibility("default"))) int factor = 1;\n')
    lines = ["find_package(TenonSDK REQUIRED)", "tenon_add_plugin(plain plugin.c ../kernel.c)"]
    project = project_with(tmp_path / "project", *lines)
    shutil.copy(PLAIN_C / "plugin.c", project)

    def stamp():
        kit.configure(project)
        call("cmake", "--build", project / "build")
        text = (project / "build/tenon_plain_build.c").read_text()
        value = re.search(r'"(\w{16})"', text)[1]
        assert value.encode() in (project / "build/libtenon_plain.so").read_bytes()
        return value

    first = stamp()
    assert stamp() == first
    outside.write_text(outside.read_text().replace("1", "2"))
    second = stamp()
    (project / "tiles.h").write_text("#define TILE 4\n")
    assert len({first, second, stamp()}) == 3
    assert exports_of(project / "build/libtenon_plain.so") == ["tenon_plugin_entry"]


def test_the_sdk_alone_serves_a_cross_compiler(kit, tmp_path, request, monkeypatch):
    if request.config.getoption("--no-arm") or not shutil.which("aarch64-linux-gnu-gcc"):
        pytest.skip("needs aarch64-linux-gnu-gcc, which scripts/build --arm64 installs")
    for variable in "CFLAGS", "LDFLAGS":
        monkeypatch.delenv(variable, raising=False)
    install(kit, "sdk", tmp_path / "sdk")
    library = kit.build(
        PLAIN_C,
        tmp_path / "project",
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc",
        "-DCMAKE_FIND_ROOT_PATH=/usr/aarch64-linux-gnu",
        "-DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY",
        f"-DTenonSDK_DIR={tmp_path}/sdk/share/cmake/TenonSDK",
    )
    assert "AArch64" in call("readelf", "--file-header", library)
    assert exports_of(library) == ["tenon_plugin_entry"]
