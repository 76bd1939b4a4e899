"""One session of a real model, at one size after another."""

import numpy as np
import pytest


@pytest.mark.parametrize("threads", [1, 2])
def test_a_size_gives_the_same_bits_whatever_ran_between(library, shared, threads):
    path = next((shared / "corpus" / "ppocr_rec_en_onnx").glob("*.onnx"))
    session = library.load(path, threads=threads).session()

    def run(width):
        line = np.random.default_rng(width).standard_normal((1, 3, 32, width), dtype=np.float32)
        return session.run([line])[0].tobytes()

    first = run(100)
    assert run(320) != first
    assert run(100) == first
    # More sizes than a model keeps plans for, so that this one is planned again.
    for width in range(16, 56):
        run(width)
    assert run(100) == first
