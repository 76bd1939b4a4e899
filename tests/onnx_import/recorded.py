"""The models beside the repository that come with inputs and a peer's outputs."""

import json
from pathlib import Path

import numpy as np

SHARED = Path(__file__).resolve().parents[3] / "shared"


def read_about(name):
    return json.loads((SHARED / name / "about.json").read_text())


def onnx_models():
    """Names such as "corpus/magika". Where there are none, one stands in, to count as skipped."""
    names = [str(about.parent.relative_to(SHARED)) for about in SHARED.glob("c*/*/about.json")]
    return sorted(x for x in names if read_about(x)["model"].endswith(".onnx")) or ["missing"]


def numbered_files(folder, kind):
    count = len(list(folder.glob(f"{kind}_*.npy")))
    return [folder / f"{kind}_{i}.npy" for i in range(count)]


def read_arrays(folder, kind):
    return [np.load(file) for file in numbered_files(folder, kind)]


def assert_near(results, expected, tolerance, label=""):
    """`tolerance` bounds each result's relative L2 error."""
    for result, wanted in zip(results, expected, strict=True):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype), label
        wide = wanted.astype(np.float64)
        distance, size = np.linalg.norm((result - wide).ravel()), np.linalg.norm(wide.ravel())
        assert distance <= tolerance * size, f"{label}: off by {distance:.3g} in {size:.3g}"
