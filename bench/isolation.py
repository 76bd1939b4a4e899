"""What isolation adds to a warm run. The target is under 100 µs plus 2%.

Each model is loaded three times, once isolated, and they take turns at short bursts of runs. A
burst's first runs are not timed, since another's threads may still be spinning and its data is
cached. The control is the difference between the two that are not isolated.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import numpy as np

from catalog import ROOT, TIMED_NAMES, Array, load_inputs, resolve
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


def time_outside_kernels(session: Session, inputs: list[Array]) -> float:
    """In µs. Copies and waking are here, and the kernels' noise is not."""
    reports = [session.trace(inputs) for _ in range(3)]
    return 1e3 * statistics.median(
        float(report["total_ms"]) - sum(step["ms"] for step in report["steps"])
        for report in reports
    )


def measure(
    library: Library, path: Path, backend: str, threads: int, seconds: float
) -> list[float]:
    """The medians over the rounds of the table's four times."""
    models = [
        library.load(path, backend=backend, threads=threads, isolate=on)
        for on in (False, True, False)
    ]
    inputs = inputs_for(models[0], path.parent)
    here, there, _ = sessions = [model.session() for model in models]
    for session in sessions:
        check_placement(session, inputs, is_isolated=session is there)
    rounds: list[list[float]] = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(rounds) < 3:
        base, isolated, control = (burst(session, inputs) for session in sessions)
        outside = time_outside_kernels(there, inputs) - time_outside_kernels(here, inputs)
        rounds.append([base, isolated - (base + control) / 2, control - base, outside])
    check_placement(there, inputs, is_isolated=True)
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=TIMED_NAMES, help="names or ONNX files")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=10, help="for each row (default: 10)")
    parser.add_argument("--build-dir", type=Path, default=ROOT / "build")
    arguments = parser.parse_args()

    library = Library(arguments.build_dir)
    print("| Model | Threads | In process, µs | Added | Control | Outside kernels | Allowed |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for model in map(resolve, arguments.models):
        for threads in arguments.threads:
            base, added, *others = measure(
                library, model.path, arguments.backend, threads, arguments.seconds
            )
            allowed = 100 + 0.02 * base
            verdict = "" if added < allowed else " (missed)"
            times = (f"{us:.0f}" for us in (base, added, *others))
            cells = [model.title, threads, *times, f"{allowed:.0f}{verdict}"]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
