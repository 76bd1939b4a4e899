import shutil

import pytest


@pytest.fixture
def plugin_with(build_dir, tmp_path):
    """`plugin_with("aborts")` gives the path of the plugin that has that fault of faults.def."""

    def copy(fault):
        library = build_dir / "tests" / "faults" / "libtenon_faultless.so"
        return shutil.copy(library, tmp_path / f"libtenon_{fault}.so")

    return copy
