"""What changing input sizes costs: the time to plan each new size, and the memory that stays."""

import argparse
import os
import statistics
from pathlib import Path

import numpy as np

from catalog import ROOT, Array, load_inputs, resolve
from engines import import_tenon


def resident_mib() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def with_last_extent(sample: Array, extent: int) -> Array:
    """Repeats or cuts the sample along its last axis."""
    return np.ascontiguousarray(sample[..., np.arange(extent) % sample.shape[-1]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a benchmark model's name, or an ONNX file")
    parser.add_argument(
        "--inputs", type=Path, help="a folder of input_K.npy (default: the model's)"
    )
    parser.add_argument("--first", type=int, default=16, help="the least extent of the last axis")
    parser.add_argument("--count", type=int, default=100, help="how many extents to run")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    options = parser.parse_args()

    path = resolve(options.model).path
    samples = load_inputs(options.inputs or path.parent)
    session = import_tenon().Library(options.build).load(path, threads=options.threads).session()
    session.run(samples)

    plan_ms = []
    extents = options.first + np.random.default_rng(0).permutation(options.count)
    for done, extent in enumerate(extents, start=1):
        trace = session.trace([with_last_extent(sample, extent) for sample in samples])
        if trace["plan_ms"] > 0:
            plan_ms.append(trace["plan_ms"])
        if done % max(options.count // 5, 1) == 0:
            print(f"after {done:5} sizes: {resident_mib():8.1f} MiB resident")
    print(
        f"planning a new size: median {statistics.median(plan_ms):.2f} ms, "
        f"most {max(plan_ms):.2f} ms, over {len(plan_ms)} sizes"
    )


if __name__ == "__main__":
    main()
