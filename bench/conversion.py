"""Converts an ONNX file for the peers that cannot read one, with their makers' own tools.

A conversion is for one set of input sizes, and is kept in the cache. Run as a program, this is
MNN's converter without its wrapper, which would report the conversion over the network.
"""

import hashlib
import importlib.util
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from catalog import Array, cache_folder

LONGEST_SECONDS = 600


class ConversionError(Exception):
    """A model that a peer's converter refuses."""


@dataclass(frozen=True)
class Ports:
    """What the ONNX file calls its inputs and outputs, and the latter's shapes for these inputs."""

    inputs: list[str]
    outputs: list[str]
    output_shapes: list[list[int]]


def describe_ports(model: Path, inputs: list[Array]) -> Ports:
    from engines import import_onnxruntime

    session = import_onnxruntime().InferenceSession(model, providers=["CPUExecutionProvider"])
    names = [port.name for port in session.get_inputs()]
    results = session.run(None, dict(zip(names, inputs, strict=True)))
    return Ports(names, [x.name for x in session.get_outputs()], [list(x.shape) for x in results])


def run_tool(command: list[str], folder: Path, product: str) -> None:
    """Neither converter's status says whether it has failed."""
    try:
        result = subprocess.run(
            command, cwd=folder, capture_output=True, timeout=LONGEST_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise ConversionError(f"its converter takes over {LONGEST_SECONDS} s") from None
    if not (folder / product).exists():
        lines = (result.stdout + result.stderr).decode(errors="replace").strip().splitlines()
        reasons = [line for line in lines if "Not Support" in line] or lines or ["no message"]
        raise ConversionError(f"its converter fails: {reasons[-1][:120]}")


def to_mnn(model: Path, _inputs: list[Array], folder: Path) -> None:
    for name, options in {"plain": [], "fused": ["--transformerFuse=1"]}.items():
        arguments = ["-f", "ONNX", "--modelFile", str(model), "--MNNModel", f"{name}.mnn"]
        command = [sys.executable, __file__, *arguments, "--optimizePrefer=2", *options]
        run_tool(command, folder, "plain.mnn")


def to_ncnn(model: Path, inputs: list[Array], folder: Path) -> None:
    # The package's own module needs PyTorch, and its program does not.
    package = importlib.util.find_spec("pnnx")
    if package is None or package.origin is None:
        raise ImportError("No module named 'pnnx'")
    for file in model.parent.glob(f"{model.name}.data"):
        (folder / file.name).symlink_to(file)
    (folder / "model.onnx").symlink_to(model)
    names = [f"input_{index}.npy" for index in range(len(inputs))]
    for name, array in zip(names, inputs, strict=True):
        np.save(folder / name, array)
    program = Path(package.origin).with_name("pnnx")
    command = [str(program), "model.onnx", f"input={','.join(names)}", "fp16=0"]
    run_tool(command, folder, "model.ncnn.bin")
    for file in folder.iterdir():
        if ".ncnn." not in file.name:
            file.unlink()


def convert(
    converter: Callable[[Path, list[Array], Path], None], model: Path, inputs: list[Array]
) -> tuple[Path, Ports]:
    """Returns the folder of the converted files. A refusal is remembered too."""
    identity = (model.resolve(), model.stat().st_mtime_ns, [(x.shape, x.dtype) for x in inputs])
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    folder = cache_folder() / "converted" / f"{converter.__name__}-{digest}"
    record = folder / "record.json"
    if not record.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            converter(model.resolve(), inputs, folder)
            record.write_text(json.dumps(asdict(describe_ports(model, inputs))))
        except ConversionError as error:
            record.write_text(json.dumps({"failure": str(error)}))
    fields = json.loads(record.read_text())
    if "failure" in fields:
        raise ConversionError(fields["failure"])
    return folder, Ports(**fields)


if __name__ == "__main__":
    importlib.import_module("_tools").mnnconvert(sys.argv)
