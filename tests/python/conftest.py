import importlib
import sys

import pytest


@pytest.fixture(scope="session")
def package(build_dir):
    """What `import tenon` gives."""
    if not any(build_dir.glob("python/tenon/_native*.so")):
        pytest.skip("the Python package is not built; run scripts/build --python")
    sys.path.insert(0, str(build_dir / "python"))
    return importlib.import_module("tenon")
