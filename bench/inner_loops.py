"""Finds the loops that multiply in an AArch64 library, from its disassembly."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MULTIPLY = re.compile(r"fmla|(fmlal|[su]mlal|[su]mull)2?|(s|u|us|su)dot|(s|u|us)mmla")
BRANCH = re.compile(r"b|b\.\w+|[ct]bn?z")
LEAVES = ("b", "bl", "blr", "br", "ret")

FUNCTION_LINE = re.compile(r"[0-9a-f]+ <(.*)>:")
INSTRUCTION_LINE = re.compile(r" *([0-9a-f]+):\s+(\S+)\s*(.*?)\s*(?:<.*|//.*)?")
VECTOR_OPERAND = re.compile(r"\{|[qdshb]\d")
STACK_ADDRESS = re.compile(r"\[(sp|x29)\b")


@dataclass(frozen=True)
class Instruction:
    address: int
    mnemonic: str
    operands: str

    @property
    def target(self) -> int | None:
        is_branch = BRANCH.fullmatch(self.mnemonic)
        return int(self.operands.split()[-1], 16) if is_branch else None

    @property
    def arithmetic(self) -> str | None:
        """What kind of vector multiplication this is, if any."""
        if not MULTIPLY.fullmatch(self.mnemonic) or not self.operands.startswith("v"):
            return None
        if self.mnemonic == "fmla":
            return "fp16" if self.operands.split(",")[0].endswith("h") else "fp32"
        return self.mnemonic.removesuffix("2")

    @property
    def is_spill(self) -> bool:
        """A GEMM's inner loop has no reason to store a vector, or to load one from the stack."""
        if not VECTOR_OPERAND.match(self.operands):
            return False
        return self.mnemonic.startswith("st") or bool(STACK_ADDRESS.search(self.operands))

    def __str__(self) -> str:
        operands = self.operands
        if self.target is not None:
            operands = " ".join([*operands.split()[:-1], "."])
        return f"{self.mnemonic} {operands}"


@dataclass(frozen=True)
class Loop:
    function: str
    body: list[Instruction]

    @property
    def multiplies(self) -> list[Instruction]:
        return [each for each in self.body if each.arithmetic]

    @property
    def arithmetic(self) -> str:
        """For example "fp32", "sdot" or "smlal+smull"."""
        return "+".join(sorted({str(each.arithmetic) for each in self.multiplies}))

    @property
    def sums(self) -> int:
        """How many registers the multiplications write."""
        return len({each.operands.split(".")[0] for each in self.multiplies})

    @property
    def spills(self) -> int:
        return sum(each.is_spill for each in self.body)


def disassemble(library: Path) -> list[tuple[str, list[Instruction]]]:
    command = ["llvm-objdump-19", "--disassemble", "--demangle", "--no-show-raw-insn"]
    listing = subprocess.check_output([*command, "--mattr=+all", library], text=True)
    functions = []
    code: list[Instruction] = []
    for line in listing.splitlines():
        if match := FUNCTION_LINE.fullmatch(line):
            code = []
            functions.append((match[1].replace("(anonymous namespace)::", ""), code))
        elif match := INSTRUCTION_LINE.fullmatch(line):
            code.append(Instruction(int(match[1], 16), match[2], match[3]))
    return functions


def innermost_loops(function: str, code: list[Instruction]) -> Iterator[Loop]:
    """Stretches that end in a branch to their start, and hold no call, jump or other loop."""
    positions = {each.address: index for index, each in enumerate(code)}
    for end, branch in enumerate(code):
        start = positions.get(branch.target or -1, end)
        inside = code[start:end]
        if inside and not any(
            each.mnemonic in LEAVES or inside[0].address <= (each.target or -1) <= each.address
            for each in inside
        ):
            yield Loop(function, [*inside, branch])


def hot_loops(library: Path, pattern: str) -> list[Loop]:
    """The loop with the most multiplications, of each function whose name matches."""
    hottest = []
    for function, code in disassemble(library):
        if re.search(pattern, function, re.IGNORECASE):
            loops = [loop for loop in innermost_loops(function, code) if loop.multiplies]
            if loops:
                hottest.append(max(loops, key=lambda loop: len(loop.multiplies)))
    return hottest
