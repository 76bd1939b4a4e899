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


@pytest.fixture
def simulate(tmp_path):
    """Runs a command on the simulator, and returns what Oclgrind found."""
    launcher = shutil.which("oclgrind")
    if launcher is None:
        pytest.skip("Oclgrind is not installed")
    # That launcher crashes a program that opens the loader at run time.
    library = Path(launcher).resolve().parents[1] / "lib/oclgrind/liboclgrind-rt-icd.so"
    (tmp_path / "oclgrind.icd").write_text(f"{library}\n")
    environment = {
        **os.environ,
        "OCL_ICD_VENDORS": str(tmp_path),
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_LOCAL_MEM_SIZE": "49152",
        "OCLGRIND_NUM_THREADS": "1",
        "TENON_OPENCL": "buffers=separate",
        "XDG_CACHE_HOME": str(tmp_path),
    }

    def run(*command, **settings):
        result = subprocess.run(
            command, env=environment | settings, cwd=ROOT, capture_output=True, check=False
        )
        assert result.returncode == 0, (result.stdout + result.stderr)[-5000:].decode()
        return result.stderr[:5000].decode()

    return run


def files_built(cache):
    """The kernel files whose programs Oclgrind left in the cache."""
    entries = [file.read_bytes() for file in cache.rglob("*") if file.is_file()]
    keys = [re.search(rb"Oclgrind.*?program (\w+)", entry, re.DOTALL) for entry in entries]
    return {key[1].decode() for key in keys if key}


def test_no_kernel_races_or_leaves_its_buffers(simulate, build_dir, tmp_path, request):
    assert simulate(build_dir / "tests/opencl_test", TENON_SEEDS="0:4") == ""
    tests = [sys.executable, "-m", "pytest", "-qx", "-pno:cacheprovider", f"--build-dir={build_dir}"]
    tests += ["--large"] if request.config.getoption("--large") else []
    assert simulate(*tests, "tests/opencl/test_opencl_products.py") == ""

    sources = (ROOT / "plugins/opencl/kernels").glob("*.cl")
    with_kernels = {file.stem for file in sources if "__kernel" in file.read_text()}
    assert not with_kernels - files_built(tmp_path / "tenon")
