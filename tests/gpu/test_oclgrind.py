"""The kernels under Oclgrind, a simulator that finds races and accesses out of bounds.

Its memory is not the host's and its local memory is fast, so it also takes a desktop GPU's paths.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
KERNEL_TESTS = [
    "test_gpu_elements",
    "test_gpu_products",
    "test_gpu_rows",
    "test_quantized",
]
SLOW_WHEN_SIMULATED = "opencl and not (long_sum_of_equal or could_overflow)"


@pytest.fixture
def simulator(tmp_path):
    """The environment in which Oclgrind is the only device."""
    launcher = shutil.which("oclgrind")
    if launcher is None:
        pytest.skip("Oclgrind is not installed")
    # That launcher crashes a program that opens the loader at run time.
    library = Path(launcher).resolve().parents[1] / "lib/oclgrind/liboclgrind-rt-icd.so"
    (tmp_path / "oclgrind.icd").write_text(f"{library}\n")
    return {
        **os.environ,
        "OCL_ICD_FILENAMES": "",
        "OCL_ICD_VENDORS": str(tmp_path),
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_LOCAL_MEM_SIZE": "49152",
        "XDG_CACHE_HOME": str(tmp_path),
    }


def run(command, environment):
    result = subprocess.run(
        command, env=environment, cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, (result.stdout + result.stderr)[-5000:]
    return result.stderr


def files_built(cache):
    """The kernel files whose programs Oclgrind left in the cache."""
    entries = [file.read_bytes() for file in cache.rglob("*") if file.is_file()]
    keys = [re.search(rb"Oclgrind.*?program (\w+)", entry, re.DOTALL) for entry in entries]
    return {key[1].decode() for key in keys if key}


def test_no_kernel_races_or_leaves_its_buffers(simulator, build_dir, tmp_path, request):
    # Oclgrind leaves the exit status alone. conftest.py fails a test during which it reports.
    command = [sys.executable, "-m", "pytest", "-qx", "-pno:cacheprovider"]
    command += [f"--build-dir={build_dir}", *(f"tests/gpu/{name}.py" for name in KERNEL_TESTS)]
    if request.config.getoption("--large"):
        run([*command, "--large", "-k", "opencl"], simulator)
    else:
        run([*command, "-k", SLOW_WHEN_SIMULATED], simulator | {"TENON_SEEDS": "0:10"})

    sources = (ROOT / "plugins/opencl/kernels").glob("*.cl")
    texts = {file.stem: file.read_text() for file in sources}
    included = set(re.findall(r'#include "(\w+)', "".join(texts.values())))
    programs = texts.keys() - included
    assert sorted(programs - files_built(tmp_path / "tenon")) == []


@pytest.mark.large
def test_the_seeded_cases_hold_on_a_small_device(simulator, build_dir):
    limits = {"OCLGRIND_MAX_WGSIZE": "64", "OCLGRIND_LOCAL_MEM_SIZE": "16384"}
    settings = {"TENON_SEEDS": "0:2", "TENON_GPU_OPTIONS": "buffers=separate"}
    assert "Kernel: " not in run([build_dir / "tests/gpu_test"], simulator | limits | settings)
