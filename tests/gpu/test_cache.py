"""A plugin's kernels in the core's cache. Each start is a process of its own.

tests/tools/test_disk_cache.py has what needs a pretended driver or a write that can be cut short:
another driver's version, a read-only folder, and a writer that is killed.
"""

import shutil

import numpy as np
import pytest

from model_pair import BACKBONE, IMAGE, assert_right, sample, save_both


def contents(folder):
    files = {x.name: (x.read_bytes(), x.stat().st_mtime_ns) for x in folder.iterdir()}
    return folder.stat().st_mtime_ns, files


@pytest.fixture(scope="module")
def start(gpu, tenon, tmp_path_factory):
    """Runs the backbone and checks its result. `bench` gives the report, with the counts."""
    folder = tmp_path_factory.mktemp("model")
    model, image = save_both(folder)[0], sample(IMAGE, 0)
    np.save(folder / "image.npy", image)

    def run(cache):
        common = [model, "-i", folder / "image.npy", "--backend", gpu.name, "--strict"]
        report = tenon.json("bench", *common, "--cache-dir", cache, "--repeats", 1)
        assert [backend["name"] for backend in report["backends"]] == [gpu.name]
        tenon("run", *common, "--cache-dir", cache, "-o", folder)
        assert_right(np.load(folder / "output_0.npy"), image, BACKBONE)
        return report

    return run


@pytest.fixture(scope="module")
def filled(start, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    assert start(folder)["cache"]["misses"] > 0
    return folder


@pytest.fixture
def cache(filled, tmp_path):
    return shutil.copytree(filled, tmp_path / "cache")


def test_the_second_start_misses_nothing_and_leaves_the_folder_as_it_was(start, cache):
    before = contents(cache)
    report = start(cache)
    assert report["cache"]["hits"] > 0
    assert (report["cache"]["misses"], report["warnings"]) == (0, [])
    assert contents(cache) == before


@pytest.mark.parametrize("damaged", [slice(1), slice(None)], ids=["one", "all"])
@pytest.mark.large_on("vulkan")
def test_truncated_entries_cost_one_start(start, cache, damaged):
    for entry in sorted(cache.iterdir(), key=lambda x: -x.stat().st_size)[damaged]:
        entry.write_bytes(entry.read_bytes()[: entry.stat().st_size // 2])
    report = start(cache)
    assert report["cache"]["misses"] > 0
    assert report["warnings"] == []
    assert start(cache)["cache"]["misses"] == 0


@pytest.mark.large_on("vulkan")
def test_half_written_parts_of_killed_writers_are_ignored(start, cache):
    for entry in list(cache.iterdir()):
        entry.with_name(f"{entry.name}.1-0.part").write_bytes(entry.read_bytes()[:100])
    assert start(cache)["cache"]["misses"] == 0


@pytest.mark.large_on("vulkan")
def test_a_folder_that_cannot_be_made_costs_one_warning(start, tmp_path):
    (tmp_path / "file").touch()
    report = start(tmp_path / "file" / "cache")
    assert report["cache"]["hits"] == 0
    assert len(report["warnings"]) == 1
