"""Small networks, and a way to run them on Qualcomm's compiler and emulator."""

import os
import platform
from pathlib import Path

import numpy as np
import pytest
from onnxruntime import quantization

from onnx_graphs import floats, i64, make_model, node

CACHES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
DDK = CACHES / "tenon" / "test-ddk" / "qnn"


def require_plugin(build_dir):
    if not (build_dir / "lib" / "tenon" / "libtenon_qnn.so").exists():
        pytest.skip("the qnn plugin is not built, for want of ONNX Runtime's headers")


def require_emulator(build_dir):
    require_plugin(build_dir)
    if platform.machine() != "x86_64":
        pytest.skip("Qualcomm's emulator is only for x86-64")
    if not DDK.is_dir():
        pytest.skip(f"needs Qualcomm's DDK; run scripts/install-ddk qnn {DDK}")


def mobilenet(*, middle="Relu", size=16, channels=8, free=False):
    """A stem, an inverted residual block and a classifier, with `middle` after the stem."""
    wide = 2 * channels
    nodes = [
        node("Conv", "x w1 b1", "c1", pads=[1, 1, 1, 1], strides=[2, 2]),
        node("Tanh", "c1", "t1"),
        node(middle, "t1", "stem", name="middle"),
        node("Conv", "stem w2", "c2"),
        node("Clip", "c2 zero six", "r2"),
        node("Conv", "r2 w3", "c3", pads=[1, 1, 1, 1], group=wide),
        node("Clip", "c3 zero six", "r3"),
        node("Conv", "r3 w4", "c4"),
        node("Add", "c4 stem", "sum"),
        node("GlobalAveragePool", "sum", "mean"),
        node("Reshape", "mean rows", "flat"),
        node("Gemm", "flat w5 b5", "y", transB=1),
    ]
    shapes = {"w1": (channels, 3, 3, 3), "w2": (wide, channels, 1, 1), "w3": (wide, 1, 3, 3)}
    shapes |= {"w4": (channels, wide, 1, 1), "w5": (10, channels), "b1": (channels,), "b5": (10,)}
    constants = {name: floats(*s) / np.float32(np.prod(s[1:]) ** 0.5) for name, s in shapes.items()}
    constants |= {"zero": np.float32(0), "six": np.float32(6), "rows": i64(-1, channels)}
    model = make_model(nodes, {"x": floats(1, 3, size, size)}, "y", constants)
    if free:
        for axis in (2, 3):
            model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"x{axis}"
    return model


def quantize(source, destination):
    """By ONNX Runtime's quantizer, as QDQ with a scale for each filter."""

    class Samples(quantization.CalibrationDataReader):
        feeds = iter({"x": floats(1, 3, 16, 16, seed=seed)} for seed in range(8))

        def get_next(self):
            return next(self.feeds, None)

    quantization.quantize_static(
        source,
        destination,
        Samples(),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    return destination


def relative_error(result, expected):
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    return np.linalg.norm(result - expected) / np.linalg.norm(expected)


class Bench:
    """A folder with a cache of its own, and commands that see the DDK in `ddk`."""

    def __init__(self, tenon, folder, ddk=DDK):
        self.tenon, self.folder, self.ddk = tenon, folder, ddk

    def __call__(self, *arguments, **settings):
        return self.tenon(*arguments, env=self.environment(), **settings)

    def json(self, *arguments, **settings):
        return self.tenon.json(*arguments, env=self.environment(), **settings)

    def environment(self):
        cache = self.folder / "cache"
        return {**os.environ, "TENON_QNN_DDK": str(self.ddk), "TENON_CACHE_DIR": str(cache)}

    def save(self, model, name="model.onnx"):
        (self.folder / name).write_bytes(model.SerializeToString())
        return self.folder / name

    def input(self, array):
        np.save(self.folder / "x.npy", array)
        return "-i", self.folder / "x.npy"

    def run(self, *arguments):
        """The first output, and the log."""
        log = self("run", *arguments, "-v", "-o", self.folder / "outputs").stderr
        return np.load(self.folder / "outputs" / "output_0.npy"), log

    def plugin(self):
        return next(each for each in self.json("plugins")["plugins"] if each["name"] == "qnn")


def has_compiled(log):
    return "qnn: compiling" in log
