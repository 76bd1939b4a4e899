"""Times `--backend auto` against each single backend, in alternating rounds in one process.

    python3 bench/auto.py resnet50 mobilenetv2 roberta

A model is a name from catalog.py, or a folder with an ONNX file and its `input_K.npy`. `auto`
starts with an empty cache, so its first run includes measuring. The status is 1 if it is more than
10% slower than the best backend on any model. It needs only NumPy.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import catalog
from tenon_ctypes import Library, Session

TARGET = 1.1
ROUND_SECONDS = 0.1


def time_run(session: Session, inputs: list[catalog.Array]) -> float:
    start = time.perf_counter()
    session.run(inputs, copy=False)
    return (time.perf_counter() - start) * 1e3


def time_round(session: Session, inputs: list[catalog.Array]) -> float:
    times = [time_run(session, inputs)]
    while sum(times) < ROUND_SECONDS * 1e3:
        times.append(time_run(session, inputs))
    return statistics.median(times)


def describe(decision: dict[str, Any]) -> str:
    def spell(candidate: dict[str, Any]) -> str:
        shares = "+".join(f"{each['nodes']} {each['name']}" for each in candidate["backends"])
        measured = candidate["measured_ms"]
        return (
            f"    {'*' if candidate['chosen'] else ' '} {shares}: "
            f"predicted {candidate['predicted_ms']:.3f} ms, "
            + (f"measured {measured:.3f} ms" if measured else candidate["failure"] or "not run")
        )

    return "\n".join(map(spell, decision["candidates"]))


def compare(library: Library, model: catalog.ModelFile, settings: argparse.Namespace) -> float:
    """Returns auto's time over the best single backend's."""
    inputs = catalog.require_inputs(model.path)

    def start(backend: str, **options: Any) -> tuple[Session, float]:
        device = 0 if backend == "cpu" else settings.device
        session = library.load(
            model.path, backend=backend, device=device, threads=settings.threads, **options
        ).session()
        return session, time_run(session, inputs)

    sessions = {backend: start(backend)[0] for backend in settings.backends}
    with tempfile.TemporaryDirectory() as cache:
        measuring, measuring_ms = start("auto", cache_dir=cache)
        decisions = measuring.trace(inputs)["auto"]
        del measuring
        sessions["auto"], remembering_ms = start("auto", cache_dir=cache)
    rounds: dict[str, list[float]] = {backend: [] for backend in sessions}
    for _ in range(settings.rounds):
        for backend, session in sessions.items():
            rounds[backend].append(time_round(session, inputs))
    medians = {backend: statistics.median(times) for backend, times in rounds.items()}
    best = min(settings.backends, key=medians.__getitem__)
    ratio = statistics.median(a / b for a, b in zip(rounds["auto"], rounds[best], strict=True))
    times = ", ".join(f"{backend} {ms:.3f} ms" for backend, ms in medians.items())
    print(f"{model.title}: {times}; auto takes {ratio:.2f} of {best}'s time")
    print(f"  First run: {measuring_ms:.0f} ms, and {remembering_ms:.0f} ms once remembered")
    print(*map(describe, decisions), sep="\n", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=catalog.TIMED_NAMES)
    parser.add_argument("--build-dir", type=Path, default=catalog.ROOT / "build")
    parser.add_argument("--backends", nargs="+", default=["cpu", "opencl"])
    parser.add_argument("--device", type=int, default=0, help="of the backends other than cpu")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=9)
    settings = parser.parse_args()
    library = Library(settings.build_dir)
    ratios = [compare(library, catalog.resolve(name), settings) for name in settings.models]
    sys.exit(max(ratios) > TARGET)


if __name__ == "__main__":
    main()
