"""Public models from many exporters, and graphs that other runtimes have got wrong."""

import json
from pathlib import Path

import numpy as np
import pytest

from onnx_graphs import BACKENDS, assert_same, save

SHARED = Path(__file__).resolve().parents[3] / "shared"


def onnx_models():
    for about in sorted(SHARED.glob("c*/*/about.json")):
        if json.loads(about.read_text())["model"].endswith(".onnx"):
            yield str(about.parent.relative_to(SHARED))


def read_arrays(case, kind):
    count = len(list(case.glob(f"{kind}_*.npy")))
    return [np.load(case / f"{kind}_{i}.npy") for i in range(count)]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", list(onnx_models()) or ["missing"])
def test_agrees_with_the_recorded_outputs(library, shared, name, backend):
    folder = shared / name
    about = json.loads((folder / "about.json").read_text())
    session = library.load(folder / about["model"], backend=backend).session()
    cases = sorted(folder.glob("case_*"))
    assert cases
    for case in cases:
        results = session.run(read_arrays(case, "input"))
        for result, expected in zip(results, read_arrays(case, "output"), strict=True):
            assert (result.shape, result.dtype) == (expected.shape, expected.dtype), case.name
            wide = expected.astype(np.float64)
            distance = np.linalg.norm((result - wide).ravel())
            assert distance <= about["tolerance"] * np.linalg.norm(wide.ravel()), case.name


@pytest.mark.parametrize("name", list(onnx_models()) or ["missing"])
def test_its_tenon_file_gives_the_same_bits_and_packs_nothing_again(
    library, shared, name, tmp_path
):
    folder = shared / name
    model = library.load(folder / json.loads((folder / "about.json").read_text())["model"])
    cases = [read_arrays(case, "input") for case in sorted(folder.glob("case_*"))]
    is_whole = not save(model, tmp_path / "model.tenon", cases)["warnings"]
    original, saved = model.session(), library.load(tmp_path).session()
    for inputs in cases:
        trace = saved.trace(inputs)
        assert_same(saved.outputs(), original.run(inputs), rtol=0, atol=0)
        assert trace["cache"]["misses"] == 0 or not is_whole
