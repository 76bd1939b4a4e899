import platform

import numpy as np
import pytest

from benchmark_program import Program, save_model


@pytest.fixture(scope="session")
def cpu():
    """Paddle Lite's name for this machine's processor."""
    return "x86" if platform.machine() == "x86_64" else "arm"


@pytest.fixture
def benchmark_bin(build_dir, tmp_path, cpu):
    """By default it runs net/model.onnx, whose outputs for a row of ones are 1, 2, 3 and 6."""
    weights = np.array([[1, 0, 1, 2], [0, 2, 2, 4]], np.float32)
    inputs = {"x": ("float32", ["n", 2])}
    save_model(tmp_path / "net/model.onnx", [("MatMul", ["x", "w"], "y")], inputs, ["y"], w=weights)
    defaults = {"uncombined_model_dir": "net", "input_shape": "1,2", "backend": cpu}
    return Program(build_dir / "bin/benchmark_bin", tmp_path, defaults)
