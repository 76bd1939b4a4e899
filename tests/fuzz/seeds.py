"""Usage: seeds.py BUILD FOLDER

Fills a folder for each fuzzer from the tests' own files.
"""

import io
import struct
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

from tenon_ctypes import Library, TenonError

TESTS = Path(__file__).resolve().parent.parent
NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
# Longer inputs slow a fuzzer more than they teach it.
MOST_BYTES = 65536


def with_constant_operands(folder: Path) -> bytes:
    """As exporters write it, with small inputs after the first as constants."""
    model = onnx.load(folder / "model.onnx")
    for index, value in list(enumerate(model.graph.input))[1:]:
        file = folder / f"test_data_set_0/input_{index}.pb"
        if value.type.HasField("tensor_type") and file.stat().st_size < 1024:
            model.graph.initializer.append(onnx.load_tensor(file))
            model.graph.initializer[-1].name = value.name
    return bytes(model.SerializeToString())


def onnx_seeds() -> Iterator[bytes]:
    for file in sorted(NODE_TESTS.glob("*/model.onnx")):
        yield with_constant_operands(file.parent)
    for file in sorted(TESTS.parent.parent.glob("shared/c*/*/*.onnx")):
        yield file.read_bytes()


def paddle_seeds() -> Iterator[bytes]:
    for path in sorted(TESTS.glob("paddle/*.tar.xz")):
        with tarfile.open(path) as archive:
            files = {x.name: file.read() for x in archive if (file := archive.extractfile(x))}
        for name, program in files.items():
            if name.endswith((".pdmodel", ".json")):
                params = files.get(name.rpartition(".")[0] + ".pdiparams", b"")
                yield program + b"\nPARAMS\n" + params


def tenon_seeds(library: Library, scratch: Path) -> Iterator[bytes]:
    yield (TESTS / "tenon_file/format1.tenon").read_bytes()
    for model in onnx_seeds():
        try:
            library.load(model, backend="reference").save(scratch, [])
        except TenonError:
            continue
        yield scratch.read_bytes()
        scratch.unlink()


def npy_seeds() -> Iterator[bytes]:
    for dtype in "?", "u1", "<i2", ">i4", "<u8", "<f2", ">f4", "<f8":
        for shape in (), (0,), (3,), (2, 1, 3):
            for version, order in ((1, 0), "C"), ((2, 0), "F"), ((3, 0), "C"):
                file = io.BytesIO()
                np.lib.format.write_array(file, np.ones(shape, dtype, order), version)
                yield file.getvalue()


def cache_seeds() -> Iterator[bytes]:
    yield b"TNNCACH1" + struct.pack("<QQQ", 0, 4, 3) + b"data" + b"key"
    yield b"0 1 0 1 3 0 5000 6000 2 1 4000 4500 "
    yield (TESTS / "gpu/tuning_format1.txt").read_bytes()


def main() -> None:
    build, folder = map(Path, sys.argv[1:])
    for name, seeds in {
        "onnx": onnx_seeds(),
        "paddle": paddle_seeds(),
        "tenon": tenon_seeds(Library(build.resolve()), folder / "scratch.tenon"),
        "npy": npy_seeds(),
        "cache": cache_seeds(),
    }.items():
        (folder / name).mkdir(parents=True)
        for index, seed in enumerate(seeds):
            if len(seed) <= MOST_BYTES:
                (folder / name / f"seed_{index}").write_bytes(seed)


if __name__ == "__main__":
    main()
