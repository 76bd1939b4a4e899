"""The optimized model: where it goes, and what it may replace."""

import os
import resource
import shutil
import signal
import subprocess

import pytest

from benchmark_program import save_model

MEAN = "output tensor 0 mean value"
SIGNATURE = b"\x89TENON\r\n"


def test_the_saved_model_runs_alone(benchmark_bin, tmp_path):
    benchmark_bin()
    (tmp_path / "net/model.onnx").unlink()
    report = benchmark_bin(uncombined_model_dir=None, optimized_model_file="net/opt.tenon")
    assert report.sections == ["Device", "Model", "Runtime", "Backend", "Perf"]
    assert (report[MEAN], report.warnings) == ("3", [])

    report = benchmark_bin(uncombined_model_dir=None, optimized_model_file="net/opt.nb")
    assert report["optimized_model_file"] == "net/opt.tenon"
    assert '"net/opt.nb" does not exist' in report.stderr

    before = (tmp_path / "net/opt.tenon").stat()
    assert benchmark_bin(input_shape="5,2")[MEAN] == "3"
    assert (tmp_path / "net/opt.tenon").stat().st_ino == before.st_ino


def test_a_second_run_takes_the_source_again(benchmark_bin, tmp_path):
    benchmark_bin()
    save_model(
        tmp_path / "net/model.onnx", [("Neg", ["x"], "y")], {"x": ("float32", [1, 2])}, ["y"]
    )
    report = benchmark_bin()
    assert report[MEAN] == "-1"
    assert report.stdout.startswith("Delete previous optimized model: net/opt.tenon\n")


def test_with_a_source_the_flag_names_the_file_to_write(benchmark_bin, tmp_path):
    source = {"uncombined_model_dir": None, "model_file": "net/model.onnx"}
    assert benchmark_bin(**source, optimized_model_file="m.nb")["optimized_model_file"] == "m.nb"
    assert not (tmp_path / "net/opt.tenon").exists()
    assert benchmark_bin(uncombined_model_dir=None, optimized_model_file="m.nb")[MEAN] == "3"


def test_paddle_lites_own_file_is_kept(benchmark_bin, tmp_path):
    (tmp_path / "m.nb").write_bytes(b"shipped")
    (tmp_path / "m.nb.bak").write_bytes(b"older")
    assert 'kept as "m.nb.bak2"' in benchmark_bin(optimized_model_file="m.nb").stderr
    assert (tmp_path / "m.nb").read_bytes().startswith(SIGNATURE)
    assert (tmp_path / "m.nb.bak").read_bytes() == b"older"
    assert (tmp_path / "m.nb.bak2").read_bytes() == b"shipped"


@pytest.mark.parametrize("path", ["net/model.onnx", "net", "missing/m.nb"])
def test_a_named_file_that_cannot_be_saved_is_an_error(benchmark_bin, tmp_path, path):
    before = (tmp_path / "net/model.onnx").read_bytes()
    assert f'as "{path}"' in benchmark_bin(optimized_model_file=path, status=1).stderr
    assert (tmp_path / "net/model.onnx").read_bytes() == before


@pytest.mark.parametrize("kind", ["file", "link"])
def test_something_else_called_opt_tenon_is_left_alone(benchmark_bin, tmp_path, kind):
    path = tmp_path / "net/opt.tenon"
    content = b"notes" if kind == "file" else SIGNATURE + b"of another model"
    if kind == "link":
        path.symlink_to(tmp_path / "other.tenon")
    path.write_bytes(content)
    report = benchmark_bin()
    assert "Note: net/opt.tenon was not saved" in report.stdout
    assert (report[MEAN], report["optimized_model_file"]) == ("3", "")
    assert path.read_bytes() == content


def test_an_unwritable_folder_is_only_a_note(benchmark_bin, tmp_path):
    (tmp_path / "net").chmod(0o555)
    launcher = []
    if os.geteuid() == 0:
        # Without this capability, permissions bind root too.
        launcher = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
        if not shutil.which("setpriv") or subprocess.call([*launcher, "true"]) != 0:
            pytest.skip("root can write anywhere, and cannot give that up here")
    flags = [f"--{name}={value}" for name, value in benchmark_bin.defaults.items()]
    text = subprocess.check_output([*launcher, benchmark_bin.path, *flags], cwd=tmp_path, text=True)
    assert "not saved (its folder is not writable)" in text
    assert f"{MEAN}: 3\n" in text


def test_a_full_disk_is_only_a_note_and_leaves_nothing(benchmark_bin, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    flags = [f"--{name}={value}" for name, value in benchmark_bin.defaults.items()]
    command = [benchmark_bin.path, *flags]
    text = subprocess.check_output(command, cwd=tmp_path, text=True, preexec_fn=limit_files)
    assert "Note: net/opt.tenon was not saved" in text
    assert f"{MEAN}: 3\n" in text
    assert [path.name for path in (tmp_path / "net").iterdir()] == ["model.onnx"]


def test_a_missing_model_is_a_failure(benchmark_bin):
    assert (
        '"absent" does not exist' in benchmark_bin(uncombined_model_dir="absent", status=1).stderr
    )
