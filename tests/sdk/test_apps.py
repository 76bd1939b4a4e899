"""What an app's author does with an installed Tenon."""

import re
import shutil
import tomllib

import numpy as np
import pytest
from PIL import Image

from onnx_graphs import make_model, node
from vendor import ROOT, call, exports_of, host_flags

# An app that was linked against any of these must keep working. The list only grows.
RELEASED_FUNCTIONS = (ROOT / "tests/sdk/released_functions.txt").read_text().split()


@pytest.fixture(scope="module")
def examples(kit, tmp_path_factory):
    """The folder of their programs, built from the installed sources."""
    project = tmp_path_factory.mktemp("apps") / "examples"
    shutil.copytree(kit.prefix / "share/tenon/examples", project)
    kit.configure(project)
    assert str(ROOT) not in call("cmake", "--build", project / "build", "--verbose")
    return project / "build"


@pytest.fixture
def colours(tmp_path):
    """A model whose three classes are the mean of each plane, and a blue picture."""
    nodes = [node("ReduceMean", "x", axes=[2, 3], keepdims=0)]
    model = make_model(nodes, {"x": np.zeros((1, 3, 224, 224), np.float32)})
    (tmp_path / "colours.onnx").write_bytes(model.SerializeToString())
    Image.new("RGB", (300, 240), (0, 0, 255)).save(tmp_path / "blue.png")
    return tmp_path / "colours.onnx", tmp_path / "blue.png"


# ImageNet's blue has a mean of 0.406 and a deviation of 0.225.
BLUE = "class 2, with a score of 2.6400\n"


@pytest.mark.parametrize("name", ["classify_c", "classify_cpp"])
def test_the_examples_classify_and_report_errors(examples, colours, name):
    model, picture = colours
    assert call(examples / name, model, picture) == BLUE
    assert "error:" in call(examples / name, picture, picture, succeeds=False)


def test_the_example_of_two_models_is_built_too(examples):
    assert "usage:" in call(examples / "chain_models", succeeds=False)


def test_pkg_config_finds_the_moved_install(kit, colours, tmp_path, monkeypatch):
    kit = kit.copied_to(tmp_path / "kit")  # A shell would split its flags at a space.
    monkeypatch.setenv("PKG_CONFIG_PATH", str(kit.plugin_folder.parent / "pkgconfig"))
    flags = call("pkg-config", "--cflags", "--libs", "tenon").split()
    flags.append("-Wl,-rpath," + call("pkg-config", "--variable=libdir", "tenon").strip())
    flags += f"-lpng {host_flags('CFLAGS')} {host_flags('LDFLAGS')}".split()
    sources = [kit.prefix / "share/tenon/examples" / x for x in ("classify.c", "picture.c")]
    call(kit.setting("CMAKE_C_COMPILER"), *sources, "-o", tmp_path / "app", *flags)
    assert "[libtenon.so.0]" in call("readelf", "--dynamic", tmp_path / "app")
    assert call(tmp_path / "app", *colours) == BLUE


def test_the_library_exports_its_header_and_all_that_was_released(kit):
    header = (kit.prefix / "include/tenon/tenon.h").read_text()
    declared = set(re.findall(r"TENON_EXPORT [^(]*\b(tenon_\w+)\(", header))
    assert set(exports_of(kit.plugin_folder.parent / "libtenon.so")) == declared
    assert set(RELEASED_FUNCTIONS) <= declared


def test_all_packages_have_one_version(kit):
    version = kit.setting("CMAKE_PROJECT_VERSION")
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == version
    assert version in kit.tenon("--version").stdout


def test_the_stripped_libraries_are_small(kit, tmp_path):
    def megabytes(*files):
        for index, file in enumerate(files):
            call("strip", "-o", tmp_path / str(index), file)
        return sum((tmp_path / str(index)).stat().st_size for index in range(len(files))) / 1e6

    if kit.setting("CMAKE_BUILD_TYPE") != "Release":
        pytest.skip("only a release build is held to a size")
    assert megabytes(kit.build_dir / "tests/without_importers/lib/libtenon.so") < 1
    (cpu,) = kit.plugin_folder.glob("libtenon_*_cpu.so")
    others = [kit.plugin_folder / name for name in ("libtenon_reference.so", "tenon-helper")]
    assert megabytes(kit.plugin_folder.parent / "libtenon.so", cpu, *others) < 5
