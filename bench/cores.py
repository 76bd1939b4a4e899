"""Which cores the engines are timed on, where a processor has cores of several kinds."""

import os
from pathlib import Path

SYSTEM_CPUS = Path("/sys/devices/system/cpu")

# Linux gives cores of one kind slightly different capacities where their top clocks differ.
ALIKE = 0.95


def capacity_of(core: int, folder: Path) -> int:
    """Linux's rating of a core, from 1 to 1024; 0 where it has none."""
    try:
        return int((folder / f"cpu{core}" / "cpu_capacity").read_text())
    except (OSError, ValueError):
        return 0


def fastest_cores(threads: int, allowed: set[int], folder: Path = SYSTEM_CPUS) -> set[int]:
    """The fastest core for each thread, and those that are like the slowest of them."""
    capacities = {core: capacity_of(core, folder) for core in allowed}
    least = sorted(capacities.values(), reverse=True)[:threads][-1]
    return {core for core, capacity in capacities.items() if capacity >= ALIKE * least}


def cores_for(threads: int) -> set[int]:
    return fastest_cores(threads, os.sched_getaffinity(0))
