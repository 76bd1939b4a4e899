import importlib
import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def package(build_dir):
    """What `import tenon` gives."""
    if not any(build_dir.glob("python/tenon/_native*.so")):
        pytest.skip("the Python package is not built; run scripts/build --python")
    sys.path.insert(0, str(build_dir / "python"))
    return importlib.import_module("tenon")


@pytest.fixture
def python(package, build_dir):
    """Runs another Python that has the package, and returns what it prints."""

    def run(*arguments, given=b""):
        environment = {**os.environ, "PYTHONPATH": str(build_dir / "python")}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, input=given, env=environment, timeout=300).decode()

    return run
