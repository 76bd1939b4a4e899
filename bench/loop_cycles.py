"""Gives the cycles of arm_cpu's GEMM inner loops in LLVM's models of Arm's pipelines.

The loops are cut from the built plugin. These are a model's cycles, with every load hitting L1, and
not a measurement. The peak is what the loop's multiplications alone would take.
"""

import argparse
import json
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from inner_loops import Instruction, Loop, hot_loops

ROOT = Path(__file__).resolve().parent.parent

# The N1 has the Cortex-A76's pipeline. LLVM 19's "cortex-a76" is its model of the Cortex-A57.
TARGET_MODEL = "neoverse-n1"
TARGET_SHARE = 0.9
TARGET_ARITHMETIC = ("fp32", "fp16", "sdot")

ITERATIONS = 500


@dataclass(frozen=True)
class Estimate:
    model: str
    cycles: float
    peak_cycles: float

    @property
    def share(self) -> float:
        return self.peak_cycles / self.cycles


def models_for(arithmetic: str) -> list[str]:
    """Only processors that have the instructions."""
    if "mmla" in arithmetic or "usdot" in arithmetic:
        return ["neoverse-n2", "neoverse-v1"]
    if {"fp16", "sdot", "udot", "fmlal"} & set(arithmetic.split("+")):
        return [TARGET_MODEL, "cortex-a55"]
    return [TARGET_MODEL, "cortex-a55", "cortex-a53"]


def simulate(code: list[Instruction], model: str) -> dict[str, float]:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={model}", "-mattr=+i8mm,+fp16fml"]
    command += [f"-iterations={ITERATIONS}", "-json"]
    report = subprocess.check_output(command, input="\n".join(map(str, code)), text=True)
    return dict(json.loads(report)["CodeRegions"][0]["SummaryView"])


def estimate(loop: Loop, model: str) -> Estimate:
    cycles = simulate(loop.body, model)["TotalCycles"] / ITERATIONS
    return Estimate(model, cycles, simulate(loop.multiplies, model)["BlockRThroughput"])


def full_tiles(loops: list[Loop]) -> list[Loop]:
    """Leaves out the smaller tiles that finish a matrix's edges."""

    def most_sums(arithmetic: str) -> int:
        return max(loop.sums for loop in loops if loop.arithmetic == arithmetic)

    return [loop for loop in loops if loop.sums == most_sums(loop.arithmetic)]


def missed_targets(loops: list[Loop]) -> list[str]:
    missed = []
    for arithmetic in TARGET_ARITHMETIC:
        found = [loop for loop in full_tiles(loops) if loop.arithmetic == arithmetic]
        if not found:
            missed.append(f"there is no {arithmetic} loop")
        for loop in found:
            if (share := estimate(loop, TARGET_MODEL).share) < TARGET_SHARE:
                missed.append(f"{loop.function} reaches {share:.1%}, under {TARGET_SHARE:.0%}")
            if loop.spills:
                missed.append(f"{loop.function} has {loop.spills} spills")
    return missed


def format_loop(loop: Loop, *, listing: bool) -> str:
    lines = [
        f"{loop.arithmetic}: {len(loop.body)} instructions, {len(loop.multiplies)} "
        f"multiplications into {loop.sums} registers, {loop.spills} spills",
    ]
    for model in models_for(loop.arithmetic):
        result = estimate(loop, model)
        lines.append(f"  {model:<12} {result.cycles:6.1f} cycles, {result.share:6.1%} of the peak")
    if listing:
        lines += [f"      {instruction}" for instruction in loop.body]
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/cycles", description=__doc__)
    add = parser.add_argument
    add("--check", action="store_true", help="fail if fp32, fp16 or sdot spills or is under 90%%")
    add("--all", action="store_true", help="also the smaller tiles")
    add("--functions", default="gemm", metavar="REGEX", help="default: %(default)s")
    add("--listing", action="store_true", help="print each loop's instructions")
    add("--build", type=Path, default=ROOT / "build-arm64", metavar="DIR", help="use it as it is")
    arguments = parser.parse_args()

    plugin = arguments.build / "lib/tenon/libtenon_arm_cpu.so"
    if not plugin.is_file():
        print(f"error: there is no {plugin}; run scripts/build --arm64", file=sys.stderr)
        return 1
    loops = hot_loops(plugin, arguments.functions)
    if not loops:
        print(f'error: no function matching "{arguments.functions}" multiplies', file=sys.stderr)
        return 1
    print("Cycles of one iteration in llvm-mca's pipeline models (not measured)")
    shown = loops if arguments.all else full_tiles(loops)
    alike = defaultdict(list)
    for loop in sorted(shown, key=lambda loop: (loop.arithmetic, -loop.sums)):
        alike[format_loop(loop, listing=arguments.listing)].append(loop)
    for text, (first, *others) in alike.items():
        name = re.sub(r"^void |tenon::(\w+::)*(?=[A-Z])|\(.*", "", first.function)
        more = f", and {len(others)} more" if others else ""
        print(f"\n{text}\n  at {first.body[0].address:#x} in {name}{more}")
    missed = missed_targets(loops) if arguments.check else []
    for failure in missed:
        print(f"error: {failure}", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
