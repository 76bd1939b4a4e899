"""Records what Paddle computes for the corpus's Paddle models, in tests/paddle/corpus_outputs.npz.

scripts/with-python paddle tests/paddle/recording/record_corpus.py
"""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "bench"))

import numpy as np  # noqa: E402

from catalog import load_inputs  # noqa: E402
from paddle_models import predict  # noqa: E402

if __name__ == "__main__":
    outputs = {
        f"{case.parent.name}.{case.name}.{index}": output
        for case in sorted((ROOT.parent / "shared/corpus").glob("paddle_*/case_*"))
        for index, output in enumerate(predict(case.parent, load_inputs(case)))
    }
    if not outputs:
        sys.exit("../shared/corpus holds no Paddle model")
    np.savez_compressed(ROOT / "tests/paddle/corpus_outputs.npz", **outputs)
