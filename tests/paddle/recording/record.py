"""Records small models, and what Paddle computes for them, in tests/paddle/paddleN.tar.xz.

    scripts/with-python paddle2 tests/paddle/recording/record.py [CASE...]
    scripts/with-python paddle tests/paddle/recording/record.py [CASE...]

Paddle 2 writes .pdmodel files and Paddle 3 .json ones. Given names, only those cases are renewed.
A case is a folder with a model, and `case_N.npz` for each set of inputs with its outputs.
"""

import argparse
import io
import sys
import tarfile
import tempfile
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "bench"))

import numpy as np

import detectors  # noqa: F401
import networks  # noqa: F401
import old_operators  # noqa: F401
import operators  # noqa: F401
import paddle
from cases import CASES, seed
from paddle_models import predict


def strip_tracebacks(path):
    """They are most of the file, and name the recording machine's folders."""
    from paddle.base.proto import framework_pb2

    program = framework_pb2.ProgramDesc.FromString(path.read_bytes())
    for operation in (operation for block in program.blocks for operation in block.ops):
        for attribute in operation.attrs:
            if attribute.name == "op_callstack":
                del attribute.strings[:]
    path.write_bytes(program.SerializeToString())


def record(name):
    """The case's files, by their names in the archive."""
    seed(name)
    with tempfile.TemporaryDirectory() as temporary, paddle.utils.unique_name.guard():
        folder = Path(temporary)
        input_sets = CASES[name](folder)
        for path in folder.glob("*.pdmodel"):
            strip_tracebacks(path)
        for index, inputs in enumerate(input_sets):
            arrays = {f"input_{i}": x for i, x in enumerate(inputs)}
            arrays |= {f"output_{i}": y for i, y in enumerate(predict(folder, inputs))}
            np.savez(folder / f"case_{index}.npz", **arrays)
        files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".info"]
        return {f"{name}/{path.relative_to(folder)}": path.read_bytes() for path in files}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    default = Path(__file__).parent.parent / f"paddle{paddle.version.major}.tar.xz"
    parser.add_argument("--output", type=Path, default=default)
    arguments = parser.parse_args()
    files = {}
    if arguments.names and arguments.output.exists():
        with tarfile.open(arguments.output) as old:
            kept = [x for x in old if x.name.split("/")[0] in CASES.keys() - arguments.names]
            files = {member.name: old.extractfile(member).read() for member in kept}
    failed = []
    for name in (name for name in CASES if name in (arguments.names or CASES)):
        try:
            files |= record(name)
        except Exception:
            print(f"{name} failed: {traceback.format_exc()}", file=sys.stderr)
            failed.append(name)
    with tarfile.open(arguments.output, "w:xz") as archive:
        for name, content in sorted(files.items()):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return f"not recorded: {' '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
