"""MNN and ncnn, each on its own conversion of the model, in fp32."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from catalog import Array
from conversion import Ports, convert, to_mnn, to_ncnn
from engines import Engine, Job

TRIAL_SECONDS = 0.1


def in_32_bits(array: Array) -> Array:
    """Neither engine has int64."""
    return array.astype(np.int32) if array.dtype == np.int64 else array


def fastest(engines: list[Engine], inputs: list[Array]) -> Engine:
    """Among those that agree with the first."""
    expected = [np.array(output) for output in engines[0].run(inputs)]

    def agrees(engine: Engine) -> bool:
        outputs = engine.run(inputs)
        errors = map(lambda a, b: np.linalg.norm(a - b) / np.linalg.norm(b), outputs, expected)
        return len(outputs) == len(expected) and all(error <= 1e-4 for error in errors)

    best = dict.fromkeys(filter(agrees, engines), np.inf) or {engines[0]: np.inf}
    for engine in [*best] * 3:
        deadline = time.perf_counter() + TRIAL_SECONDS
        while (start := time.perf_counter()) < deadline:
            engine.run(inputs)
            best[engine] = min(best[engine], time.perf_counter() - start)
    return min(best, key=best.__getitem__)


def open_mnn_module(file: Path, ports: Ports, threads: int, *, is_mutable: bool) -> Engine:
    import MNN

    settings = {"backend": 0, "precision": "high", "power": "high", "numThread": threads}
    manager = MNN.nn.create_runtime_manager((settings,))
    module = MNN.nn.load_module_from_file(
        str(file), ports.inputs, ports.outputs, runtime_manager=manager, shape_mutable=is_mutable
    )
    expr = MNN.expr
    layouts = [port.data_format for port in module.get_info()["inputs"]]

    def variable(array: Array, layout: Any) -> Any:
        kind = expr.float if array.dtype == np.float32 else expr.int
        made = expr.const(in_32_bits(array), list(array.shape), expr.NCHW, kind)
        return expr.convert(made, layout) if layout == expr.NC4HW4 else made

    results: list[Any] = []

    def run(inputs: list[Array]) -> Sequence[Array]:
        outputs = module.forward([variable(*pair) for pair in zip(inputs, layouts, strict=True)])
        # The arrays point into these.
        results[:] = [
            expr.convert(x, expr.NCHW) if x.data_format == expr.NC4HW4 else x for x in outputs
        ]
        return [output.read() for output in results]

    return Engine(run, MNN.version(), f"{file.stem} module{'' if is_mutable else ', fixed sizes'}")


def open_mnn(job: Job) -> Engine:
    folder, ports = convert(to_mnn, job.model, job.inputs)
    plain, fused = folder / "plain.mnn", folder / "fused.mnn"
    engines = [open_mnn_module(plain, ports, job.threads, is_mutable=True)]
    if job.starts_quickly:
        return engines[0]
    engines.append(open_mnn_module(plain, ports, job.threads, is_mutable=False))
    if fused.exists() and fused.stat().st_size != plain.stat().st_size:
        engines.append(open_mnn_module(fused, ports, job.threads, is_mutable=True))
    # An engine's threads come from a pool that only two of them can hold at once.
    choice = fastest(engines, job.inputs).detail
    engines.clear()
    file = fused if choice.startswith("fused") else plain
    return open_mnn_module(file, ports, job.threads, is_mutable="fixed" not in choice)


def open_ncnn(job: Job) -> Engine:
    import ncnn

    folder, ports = convert(to_ncnn, job.model, job.inputs)
    net = ncnn.Net()
    net.opt.num_threads = job.threads
    net.opt.use_vulkan_compute = False
    for name in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{name}", False)
    if net.load_param(str(folder / "model.ncnn.param")) != 0:
        raise RuntimeError("it lacks layers of the converted model")
    net.load_model(str(folder / "model.ncnn.bin"))

    def run(inputs: list[Array]) -> Sequence[Array]:
        # It has no batch axis.
        arrays = [in_32_bits(x[0] if x.ndim > 1 and len(x) == 1 else x) for x in inputs]
        outputs = []
        with net.create_extractor() as extractor:
            for index, array in enumerate(arrays):
                extractor.input(f"in{index}", ncnn.Mat(array))
            for index, shape in enumerate(ports.output_shapes):
                outputs.append(np.array(extractor.extract(f"out{index}")[1]).reshape(shape))
        return outputs

    return Engine(run, ncnn.__version__)
