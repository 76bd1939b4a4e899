"""Code that needs more than ARMv8.0 must be reachable only through its table."""

import re
import subprocess

import pytest


def only_object(build, pattern):
    (path,) = build.glob(f"plugins/**/{pattern}.cpp.o")
    return path


@pytest.mark.parametrize("name", ["neon_fp16", "neon_fp16_vector", "dot", "i8mm"])
def test_files_with_an_extension_export_only_their_table(arm_build, name):
    command = ["llvm-nm-19", "--defined-only", "--extern-only", only_object(arm_build, name)]
    symbols = [
        line.split()[1:] for line in subprocess.check_output(command, text=True).splitlines()
    ]

    assert any("ernels" in symbol for _, symbol in symbols)
    assert [symbol for kind, symbol in symbols if kind in "TWi"] == []


def test_highways_kernels_use_no_cryptographic_instruction(arm_build):
    """Highway needs the flag, but a Raspberry Pi 4 lacks them and every emulated CPU has them."""
    command = ["llvm-objdump-19", "-d", "--no-show-raw-insn", only_object(arm_build, "table")]
    listing = subprocess.check_output(command, text=True)
    mnemonics = set(re.findall(r"^ *\w+:\s+(\w+)", listing, re.MULTILINE))

    assert "fmla" in mnemonics
    assert [name for name in mnemonics if name.startswith(("aes", "sha1", "sha2", "pmull"))] == []
