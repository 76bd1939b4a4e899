"""Counts the AArch64 instructions that one inference executes, in Tenon and in ONNX Runtime.

Each engine runs with one thread under qemu-aarch64, and the count is the difference between the
totals after three runs and after two. These are counts, not times. Outputs are compared with those
of the float model in this machine's own ONNX Runtime. The status is 1 if any are wrong.
"""

import argparse
import hashlib
import inspect
import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import catalog
import counted_run
import quantized
from agreement import FP16_TOLERANCE, TOLERANCE, worst_relative_l2
from block_counts import by_function, by_mnemonic, read_blocks
from catalog import ROOT, Array, CatalogError, ModelFile
from compare import plugin_option, sample_inputs
from engines import Job, TenonSettings, import_onnxruntime, open_onnxruntime, wrap_onnxruntime
from inner_loops import MULTIPLY

MODELS = ["resnet50", "resnet50-int8", "mobilenetv2", "mobilenetv2-int8"]
TARGET_CPU = "cortex-a76"
MOST_INSTRUCTIONS = {"resnet50-int8": 400_000_000}

# Quantization has an error of its own. An engine's may be this many times the graph's own.
INT8_ERROR_RATIO = 1.25

ARM_PYTHON = [f"{ROOT}/scripts/with-python", "--arm64", "bench"]


@dataclass(frozen=True)
class Count:
    """One engine's inference."""

    engine: str
    version: str
    detail: str
    outputs: list[Array]
    functions: Counter[str]
    mnemonics: Counter[str]

    @property
    def total(self) -> int:
        return self.mnemonics.total()


@dataclass(frozen=True)
class Row:
    label: str
    count: Count
    relative_l2: float


def count_instructions(engine: str, job: Job, cpu: str) -> Count:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "request").write_bytes(pickle.dumps((engine, job)))
        settings = {
            "QEMU_CPU": cpu,
            "QEMU_PLUGIN": f"{ROOT}/build/bench/libblock_counter.so,output={folder}/blocks",
            # NumPy's threads would spin, and be counted.
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONHASHSEED": "0",
        }
        command = [*ARM_PYTHON, f"{ROOT}/bench/counted_run.py", scratch]
        if subprocess.run(command, env=os.environ | settings, stdout=2, check=False).returncode:
            raise CatalogError(f"{engine} failed on {job.model} (see above)")
        version, detail, outputs = pickle.loads((folder / "reply").read_bytes())
        blocks = read_blocks(folder / "blocks")
    return Count(engine, version, detail, outputs, by_function(blocks), by_mnemonic(blocks))


@cache
def peer_wheel() -> str:
    """Names the Arm build of ONNX Runtime, after installing it if it is missing."""
    script = "import os, site; print(*os.listdir(site.getsitepackages()[0]))"
    names = subprocess.check_output([*ARM_PYTHON, "-c", script], text=True).split()
    return next(name for name in names if name.startswith("onnxruntime-"))


def count_peer(job: Job, cpu: str) -> Count:
    """Remembers the count for as long as the model, its inputs and the engine stay the same."""
    parts = [job.model.read_bytes(), f"{peer_wheel()} {cpu}".encode()]
    parts += [str(array.shape).encode() + array.tobytes() for array in job.inputs]
    parts += [inspect.getsource(code).encode() for code in (open_onnxruntime, counted_run)]
    path = catalog.cache_folder() / "instructions" / hashlib.sha256(b"".join(parts)).hexdigest()
    if not path.exists():
        fields = vars(count_instructions("onnxruntime", job, cpu))
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pickle.dumps(fields))
        partial.replace(path)
    return Count(**pickle.loads(path.read_bytes()))


def peer_counts(job: Job, cpu: str) -> dict[str, Count]:
    """ONNX Runtime has other kernels for signed activations, so it is also given those."""
    counts = {"onnxruntime": count_peer(job, cpu)}
    with tempfile.TemporaryDirectory() as scratch:
        signed = Path(scratch) / "model.onnx"
        if quantized.make_activations_signed(job.model, signed):
            counts["onnxruntime, signed"] = count_peer(replace(job, model=signed), cpu)
    return counts


def outputs_on_host(path: Path, inputs: list[Array]) -> list[Array]:
    """Without fusions, a QDQ graph is computed in floats. x86's integer kernels can saturate."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return list(wrap_onnxruntime(session, onnxruntime.__version__).run(inputs))


def measure(model: ModelFile, arguments: argparse.Namespace) -> list[Row]:
    tenon = TenonSettings(arguments.build, options=dict(arguments.options or []))
    job = Job(model.path, 1, sample_inputs(model), tenon)
    counts = peer_counts(job, arguments.cpu) if "onnxruntime" in arguments.engines else {}
    for precision in arguments.precisions if "tenon" in arguments.engines else []:
        if precision == "fp32" or not model.float_twin:
            settings = replace(tenon, precision=precision)
            label = "tenon" if precision == "fp32" else f"tenon, {precision}"
            counts[label] = count_instructions("tenon", replace(job, tenon=settings), arguments.cpu)
    expected = outputs_on_host(model.float_twin or model.path, job.inputs)
    return [
        Row(label, count, worst_relative_l2(count.outputs, expected))
        for label, count in counts.items()
    ]


def wrong_outputs(model: ModelFile, rows: list[Row]) -> list[str]:
    """A peer that is wrong under emulation spoils the comparison too."""
    tolerance = TOLERANCE
    if model.float_twin:
        exact = outputs_on_host(model.path, sample_inputs(model))
        expected = outputs_on_host(model.float_twin, sample_inputs(model))
        tolerance = INT8_ERROR_RATIO * worst_relative_l2(exact, expected)
    return [
        f"{row.label} is wrong by {row.relative_l2:.1e}, over {limit:.1e}"
        for row in rows
        if row.relative_l2 > (limit := FP16_TOLERANCE if "fp16" in row.label else tolerance)
    ]


def missed_targets(name: str, totals: dict[str, int]) -> list[str]:
    limits = {label: total for label, total in totals.items() if label.startswith("onnxruntime")}
    if name in MOST_INSTRUCTIONS:
        limits["the target"] = MOST_INSTRUCTIONS[name]
    return [
        f"tenon takes {totals['tenon']:,} instructions, and {label} {limit:,}"
        for label, limit in limits.items()
        if totals["tenon"] > limit
    ]


def format_row(row: Row, breakdown: int) -> str:
    def millions(counts: list[tuple[str, int]]) -> str:
        return ", ".join(f"{count / 1e6:.1f} {name}" for name, count in counts)

    count = row.count
    ranked = count.mnemonics.most_common()
    multiplies = [
        (name, n) for name, n in ranked if MULTIPLY.fullmatch(name) and n > count.total / 200
    ]
    name = f"{row.label} {count.version}"
    lines = [
        f"  {name:<27} {count.total / 1e6:>9.2f}  rel. L2 {row.relative_l2:.1e}  "
        + "; ".join(filter(None, [millions(multiplies), count.detail]))
    ]
    if breakdown:
        functions = count.functions.most_common(breakdown)
        lines += [f"    {n / 1e6:>9.2f}  {function[:160]}" for function, n in functions]
        lines.append(f"    by mnemonic: {millions(ranked[:breakdown])}")
    return "\n".join(lines)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/instructions", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help=f"as for bench/run; default: {' '.join(MODELS)}")
    add("--check", action="store_true", help="fail if fp32 or int8 misses a target")
    add("--cpu", default=TARGET_CPU, help="one of QEMU's models; default: %(default)s")
    add("--engine", dest="engines", action="append", choices=["tenon", "onnxruntime"])
    add("--precision", dest="precisions", action="append", choices=["fp32", "fp16"])
    add("--breakdown", type=int, default=0, metavar="N", help="the top N functions and mnemonics")
    add("--json", action="store_true", help="print one JSON object, with the whole breakdown")
    add("--build", type=Path, default=ROOT / "build-arm64", metavar="DIR", help="use it as it is")
    add("-O", dest="options", type=plugin_option, action="append", metavar="PLUGIN.KEY=VALUE")
    arguments = parser.parse_args()
    if arguments.check and (arguments.engines or arguments.precisions == ["fp16"]):
        parser.error("--check needs both engines, and fp32")
    if arguments.check and arguments.cpu != TARGET_CPU:
        parser.error(f"the targets are for {TARGET_CPU}")
    arguments.engines = arguments.engines or ["tenon", "onnxruntime"]
    arguments.precisions = arguments.precisions or ["fp32", "fp16"]
    return arguments


def main() -> int:
    arguments = parse_arguments()
    text = sys.stderr if arguments.json else sys.stdout
    print(f"Millions of instructions (not time) on an emulated {arguments.cpu}", file=text)
    results, failures = [], []
    try:
        for model in [catalog.resolve(name) for name in arguments.models or MODELS]:
            rows = measure(model, arguments)
            lines = [format_row(row, arguments.breakdown) for row in rows]
            print("", model.title, *lines, sep="\n", file=text, flush=True)
            found = wrong_outputs(model, rows)
            if arguments.check:
                found += missed_targets(model.name, {row.label: row.count.total for row in rows})
            failures += [f"{model.name}: {failure}" for failure in found]
            results += [
                {"model": model.title, "engine": row.label, "instructions": row.count.total}
                | {"relative_l2": row.relative_l2, "version": row.count.version}
                | {"functions": row.count.functions, "mnemonics": row.count.mnemonics}
                for row in rows
            ]
    except CatalogError as error:
        failures.append(str(error))
    for failure in failures:
        print(f"error: {failure}", file=sys.stderr)
    if arguments.json:
        print(json.dumps({"cpu": arguments.cpu, "results": results, "failures": failures}))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
