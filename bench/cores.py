"""Which cores the engines are timed on, where a processor has cores of several kinds."""

import os
from pathlib import Path

SYSTEM_CPUS = Path("/sys/devices/system/cpu")

# Linux gives cores of one kind slightly different capacities where their top clocks differ.
ALIKE = 0.95


def read_number(file: Path) -> int:
    try:
        return int(file.read_text())
    except (OSError, ValueError):
        return 0


def rate(cores: set[int], folder: Path) -> dict[int, int]:
    """Linux's capacities, or else the top clocks; zeros unless every core has one of them."""
    for name in ("cpu_capacity", "cpufreq/cpuinfo_max_freq"):
        ratings = {core: read_number(folder / f"cpu{core}" / name) for core in cores}
        if all(ratings.values()):
            return ratings
    return dict.fromkeys(cores, 0)


def fastest_cores(threads: int, allowed: set[int], folder: Path = SYSTEM_CPUS) -> set[int]:
    """The fastest core for each thread, and those that are like the slowest of them."""
    capacities = rate(allowed, folder)
    least = sorted(capacities.values(), reverse=True)[:threads][-1]
    return {core for core, capacity in capacities.items() if capacity >= ALIKE * least}


def cores_for(threads: int) -> set[int]:
    return fastest_cores(threads, os.sched_getaffinity(0))
