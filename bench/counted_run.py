"""Runs under the emulator: `counted_run.py FOLDER` marks one warm inference for block_counter.

FOLDER holds the pickled engine's name and job, and receives what the engine said and computed.
"""

import contextlib
import gc
import os
import pickle
import sys
from pathlib import Path

import numpy as np

from roster import OPENERS

# block_counter.cpp's kMark.
MARK = 0x7E404000

# Both engines have settled after two runs. Opening Tenon makes one, to see where its steps run.
RUNS_BEFORE = {"tenon": 1, "onnxruntime": 2}


def mark() -> None:
    with contextlib.suppress(OSError):
        os.close(MARK)


def main() -> None:
    folder = Path(sys.argv[1])
    name, job = pickle.loads((folder / "request").read_bytes())
    engine = OPENERS[name](job)
    gc.disable()
    for _ in range(RUNS_BEFORE[name]):
        engine.run(job.inputs)
    mark()
    outputs = engine.run(job.inputs)
    mark()
    reply = (engine.version, engine.detail, [np.array(output) for output in outputs])
    (folder / "reply").write_bytes(pickle.dumps(reply))


if __name__ == "__main__":
    main()
