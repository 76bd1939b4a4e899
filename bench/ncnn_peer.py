"""Converts a PyTorch network with pnnx, and times it on ncnn's Vulkan backend for bench/gpu.py.

Each timing is a process of its own, which this file is the program of. Like Tenon's, its times run
from host inputs to host outputs.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np


def convert(network: Any, tensor: Any, folder: Path) -> None:
    import pnnx
    import torch

    torch.jit.trace(network, tensor).save(str(folder / "peer.pt"))
    kind = "f32" if tensor.is_floating_point() else "i64"
    shape = ",".join(map(str, tensor.shape))
    command = [pnnx.EXEC_PATH, "peer.pt", f"inputshape=[{shape}]{kind}", "fp16=0"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def measure(folder: Path, precision: str, repeats: int) -> float:
    """The median milliseconds with its faster setting, whose result is left in ncnn_output.npy."""
    command = [sys.executable, __file__, str(folder), precision, str(repeats)]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return float(json.loads(lines[-1]))


def run(folder: Path, precision: str, repeats: int, *, winograd: bool) -> tuple[float, Any]:
    import ncnn

    if ncnn.get_gpu_count() == 0:
        sys.exit("ncnn finds no Vulkan device, and would run on the CPU")
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_winograd_convolution = winograd
    for option in "use_fp16_packed", "use_fp16_storage", "use_fp16_arithmetic":
        setattr(net.opt, option, precision == "fp16")
    files = [str(folder / f"peer.ncnn.{part}") for part in ("param", "bin")]
    if net.load_param(files[0]) != 0 or net.load_model(files[1]) != 0:
        sys.exit("ncnn cannot load what pnnx wrote")

    # ncnn has no batch axis, and no int64.
    array = np.load(folder / "input_0.npy")[0]
    array = array.astype(np.int32 if array.dtype.kind == "i" else np.float32)
    tensor = ncnn.Mat(array).clone()
    times = []
    for _ in range(20 + repeats):
        start = time.perf_counter()
        with net.create_extractor() as extractor:
            extractor.input("in0", tensor)
            status, output = extractor.extract("out0")
        times.append(1e3 * (time.perf_counter() - start))
        if status != 0:
            sys.exit(f"ncnn fails with {status}")
    result = np.array(output)
    net.clear()
    return statistics.median(times[20:]), result


def main() -> None:
    folder, precision, repeats = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    runs = [run(folder, precision, repeats, winograd=each) for each in (True, False)]
    ms, output = min(runs, key=lambda each: each[0])
    np.save(folder / "ncnn_output.npy", output)
    print(json.dumps(ms))


if __name__ == "__main__":
    main()
