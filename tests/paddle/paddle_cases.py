"""The cases that recording/record.py has made with Paddle."""

import tarfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
ARCHIVES = [HERE / "paddle2.tar.xz", HERE / "paddle3.tar.xz"]
ENCODINGS = ["frozen", "frozen_per_tensor", "linear", "simulated"]


def case_names():
    names = set()
    for path in ARCHIVES:
        with tarfile.open(path) as archive:
            names |= {f"{path.name.split('.')[0]}/{x.split('/')[0]}" for x in archive.getnames()}
    return sorted(names)


def runs_of(folder):
    """Each set of inputs, with Paddle's outputs."""
    runs = []
    for path in sorted(folder.glob("case_*.npz")):
        with np.load(path) as arrays:
            inputs = [arrays[name] for name in arrays if name.startswith("input")]
            runs.append((inputs, [arrays[name] for name in arrays if name.startswith("output")]))
    assert runs
    return runs


def assert_agrees(model, folder):
    """Every output has Paddle's type and shape, and its elements to within rounding."""
    session = model.session()
    faults = []
    for run, (inputs, expected) in enumerate(runs_of(folder)):
        for index, (result, wanted) in enumerate(zip(session.run(inputs), expected, strict=True)):
            is_same = (result.dtype, result.shape) == (wanted.dtype, wanted.shape) and (
                np.allclose(result, wanted, rtol=1e-4, atol=2e-5, equal_nan=True)
                if wanted.dtype.kind == "f"
                else np.array_equal(result, wanted)
            )
            if not is_same:
                faults.append(f"run {run}, output {index}: {result!r} is not {wanted!r}")
    assert not faults, "\n".join(faults)


def convolution_steps(trace):
    """The steps of a run that hold a convolution."""
    return [step for step in trace["steps"] if "Conv" in step["ops"]]
