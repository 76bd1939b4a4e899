"""Where an NPU plugin looks for its DDK, and what happens when there is none."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from onnx_graphs import floats
from qnn_bench import DDK, Bench, mobilenet, require_emulator, require_plugin

INSTALL = "scripts/install-ddk qnn"
PROVIDER = "libonnxruntime_providers_qnn.so"


@pytest.fixture
def bare(tenon, build_dir, tmp_path):
    """A user who has installed nothing."""
    require_plugin(build_dir)

    class Bare(Bench):
        def environment(self):
            home = {"HOME": str(tmp_path), "XDG_DATA_HOME": "", "TENON_OPENVINO_DDK": ""}
            return {**super().environment(), **home}

    return Bare(tenon, tmp_path, ddk="")


def test_with_no_ddk_npu_warns_and_runs_on_the_cpu(bare):
    model = (bare.save(mobilenet()), *bare.input(floats(1, 3, 16, 16)))
    output, log = bare.run(*model, "--backend", "npu")
    assert "warning: the backend npu is not usable" in log
    assert INSTALL in log
    np.testing.assert_array_equal(output, bare.run(*model)[0])
    assert INSTALL in bare.json("explain", *model, "--backend", "npu")["warnings"][0]


def test_with_no_ddk_strict_fails_with_what_to_install(bare):
    assert (
        INSTALL in bare("run", bare.save(mobilenet()), "--backend=npu", "--strict", status=1).stderr
    )
    assert not bare.plugin()["usable"]
    assert INSTALL in bare.plugin()["reason"]


def test_the_ddk_is_found_where_the_script_installs_it(bare, build_dir):
    require_emulator(build_dir)
    folder = bare.folder / ".local/share/tenon/ddk"
    folder.mkdir(parents=True)
    (folder / "qnn").symlink_to(DDK)
    assert bare.plugin()["usable"]

    bare.ddk = bare.folder
    assert f"TENON_QNN_DDK names {bare.folder}, which has no {PROVIDER}" in bare.plugin()["reason"]


def test_the_ddk_is_found_beside_the_plugin_but_not_in_the_working_directory(bare, build_dir):
    require_emulator(build_dir)
    app = bare.folder / "app"
    app.mkdir()
    (app / "qnn").symlink_to(DDK)

    def is_usable(*arguments, **settings):
        plugins = bare.json("plugins", *arguments, **settings)["plugins"]
        return next(each["usable"] for each in plugins if each["name"] == "qnn")

    assert not is_usable(cwd=app)
    assert not is_usable(cwd=app / "qnn")
    shutil.copy(build_dir / "lib/tenon/libtenon_qnn.so", app)
    assert is_usable("--plugin-dir", app)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("", "has no OrtGetApiBase"),
        (
            """static const void* api(unsigned version) { return 0; }
            static const char* name(void) { return "1.17.0"; }
            const void* OrtGetApiBase(void) { static void* base[] = {api, name}; return base; }""",
            "is ONNX Runtime 1.17.0, and 1.24 is needed",
        ),
    ],
)
def test_an_older_ddk_is_a_reason(bare, source, words):
    bare.ddk = bare.folder
    for name in PROVIDER, "libQnnHtp.so":
        (bare.ddk / name).touch()
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", bare.ddk / "libonnxruntime.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    reason = bare.plugin()["reason"]
    assert "too old" in reason
    assert words in reason


def test_the_script_leaves_a_folder_of_other_files_alone(tmp_path):
    (tmp_path / "mine.txt").touch()
    script = Path(__file__).parents[2] / "scripts" / "install-ddk"
    result = subprocess.run([script, "qnn", tmp_path], capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "name an empty folder" in result.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["mine.txt"]
