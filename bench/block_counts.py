"""Reads what block_counter wrote, and adds it up by function and by mnemonic."""

import subprocess
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Block:
    """Instructions that run in a row."""

    runs: int
    file: Path
    offset: int
    words: list[int]

    @property
    def executed(self) -> int:
        return self.runs * len(self.words)


def read_blocks(path: Path) -> list[Block]:
    rows = (line.split(" ", 3) for line in path.read_text().splitlines())
    return [
        Block(int(runs), Path(file), int(offset), [int(word, 16) for word in words.split(",")])
        for runs, offset, words, file in rows
    ]


@cache
def functions_of(file: Path) -> list[tuple[int, int, str]]:
    """Each function's start, end and name. In a shared library, these addresses are offsets."""
    command = ["llvm-nm-19", "--defined-only", "--demangle", "--print-size", str(file)]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    rows = (line.split(" ", 3) for line in listing.splitlines())
    return sorted(
        (int(start, 16), int(start, 16) + int(size, 16), name)
        for start, size, kind, name in rows
        if kind in "tTwW"
    )


def function_of(block: Block) -> str:
    """The file's name stands in where it has no symbols."""
    functions = functions_of(block.file)
    index = bisect_right(functions, block.offset, key=lambda function: function[0]) - 1
    if index >= 0 and block.offset < functions[index][1]:
        return functions[index][2].replace("(anonymous namespace)::", "")
    return block.file.name


def by_function(blocks: list[Block]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for block in blocks:
        counts[function_of(block)] += block.executed
    return counts


def by_mnemonic(blocks: list[Block]) -> Counter[str]:
    runs: Counter[int] = Counter()
    for block in blocks:
        for word in block.words:
            runs[word] += block.runs
    source = "\n".join(" ".join(map(hex, word.to_bytes(4, "little"))) for word in runs)
    command = ["llvm-mc-19", "--disassemble", "--triple=aarch64", "--mattr=+all"]
    listing = subprocess.check_output(command, input=source, text=True)
    first_words = (line.split()[0] for line in listing.splitlines() if line.strip())
    mnemonics = [word for word in first_words if not word.startswith((".", "//"))]
    counts: Counter[str] = Counter()
    for mnemonic, count in zip(mnemonics, runs.values(), strict=True):
        counts[mnemonic] += count
    return counts
