"""What isolation adds to a warm run. The target is under 100 µs plus 2%.

Each model is loaded twice, once isolated, and the two take turns at short bursts of runs. A burst's
first runs are not timed, since the other's threads may still be spinning and its data is cached.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import numpy as np

from catalog import ROOT, TIMED_NAMES, Array, load_inputs, resolve

sys.path.insert(0, str(ROOT / "python"))
from tenon_ctypes import Library, Model, Session

BURST_S = 0.05


def inputs_for(model: Model, folder: Path) -> list[Array]:
    """The model's samples, or else zeros, with 1 for any open size."""
    return load_inputs(folder) or [
        np.zeros([extent or 1 for extent in port.shape or ()], port.dtype) for port in model.inputs
    ]


def burst(session: Session, inputs: list[Array]) -> float:
    """The median of its runs, in µs."""
    times: list[float] = []
    end = time.perf_counter() + BURST_S
    while (start := time.perf_counter()) < end or len(times) < 4:
        session.run(inputs, copy=False)
        times.append(1e6 * (time.perf_counter() - start))
    return statistics.median(times[len(times) // 4 :])


def check_placement(session: Session, inputs: list[Array], is_isolated: bool) -> None:
    report = session.trace(inputs)
    first = report["backends"][0]
    has_run = any(step["backend"] == first["name"] for step in report["steps"])
    if not (first["requested"] and has_run and (first["helper_pid"] is not None) == is_isolated):
        sys.exit(f"the model did not run where it was asked to: {report['warnings']}")


def measure(
    library: Library, path: Path, backend: str, threads: int, seconds: float
) -> tuple[float, float]:
    """The time in this process, and the median of what each round's isolated burst added."""
    models = [
        library.load(path, backend=backend, threads=threads, isolate=on) for on in (False, True)
    ]
    inputs = inputs_for(models[0], path.parent)
    here, there = (model.session() for model in models)
    here.run(inputs)
    there.run(inputs)
    rounds: list[tuple[float, float]] = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(rounds) < 3:
        rounds.append((burst(here, inputs), burst(there, inputs)))
    check_placement(here, inputs, is_isolated=False)
    check_placement(there, inputs, is_isolated=True)
    return statistics.median(a for a, _ in rounds), statistics.median(b - a for a, b in rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=TIMED_NAMES, help="names or ONNX files")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=10, help="for each row (default: 10)")
    parser.add_argument("--build-dir", type=Path, default=ROOT / "build")
    arguments = parser.parse_args()

    library = Library(arguments.build_dir)
    print("| Model | Threads | In process, µs | Isolation adds, µs | Allowed, µs |")
    print("|---|--:|--:|--:|--:|")
    for model in map(resolve, arguments.models):
        for threads in arguments.threads:
            base, added = measure(
                library, model.path, arguments.backend, threads, arguments.seconds
            )
            allowed = 100 + 0.02 * base
            verdict = "" if added < allowed else " (missed)"
            cells = [model.title, threads, f"{base:.0f}", f"{added:.0f}", f"{allowed:.0f}{verdict}"]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
