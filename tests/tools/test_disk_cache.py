"""The cache on disk, through a plugin that keeps one entry of 10 kB for each kind of operator."""

import os
import pty
import resource
import shutil
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tenon_ctypes import TenonError
from workbench import node, value

COLD = {"hits": 0, "misses": 2}
WARM = {"hits": 2, "misses": 0}
NONE = {"hits": 0, "misses": 0}
NOBODY = 65534
DISPLACED = "removed an entry that this model uses; raise cache_limit"


def contents(folder):
    """All that a hit must leave as it is."""
    files = {x.name: (x.read_bytes(), x.stat().st_mtime_ns) for x in folder.iterdir()}
    return folder.stat().st_mtime_ns, files


def entries(folder):
    return sorted(folder.glob("[0-9a-f]*.tenon-cache"))


@pytest.fixture
def model(work):
    nodes = [node("Abs", ["x"], "a"), node("Neg", ["a"], "y")]
    return work.model(nodes, [value("x", [2])], [value("y", [2])])


@pytest.fixture
def pretend(faulty):
    return [*faulty("pretend"), "--backend", "pretend", "--strict"]


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "caches" / "mine"


@pytest.fixture
def start(tenon, model, pretend, cache):
    def run(*arguments, **settings):
        return tenon.json("explain", model, *pretend, "--cache-dir", cache, *arguments, **settings)

    return run


@pytest.fixture
def load(library, model, faulty, cache):
    """Runs in this process, checks the result, and returns the report."""

    def run(flavour="plain", **settings):
        options = {"pretend.flavour": flavour, "plugin_dir": faulty("pretend")[1]}
        loaded = library.load(
            model, backend="pretend", cache_dir=cache, options=options, **settings
        )
        session = loaded.session()
        report = session.trace([np.float32([1, -2])])
        assert session.outputs()[0].tolist() == [-1, -2]
        return report

    return run


def test_the_second_start_builds_nothing_and_changes_nothing(tenon, model, pretend, cache):
    bench = ["bench", model, *pretend, "--cache-dir", cache, "--repeats", 1, "-v"]
    assert "info: pretend: built Abs" in tenon(*bench).stderr
    before = contents(cache)
    assert len(entries(cache)) == len(before[1]) == 2
    second = tenon(*bench)
    assert "built" not in second.stderr
    assert "Caches had 2 of the 2 items" in second.stdout
    assert tenon.json(*bench)["cache"] == WARM
    assert contents(cache) == before


def test_nothing_is_made_until_something_is_stored(start, cache):
    assert start("--no-cache")["cache"] == NONE
    assert start("--backend", "cpu")["cache"] == NONE
    assert not cache.parent.exists()
    assert start()["cache"] == COLD
    assert start("--no-cache")["cache"] == NONE


def test_the_default_folder_is_the_users(tenon, model, pretend, tmp_path):
    unset = ("TENON_CACHE_DIR", "XDG_CACHE_HOME", "HOME")
    bare = {name: text for name, text in os.environ.items() if name not in unset}

    def start_with(**names):
        environment = bare | {name: str(text) for name, text in names.items()}
        return tenon.json("explain", model, *pretend, env=environment, cwd=tmp_path)["cache"]

    assert start_with() == start_with(XDG_CACHE_HOME="relative") == NONE
    assert start_with(TENON_CACHE_DIR="relative") == NONE
    assert start_with(HOME=tmp_path) == COLD
    assert len(entries(tmp_path / ".cache/tenon/backends")) == 2
    assert start_with(HOME=tmp_path, XDG_CACHE_HOME=tmp_path / "xdg") == COLD
    assert start_with(HOME=tmp_path, TENON_CACHE_DIR=tmp_path / "xdg/tenon/backends") == WARM


def test_a_key_has_the_driver_the_precision_and_the_options_that_matter(start, cache):
    assert start()["cache"] == COLD
    assert start(env={**os.environ, "PRETEND_DRIVER": "2.0"})["cache"] == COLD
    assert start("--precision", "fp16")["cache"] == COLD
    assert start("-O", "pretend.flavour=mint")["cache"] == COLD
    assert start("-O", "pretend.budget=9", "--threads", 1)["cache"] == WARM
    assert len(entries(cache)) == 8


def test_a_saved_section_also_ignores_an_option_that_is_not_in_keys(tenon, work, model, pretend):
    saved = work.path(".tenon")
    tenon("compile", model, *pretend, "--no-cache", "-o", saved)
    report = tenon.json("explain", saved, *pretend, "--no-cache", "-O", "pretend.budget=9")
    assert (report["cache"], report["warnings"]) == ({"hits": 1, "misses": 0}, [])
    report = tenon.json("explain", saved, *pretend, "--no-cache", "-O", "pretend.flavour=mint")
    assert "flavour" in report["warnings"][0]


def test_a_damaged_entry_is_a_miss_and_is_written_again(load, cache):
    load()
    entry, other = entries(cache)
    whole = entry.read_bytes()
    damaged = [whole[:size] for size in (0, 7, 32, 5000, len(whole) - 1)]
    for place in (0, 8, 16, 24, 5000, len(whole) - 1):
        damaged.append(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
    # The last is whole, but for another key, as if two had one hash.
    for content in [*damaged, whole + b"\0", other.read_bytes()]:
        entry.write_bytes(content)
        report = load()
        assert (report["cache"], report["warnings"]) == ({"hits": 1, "misses": 1}, [])
        assert entry.read_bytes() == whole


def test_a_folder_that_cannot_be_made_costs_one_warning(tenon, model, pretend):
    result = tenon("bench", model, *pretend, "--cache-dir", model / "cache", "--repeats", 1)
    assert result.stderr.count("warning:") == 1
    assert str(model / "cache") in result.stderr


def test_a_read_only_folder_is_read_and_costs_one_warning(tenon, model, pretend):
    # Root may write anywhere, and another user cannot enter pytest's folders.
    user = {"user": NOBODY} if os.geteuid() == 0 else {}
    try:
        tenon("--version", **user)
    except (PermissionError, AssertionError):
        pytest.skip("needs a user other than root who may run this build")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        explain = ["explain", shutil.copy(model, folder), *pretend, "--cache-dir", folder]
        tenon(*explain)
        folder.chmod(0o555)
        before = contents(folder)
        warm = tenon.json(*explain, **user)
        assert (warm["cache"], warm["warnings"]) == (WARM, [])
        cold = tenon.json(*explain, "-O", "pretend.flavour=mint", **user)
        assert cold["cache"] == COLD
        assert ["Permission denied" in warning for warning in cold["warnings"]] == [True]
        assert contents(folder) == before


def test_a_writer_that_is_killed_leaves_a_part_which_is_swept_later(
    tenon, model, pretend, start, cache
):
    def die_in_a_write():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    arguments = ["explain", model, *pretend, "--cache-dir", cache]
    tenon(*arguments, preexec_fn=die_in_a_write, status=-signal.SIGXFSZ)
    (part,) = cache.iterdir()
    assert (part.suffix, part.stat().st_size) == (".part", 4096)
    assert start()["cache"] == COLD
    assert start()["cache"] == WARM
    assert part.exists(), "its writer might be alive"
    os.utime(part, (0, 0))
    start("-O", "pretend.flavour=mint")
    assert not part.exists()


def test_the_oldest_entries_go_first_and_nothing_else_ever(load, cache):
    (cache / "0123456789abcdef.tenon-cache").mkdir(parents=True)
    bystanders = [cache / name for name in ("model.onnx", "notes.tenon-cache", "download.part")]
    for path in bystanders:
        path.write_bytes(bytes(100_000))
        os.utime(path, (0, 0))
    seen = set(entries(cache))
    for age, flavour in enumerate("abcdef"):
        report = load(flavour, cache_limit="48K")
        assert (report["cache"], report["warnings"]) == (COLD, [])
        for path in set(entries(cache)) - seen:
            os.utime(path, (age, age))
            seen.add(path)
        assert sum(x.stat().st_size for x in entries(cache) if x.is_file()) <= 48 << 10
    assert [load(flavour)["cache"] for flavour in "fea"] == [WARM, WARM, COLD]
    assert all(path.exists() for path in bystanders)


def test_a_limit_that_removes_what_the_model_stored_costs_one_warning_at_each_start(load, capfd):
    for _ in range(2):
        report = load(cache_limit="16K")
        assert report["cache"] == COLD
        assert [DISPLACED in warning for warning in report["warnings"]] == [True]
        assert capfd.readouterr().err.count(DISPLACED) == 1


def test_a_limit_that_removes_what_the_model_loaded_costs_a_warning(load, cache):
    load()
    (second,) = [x for x in entries(cache) if b"Negplain" in x.read_bytes()]
    second.unlink()
    report = load(cache_limit="16K")
    assert report["cache"] == {"hits": 1, "misses": 1}
    assert [DISPLACED in warning for warning in report["warnings"]] == [True]


def test_an_entry_over_the_limit_is_not_kept(load, cache):
    assert "cache_limit" in load(cache_limit=1000)["warnings"][0]
    assert not cache.exists()


@pytest.mark.parametrize("limit", ["", "0", "M", "-1", "1T", "1.5G", "99999999999G"])
def test_a_wrong_limit_is_refused(load, limit):
    with pytest.raises(TenonError, match="cache_limit"):
        load(cache_limit=limit)


def test_threads_and_processes_share_a_folder_while_it_is_trimmed(load, start, cache):
    def use(index):
        flavour = str(index % 5)
        if index % 8 == 0:
            return start("-O", f"pretend.flavour={flavour}")
        return load(flavour, cache_limit="64K")

    with ThreadPoolExecutor(8) as pool:
        reports = list(pool.map(use, range(160)))
    # Between a model's two entries, the others may store enough to make its first the oldest.
    assert all(DISPLACED in warning for report in reports for warning in report["warnings"])
    assert sum(report["cache"]["hits"] for report in reports) > 0
    assert sorted(cache.iterdir()) == entries(cache)


def test_progress_shows_on_a_terminal_alone(tenon, model, pretend):
    arguments = ["explain", model, *pretend, "--no-cache"]
    assert tenon(*arguments).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run([tenon.program, *arguments], stderr=terminal, check=True)
    os.write(terminal, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"pretend: building Neg (1 of 2)..." in shown
