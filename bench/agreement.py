"""How far one engine's outputs are from another's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from catalog import Array, ModelFile, load_inputs
from engines import Job, open_onnxruntime_for_any_size, open_tenon
from worker import EngineError, Worker

TOLERANCE = 1e-4
FP16_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Agreement:
    """Tenon against ONNX Runtime on one set of inputs."""

    model: str
    input_shapes: list[list[int]]
    relative_l2: float | None = None
    failure: str | None = None
    detail: str = ""


def relative_l2(actual: Array, expected: Array) -> float:
    """‖actual - expected‖ / ‖expected‖; infinite if shapes, types or non-finite values differ."""
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return math.inf
    finite = np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return math.inf
    wanted = expected[finite].astype(np.float64)
    error = math.sqrt(np.square(actual[finite] - wanted).sum())
    scale = math.sqrt(np.square(wanted).sum())
    if error == 0:
        return 0.0
    return error / scale if scale > 0 and math.isfinite(error) else math.inf


def worst_relative_l2(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    if len(actual) != len(expected):
        return math.inf
    return max(map(relative_l2, actual, expected), default=0.0)


def judge(error: float, tolerance: float) -> tuple[float | None, str | None]:
    """The error as JSON can hold it, and the failure that it amounts to, if any."""
    if math.isinf(error):
        return None, "outputs differ in shape, type or non-finite values"
    return (
        error,
        f"outputs differ by {error:.1e}, over {tolerance:g}" if error > tolerance else None,
    )


def check_model(model: ModelFile, job: Job, tolerance: float) -> list[Agreement]:
    """Runs every sample case through one Tenon session, so that sizes change under it."""
    cases = [load_inputs(folder) for folder in model.case_folders()] or [job.inputs]
    results: list[Agreement] = []

    def shapes() -> list[list[int]]:
        return [list(array.shape) for array in cases[len(results)]]

    try:
        with Worker(open_onnxruntime_for_any_size, job) as oracle:
            expected = [oracle.outputs(inputs) for inputs in cases]
    except EngineError as error:
        return [Agreement(model.title, shapes(), failure=f"onnxruntime: {error}")]
    try:
        with Worker(open_tenon, job) as tenon:
            for inputs, wanted in zip(cases, expected, strict=True):
                verdict = judge(worst_relative_l2(tenon.outputs(inputs), wanted), tolerance)
                results.append(Agreement(model.title, shapes(), *verdict, tenon.detail))
    except EngineError as error:
        results.append(Agreement(model.title, shapes(), failure=f"tenon: {error}"))
    return results
