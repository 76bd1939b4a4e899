"""Code for an instruction set must be reachable only through its table."""

import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["avx2", "avxvnni", "avx512", "avx512vnni"])
def test_microkernel_files_export_only_their_table(build_dir: Path, name: str) -> None:
    objects = list(build_dir.glob(f"plugins/x86_cpu/**/{name}.cpp.o"))
    if not objects:
        pytest.skip("this build has no x86_cpu plugin")
    command = ["nm", "--defined-only", "--extern-only", "--demangle"]
    listing = "".join(subprocess.check_output([*command, each], text=True) for each in objects)
    symbols = [line.split(maxsplit=2)[1:] for line in listing.splitlines()]
    assert any(symbol.endswith("Microkernels") for _, symbol in symbols)
    assert [symbol for kind, symbol in symbols if kind in "TWi"] == []
