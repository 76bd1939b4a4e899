"""Runs benchmark_bin, and reads its report as a script would."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


@dataclass(frozen=True)
class Report:
    stdout: str
    stderr: str

    def __getitem__(self, key):
        """What follows "KEY: " or "KEY = " on the only line that begins so."""
        (text,) = re.findall(rf"^{re.escape(key)}(?:: | +\= )(.*?) *$", self.stdout, re.MULTILINE)
        return text

    @property
    def sections(self):
        return re.findall(r"^======= (.*) Info =======$", self.stdout, re.MULTILINE)

    @property
    def warnings(self):
        """Less the one of a machine that does not rank its cores."""
        return [line for line in self.stderr.splitlines() if "falls back to no-bind" not in line]


@dataclass(frozen=True)
class Program:
    path: Path
    folder: Path
    defaults: dict

    def __call__(self, *words, status=0, env=None, **flags):
        """A flag whose value is None is left out."""
        values = {**self.defaults, **flags}
        named = [f"--{name}={value}" for name, value in values.items() if value is not None]
        result = subprocess.run(
            [self.path, *named, *words],
            cwd=self.folder,
            env=env,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return Report(result.stdout, result.stderr)


def save_model(path, nodes, inputs, outputs, **constants):
    """Nodes are (operator, inputs, output), and `inputs` gives each name's type and shape."""
    graph = helper.make_graph(
        [helper.make_node(op, reads, [result], name=result) for op, reads, result in nodes],
        "test",
        [
            helper.make_tensor_value_info(
                x, helper.np_dtype_to_tensor_dtype(np.dtype(type_)), shape
            )
            for x, (type_, shape) in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()],
    )
    path.parent.mkdir(exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path
