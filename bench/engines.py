"""The engines that are compared, each at its best settings for one input size.

Float arithmetic is fp32, and a quantized model runs as each engine sees fit. Where Tenon is allowed
fp16, so is OpenVINO; ONNX Runtime has no such setting.

An engine's library is imported only when it is opened, which happens in its own process.
"""

import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from catalog import Array


@dataclass(frozen=True)
class TenonSettings:
    build: Path
    backend: str = "cpu"
    strict: bool = False
    options: dict[str, str] = field(default_factory=dict)
    precision: str = "auto"


@dataclass(frozen=True)
class Job:
    """A model for an engine to load."""

    model: Path
    threads: int
    # Sample inputs in the model's order. Peers are told their sizes in advance, since both
    # optimise a fixed size better.
    inputs: list[Array]
    tenon: TenonSettings
    # Leaves out what only later runs gain from, such as loading twice to fix the sizes.
    starts_quickly: bool = False


@dataclass(frozen=True)
class Engine:
    """A loaded model. `run` takes inputs in the model's order, and returns the outputs."""

    run: Callable[[list[Array]], Sequence[Array]]
    version: str
    # What the engine says of how it runs.
    detail: str = ""


def import_tenon() -> Any:
    import tenon_ctypes

    return tenon_ctypes


def open_tenon(job: Job) -> Engine:
    library = import_tenon().Library(job.tenon.build)
    model = library.load(
        job.model,
        backend=job.tenon.backend,
        strict=job.tenon.strict,
        threads=job.threads,
        precision=job.tenon.precision,
        options=job.tenon.options,
    )
    session = model.session()
    run = partial(session.run, copy=False)
    if job.starts_quickly:
        return Engine(run, library.version)
    trace = session.trace(job.inputs)
    steps = Counter(step["backend"] for step in trace["steps"])
    detail = "steps: " + ", ".join(f"{count} on {name}" for name, count in steps.most_common())
    if halves := sum(step["precision"] == "fp16" for step in trace["steps"]):
        detail += f"; {halves} in fp16"
    if kernels := trace["int8"]["kernels"]:
        detail += f"; {trace['int8']['share']:.0%} int8, most in {kernels[0]['name']}"
    return Engine(run, library.version, detail)


def import_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.set_default_logger_severity(3)
    return onnxruntime


def open_onnxruntime(job: Job) -> Engine:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = job.threads
    providers = ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(job.model, options, providers=providers)

    named_sizes = {
        (dimension, size)
        for declared, array in zip(session.get_inputs(), job.inputs, strict=True)
        for dimension, size in zip(declared.shape, array.shape, strict=False)
        if isinstance(dimension, str)
    }
    # Some files give one name to axes that differ.
    if named_sizes and len(dict(named_sizes)) == len(named_sizes) and not job.starts_quickly:
        for dimension, size in named_sizes:
            options.add_free_dimension_override_by_name(dimension, size)
        del session
        session = onnxruntime.InferenceSession(job.model, options, providers=providers)
    return wrap_onnxruntime(session, onnxruntime.__version__)


def open_onnxruntime_for_any_size(job: Job) -> Engine:
    """ONNX Runtime as an oracle: the file as it is, with default settings."""
    onnxruntime = import_onnxruntime()
    session = onnxruntime.InferenceSession(job.model, providers=["CPUExecutionProvider"])
    return wrap_onnxruntime(session, onnxruntime.__version__)


def wrap_onnxruntime(session: Any, version: str) -> Engine:
    names = [declared.name for declared in session.get_inputs()]
    outputs = [declared.name for declared in session.get_outputs()]
    return Engine(
        lambda inputs: session.run(outputs, dict(zip(names, inputs, strict=True))), version
    )


def import_openvino() -> Any:
    # Importing OpenVINO sends a usage event over the network, unless this package is missing.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def open_openvino(job: Job) -> Engine:
    openvino = import_openvino()
    core = openvino.Core()
    model = core.read_model(job.model)
    if model.is_dynamic():
        model.reshape({index: list(array.shape) for index, array in enumerate(job.inputs)})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        # The default is bf16 or fp16 on processors that have them.
        "INFERENCE_PRECISION_HINT": "f16" if job.tenon.precision == "fp16" else "f32",
        "INFERENCE_NUM_THREADS": job.threads,
    }
    compiled = core.compile_model(model, "CPU", settings)
    if compiled.get_property("INFERENCE_NUM_THREADS") < job.threads:
        compiled = core.compile_model(model, "CPU", {**settings, "ENABLE_HYPER_THREADING": True})
    request = compiled.create_infer_request()

    def run(inputs: list[Array]) -> Sequence[Array]:
        return tuple(request.infer(inputs, share_inputs=True, share_outputs=True).values())

    precision = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
    detail = f"{precision}, threads: {compiled.get_property('INFERENCE_NUM_THREADS')}"
    return Engine(run, openvino.__version__.split("-")[0], detail)


Opener = Callable[[Job], Engine]
