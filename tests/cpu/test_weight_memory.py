"""Weights that are only packed or gathered from are not also held as copies, wherever they lie."""

import re
from pathlib import Path

import numpy as np
import pytest

from onnx_graphs import make_model, node

WIDTH = 1024
LAYERS = 8


def anonymous_bytes():
    return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def noise(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32) / np.float32(32)


def save_shifted(model, path, shift):
    """A longer producer's name moves every weight in the file by so many bytes."""
    model.producer_name = "x" * (1 + shift)
    path.write_bytes(model.SerializeToString())
    return path


@pytest.mark.parametrize("shift", range(4))
def test_a_model_holds_its_products_weights_once_and_its_table_not_at_all(library, tmp_path, shift):
    weights = {f"w{i}": noise(i, WIDTH, WIDTH) for i in range(LAYERS)}
    table = noise(LAYERS, LAYERS * WIDTH, WIDTH)
    nodes = [node("Gather", "table ids", "h0")]
    for i in range(LAYERS):
        nodes.append(node("MatMul", f"h{i} w{i}", f"p{i}"))
        nodes.append(node("Add", f"p{i} h{i}", f"h{i + 1}" if i + 1 < LAYERS else "y"))
    ids = np.array([5, 8000, 0])
    model = make_model(nodes, {"ids": ids}, "y", {"table": table, **weights})
    path = save_shifted(model, tmp_path / "model.onnx", shift)

    before = anonymous_bytes()
    session = library.load(path, threads=1).session()
    (y,) = session.run([ids])
    assert anonymous_bytes() - before < 1.5 * sum(w.nbytes for w in weights.values())

    expected = table[ids].astype(np.float64)
    for w in weights.values():
        expected += expected @ w
    np.testing.assert_allclose(y, expected, atol=1e-4)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("shift", range(4))
def test_a_weight_with_several_uses_is_right_in_each_and_when_saved(
    library, tmp_path, shift, backend
):
    tied, added = noise(0, 96, 96), noise(1, 96, 96)
    nodes = [node("Gather", "tied ids", "a"), node("MatMul", "a tied", "b")]
    nodes += [node("MatMul", "b added", "c"), node("Add", "c added")]
    ids = np.arange(96)[::-1].copy()
    model = make_model(nodes, {"ids": ids}, "y", {"tied": tied, "added": added})
    loaded = library.load(save_shifted(model, tmp_path / "model.onnx", shift), backend=backend)
    (y,) = loaded.session().run([ids])
    np.testing.assert_allclose(y, tied[ids] @ tied @ added + added, atol=1e-6)

    loaded.save(tmp_path / "model.tenon")
    again = library.load(tmp_path / "model.tenon", backend=backend)
    np.testing.assert_array_equal(again.session().run([ids])[0], y)
