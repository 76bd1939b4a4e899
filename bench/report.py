"""What a comparison prints for a person."""

import os
import platform
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from agreement import Agreement
from timing import Measurement, Ratio

NOTABLE_FEATURES = ("avx2", "avx512f", "amx_tile", "asimd", "asimdhp", "asimddp", "i8mm", "sve")
ARM_CORES = {
    "0xd03": "Cortex-A53",
    "0xd05": "Cortex-A55",
    "0xd08": "Cortex-A72",
    "0xd09": "Cortex-A73",
    "0xd0b": "Cortex-A76",
    "0xd0c": "Neoverse N1",
    "0xd0d": "Cortex-A77",
    "0xd41": "Cortex-A78",
}


@dataclass(frozen=True)
class Comparison:
    """Every engine on one model with one number of threads."""

    model: str
    input_shapes: list[list[int]]
    threads: int
    # Those that every engine was confined to.
    cores: list[int]
    engines: list[Measurement]
    # By the other engine's label: Tenon's speed over that engine's.
    tenon_speed: dict[str, Ratio]
    # An engine's speed over its own second copy's: what noise alone gives.
    control: Ratio | None


def name_core(maker: str, part: str) -> str:
    known = ARM_CORES.get(part) if maker == "0x41" else None
    return known or f"part {part} of implementer {maker}"


def describe_processor(cpuinfo: str) -> str:
    lines = [line.partition(":") for line in cpuinfo.splitlines()]
    pairs = [(key.strip(), value.strip()) for key, _, value in lines]
    facts = dict(pairs)
    name = facts.get("model name", "unknown processor")
    if "cpu family" in facts:
        name += f" (family {facts['cpu family']}, model {facts['model']})"
    makers = [value for key, value in pairs if key == "CPU implementer"]
    parts = [value for key, value in pairs if key == "CPU part"]
    if kinds := Counter(zip(makers, parts, strict=False)):
        name = " + ".join(f"{count} x {name_core(*kind)}" for kind, count in kinds.items())
    flags = (facts.get("flags") or facts.get("Features", "")).split()
    features = " ".join([platform.machine(), *(name for name in NOTABLE_FEATURES if name in flags)])
    return f"{name}, {features}"


def describe_machine() -> str:
    processor = describe_processor(Path("/proc/cpuinfo").read_text())
    return f"{processor}, {len(os.sched_getaffinity(0))} logical cores, Linux {platform.release()}"


def format_shapes(shapes: list[list[int]]) -> str:
    shown = ["x".join(map(str, shape)) or "scalar" for shape in shapes[:4]]
    return ", ".join(shown + ["..."] * (len(shapes) > len(shown)))


def format_ratio(ratio: Ratio | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio.median:.2f}x ({ratio.lower_quartile:.2f}-{ratio.upper_quartile:.2f})"


def format_comparison(comparison: Comparison) -> str:
    threads = f"{comparison.threads} thread{'s' if comparison.threads > 1 else ''}"
    if len(comparison.cores) < len(os.sched_getaffinity(0)):
        threads += f" on cores {','.join(map(str, comparison.cores))}"
    row = "  {:<22} {:>9} {:>8} {:>9}  {:<18} {}".format
    lines = [
        f"{comparison.model}, {format_shapes(comparison.input_shapes)}, {threads}",
        row("engine", "median ms", "min ms", "rel. L2", "Tenon's speed", ""),
    ]
    for result in comparison.engines:
        name = f"{result.engine} {result.version}"
        if result.failure:
            lines.append(f"  {name:<22} not timed: {result.failure}")
            continue
        error = "baseline" if result.relative_l2 is None else f"{result.relative_l2:.1e}"
        speed = format_ratio(comparison.tenon_speed.get(result.engine))
        times = (f"{result.median_ms:.2f}", f"{result.min_ms:.2f}")
        lines.append(row(name, *times, error, speed, result.detail))
    if comparison.control:
        control = format_ratio(comparison.control)
        lines.append(f"  control: {comparison.engines[0].engine} against itself is {control}")
    return "\n".join(line.rstrip() for line in lines) + "\n"


def format_agreement(agreement: Agreement) -> str:
    verdict = f"FAILS: {agreement.failure}"
    if agreement.failure is None:
        verdict = f"{agreement.relative_l2:.1e}  {agreement.detail}"
    return f"{agreement.model:<36} {format_shapes(agreement.input_shapes):<36} {verdict}"
