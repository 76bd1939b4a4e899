"""Code for an extension of ARMv8.0 must be reachable only through its table."""

import json
import re
import shlex
import subprocess


def test_files_built_for_an_extension_export_no_function(arm_build):
    """The linker could otherwise pick their copy of an inline function for every caller."""
    commands = json.loads((arm_build / "compile_commands.json").read_text())
    words = [
        shlex.split(each["command"]) for each in commands if "-march=armv8." in each["command"]
    ]
    objects = [arm_build / each[each.index("-o") + 1] for each in words]
    assert {"dot.cpp.o", "i8mm.cpp.o", "neon_fp16.cpp.o"} <= {each.name for each in objects}

    for each in objects:
        command = ["nm", "--defined-only", "--extern-only", "--demangle", each]
        listing = subprocess.check_output(command, text=True)
        symbols = [line.split(maxsplit=2)[1:] for line in listing.splitlines()]
        assert symbols
        assert [symbol for kind, symbol in symbols if kind in "TWi"] == [], each.name


def test_highways_kernels_use_no_cryptographic_instruction(arm_build):
    """Highway needs the flag, but a Raspberry Pi 4 lacks them and every emulated CPU has them."""
    (table,) = arm_build.glob("plugins/**/table.cpp.o")
    command = ["llvm-objdump-19", "-d", "--no-show-raw-insn", table]
    listing = subprocess.check_output(command, text=True)
    mnemonics = set(re.findall(r"^ *\w+:\s+(\w+)", listing, re.MULTILINE))

    assert "fmla" in mnemonics
    assert [name for name in mnemonics if name.startswith(("aes", "sha1", "sha2", "pmull"))] == []
