"""How often a classifier keeps its fp32 top-1 class, through Tenon's quantizer and ONNX Runtime's.

Both calibrate on the same crops, and are judged on crops of other photographs. Run it with
`scripts/with-python accuracy`. ONNX Runtime's logits are cached beside the benchmark models.
"""

import argparse
import hashlib
import logging
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from agreement import relative_l2
from catalog import ROOT, Array, model_folder, resolve
from engines import import_onnxruntime, import_tenon, wrap_onnxruntime
from photographs import CALIBRATION, EVALUATION, as_input, crops_of

CALIBRATION_CROPS_EACH = 10
EVALUATION_CROPS_EACH = 30

# ONNX Runtime's calibration methods for 8-bit integers. Its default percentile is 99.999.
PEER_METHODS: dict[str, tuple[str, dict[str, float]]] = {
    "min-max": ("MinMax", {}),
    "entropy": ("Entropy", {}),
    "percentile 99.999": ("Percentile", {}),
    "percentile 99.99": ("Percentile", {"CalibPercentile": 99.99}),
}
PEER_ACTIVATIONS = {"uint8": "QUInt8", "int8": "QInt8"}


@dataclass(frozen=True)
class Trial:
    model: Path
    calibration: list[Image.Image]
    evaluation: list[Image.Image]
    threads: int
    scratch: Path

    def logits(self, run: Callable[[list[Array]], Any]) -> Array:
        return np.concatenate([np.array(run([as_input(crop)])[0]) for crop in self.evaluation])


class CropReader:
    """ONNX Runtime's CalibrationDataReader. It reads a few crops at a time, to bound its memory."""

    def __init__(self, name: str, crops: list[Image.Image]) -> None:
        self.name = name
        self.crops = crops
        self.set_range(0, len(crops))

    def __len__(self) -> int:
        return len(self.crops)

    def set_range(self, start_index: int, end_index: int) -> None:
        self.remaining = iter(self.crops[start_index:end_index])

    def get_next(self) -> dict[str, Array] | None:
        crop = next(self.remaining, None)
        return None if crop is None else {self.name: as_input(crop)}


def peer_logits(trial: Trial, model: Path) -> Array:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = trial.threads
    # Without VNNI its usual int8 kernels saturate, which is no fault of its quantizer.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return trial.logits(wrap_onnxruntime(session, onnxruntime.__version__).run)


def quantized_peer_logits(trial: Trial, method: str, activations: str) -> Array:
    onnxruntime = import_onnxruntime()
    from onnxruntime import quantization

    prepared = trial.scratch / "prepared.onnx"
    if not prepared.exists():
        quantization.quant_pre_process(trial.model, prepared, skip_symbolic_shape=True)
    name = onnxruntime.InferenceSession(prepared).get_inputs()[0].name
    method_name, extra_options = PEER_METHODS[method]
    quantized = trial.scratch / "quantized.onnx"
    with redirect_stdout(sys.stderr):
        quantization.quantize_static(
            prepared,
            quantized,
            CropReader(name, trial.calibration),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            activation_type=quantization.QuantType[PEER_ACTIVATIONS[activations]],
            weight_type=quantization.QuantType.QInt8,
            calibrate_method=quantization.CalibrationMethod[method_name],
            extra_options={"CalibStridedMinMax": CALIBRATION_CROPS_EACH, **extra_options},
        )
    return peer_logits(trial, quantized)


def tenon_logits(trial: Trial, build: Path, arguments: list[str]) -> Array:
    folder = trial.scratch / "calibration"
    folder.mkdir(exist_ok=True)
    for index, crop in enumerate(trial.calibration):
        crop.save(folder / f"{index:03}.png")
    quantized = trial.scratch / "quantized.tenon"
    command = [f"{build}/bin/tenon", "quantize", str(trial.model), "--calibration", str(folder)]
    command += ["--crop-fraction", "1", "--threads", str(trial.threads), "-o", str(quantized)]
    subprocess.run([*command, *arguments], check=True, stdout=subprocess.DEVNULL)
    session = import_tenon().Library(build).load(quantized, threads=trial.threads).session()
    return trial.logits(session.run)


def cache_folder(trial: Trial) -> Path:
    """Named after all that ONNX Runtime's results depend on."""
    digest = hashlib.sha256(import_onnxruntime().__version__.encode())
    digest.update(trial.model.read_bytes())
    for crop in trial.calibration + trial.evaluation:
        digest.update(crop.tobytes())
    folder = model_folder("accuracy") / digest.hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(path: Path, compute: Callable[[], Array]) -> Array:
    if not path.exists():
        unfinished = path.with_name("unfinished.npy")
        np.save(unfinished, compute())
        unfinished.replace(path)
    logits: Array = np.load(path)
    return logits


def peer_results(trial: Trial, cache: Path) -> Iterator[tuple[str, Array]]:
    for method in PEER_METHODS:
        for activations in PEER_ACTIVATIONS:
            compute = partial(quantized_peer_logits, trial, method, activations)
            logits = cached(cache / f"{method} {activations}.npy", compute)
            yield f"ONNX Runtime, {method}, {activations}", logits


def print_rows(results: Iterable[tuple[str, Array]], expected: Array) -> list[Array]:
    """Returns, for each result, which crops kept their class."""
    kept = []
    for title, logits in results:
        kept.append(logits.argmax(axis=1) == expected.argmax(axis=1))
        agreement = f"{kept[-1].sum()} ({kept[-1].mean():.1%})"
        print(f"{title:40} {agreement:>14} {relative_l2(logits, expected):14.4f}", flush=True)
    return kept


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="resnet50", help="a name, or an ONNX file")
    parser.add_argument(
        "--also", action="append", default=[], metavar="METHOD", help="another of Tenon's methods"
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    options = parser.parse_args()
    logging.disable(logging.WARNING)

    model = resolve(options.model)
    calibration = crops_of(CALIBRATION, CALIBRATION_CROPS_EACH)
    evaluation = crops_of(EVALUATION, EVALUATION_CROPS_EACH)
    print(
        f"{model.title}: calibrated on {len(calibration)} crops of {len(CALIBRATION)} photographs, "
        f"judged on {len(evaluation)} of {len(EVALUATION)} others; "
        f"ONNX Runtime {import_onnxruntime().__version__}\n"
    )
    print(f"{'Quantizer':40} {'Same top-1':>14} {'Logits error':>14}")
    variants = {"default": [], **{method: ["--method", method] for method in options.also}}
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(model.path, calibration, evaluation, options.threads, Path(scratch))
        cache = cache_folder(trial)
        expected = cached(cache / "fp32.npy", partial(peer_logits, trial, model.path))
        best = max(print_rows(peer_results(trial, cache), expected), key=np.count_nonzero)
        results = (
            (f"Tenon, {title}", tenon_logits(trial, options.build, arguments))
            for title, arguments in variants.items()
        )
        ours = print_rows(results, expected)[0]
    print(
        f"\nAgainst ONNX Runtime's best, Tenon's default alone keeps {(ours & ~best).sum()} crops "
        f"and alone loses {(best & ~ours).sum()}."
    )
    return 0 if ours.sum() >= best.sum() else 1


if __name__ == "__main__":
    sys.exit(main())
