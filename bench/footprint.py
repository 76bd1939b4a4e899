"""What a model costs a new process: the time from its file to its first output, and memory."""

import multiprocessing
import os
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from engines import Job
from roster import LIBRARIES, OPENERS

# Some engines settle on their memory only in the second run.
RUNS = 3


@dataclass(frozen=True)
class Footprint:
    first_output_ms: float
    # Resident memory at its highest, mapped files included, above that with the library loaded.
    peak_mb: float


def resident_mb(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def measure_here(engine: str, job: Job) -> Footprint:
    os.dup2(2, 1)
    _library = LIBRARIES[engine](job)
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    baseline = resident_mb("VmRSS")
    start = time.perf_counter()
    opened = OPENERS[engine](job)
    opened.run(job.inputs)
    elapsed = time.perf_counter() - start
    for _ in range(RUNS - 1):
        opened.run(job.inputs)
    return Footprint(1000 * elapsed, resident_mb("VmHWM") - baseline)


def measure_footprints(engines: list[str], job: Job, rounds: int) -> dict[str, Footprint]:
    """Medians over new processes, started in turn. Converted models must be in the cache."""
    found: dict[str, list[Footprint]] = {engine: [] for engine in engines}
    for engine in engines * rounds:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            task = pool.submit(measure_here, engine, replace(job, starts_quickly=True))
            found[engine].append(task.result())
    return {
        engine: Footprint(
            statistics.median(each.first_output_ms for each in footprints),
            statistics.median(each.peak_mb for each in footprints),
        )
        for engine, footprints in found.items()
    }
