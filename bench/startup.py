"""What starting costs: loading a model and its first run, beyond the time of a warm run."""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from catalog import ROOT, Array, require_inputs, resolve
from engines import import_onnxruntime, import_tenon, wrap_onnxruntime

Run = Callable[[list[Array]], object]
Load = Callable[[], Run]


class Times(NamedTuple):
    """In ms."""

    load: float
    first: float
    warm: float
    added: float


def tenon_loader(build: Path, path: Path, threads: int) -> Load:
    library = import_tenon().Library(build)
    return lambda: partial(library.load(path, threads=threads).session().run, copy=False)


def onnxruntime_loader(path: Path, threads: int) -> Load:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    open_session = partial(onnxruntime.InferenceSession, providers=["CPUExecutionProvider"])
    return lambda: wrap_onnxruntime(open_session(path, options), onnxruntime.__version__).run


def measure(make_loader: Callable[[], Load], inputs: list[Array], repeats: int) -> Times:
    """The engine's own library is loaded before the clock starts; Tenon's plugins are not."""
    load = make_loader()
    marks = [time.perf_counter()]
    run = load()
    marks.append(time.perf_counter())
    for _ in range(1 + repeats):
        run(inputs)
        marks.append(time.perf_counter())
    loading, first, *rest = (1000 * (end - start) for start, end in pairwise(marks))
    warm = statistics.median(rest)
    return Times(loading, first, warm, loading + first - warm)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a benchmark model's name, or an ONNX file")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=9, help="fresh processes for each row")
    parser.add_argument("--repeats", type=int, default=10, help="warm runs in each")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    options = parser.parse_args()

    path = resolve(options.model).path
    inputs = require_inputs(path)
    # In the build folder, since the temporary folder is often no disk.
    with tempfile.TemporaryDirectory(dir=options.build) as folder:
        compiled = Path(folder) / "model.tenon"
        model = import_tenon().Library(options.build).load(path, threads=options.threads)
        model.save(compiled, [(x.name, y.shape) for x, y in zip(model.inputs, inputs, strict=True)])
        loaders = {
            "Tenon, .tenon": partial(tenon_loader, options.build, compiled, options.threads),
            "Tenon, .onnx": partial(tenon_loader, options.build, path, options.threads),
            "ONNX Runtime": partial(onnxruntime_loader, path, options.threads),
        }
        times: dict[str, list[Times]] = {name: [] for name in loaders}
        spawning = multiprocessing.get_context("spawn")
        for _ in range(options.rounds):
            for name, loader in loaders.items():
                with ProcessPoolExecutor(1, spawning) as pool:
                    times[name].append(
                        pool.submit(measure, loader, inputs, options.repeats).result()
                    )

    print(f"Medians in ms of {options.rounds} processes; threads: {options.threads}")
    print(" " * 14 + "".join(f"{heading:>9}" for heading in Times._fields))
    for name, rounds in times.items():
        medians = (statistics.median(column) for column in zip(*rounds, strict=True))
        print(f"{name:14}" + "".join(f"{median:9.1f}" for median in medians))


if __name__ == "__main__":
    main()
