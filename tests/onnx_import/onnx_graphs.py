"""Builds small ONNX models, and compares Tenon's results for them with an oracle's."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

BACKENDS = ["cpu", "reference"]
FLOAT = TensorProto.FLOAT
INT64 = TensorProto.INT64
BOOL = TensorProto.BOOL


def floats(*shape, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).standard_normal(shape), np.float32)


def integers(dtype, *shape, seed=0):
    """Over the type's whole range."""
    limits = np.iinfo(dtype)
    generator = np.random.default_rng([seed, *shape])
    return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def i64(*values):
    return np.array(values, np.int64)


def f32(*values):
    return np.array(values, np.float32)


def node(op, inputs, outputs="y", **attributes):
    """`op` may have a domain in front. Names are separated by spaces, and "-" is an absent one."""
    domain, _, op_type = op.rpartition(".")
    names = [[name.strip("-") for name in text.split()] for text in (inputs, outputs)]
    return helper.make_node(op_type, *names, domain=domain, **attributes)


def declare(name, array, free=False):
    shape = [f"{name}_{axis}" for axis in range(array.ndim)] if free else array.shape
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)


def make_graph(nodes, inputs=(), outputs="y", constants=None):
    """An input is a ValueInfoProto or, with no type, a name."""
    return helper.make_graph(
        nodes,
        "graph",
        [helper.make_empty_tensor_value_info(x) if isinstance(x, str) else x for x in inputs],
        [helper.make_empty_tensor_value_info(name) for name in outputs.split()],
        [numpy_helper.from_array(np.asarray(x), name) for name, x in (constants or {}).items()],
    )


def make_model(nodes, feeds, outputs="y", constants=None, *, opset=17, free=False, functions=()):
    """The inputs are like the arrays in `feeds`; with `free`, no extent is fixed."""
    inputs = [declare(name, array, free) for name, array in feeds.items()]
    domains = {"com.microsoft", *(function.domain for function in functions)}
    return helper.make_model(
        make_graph(nodes, inputs, outputs, constants),
        ir_version=10,
        opset_imports=[helper.make_opsetid("", opset)]
        + [helper.make_opsetid(domain, 1) for domain in sorted(domains)],
        functions=functions,
    )


def run_oracle(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def run(library, model, feeds, backend="cpu"):
    return library.load(model.SerializeToString(), backend=backend).session().run(feeds)


def save(model, path, cases):
    """Compiles a loaded model for the sizes of each list of inputs."""
    pairs = [pair for inputs in cases for pair in zip(model.inputs, inputs, strict=True)]
    return model.save(path, [(port.name, array.shape) for port, array in pairs])


def assert_same(results, expected, rtol=1e-4, atol=1e-5):
    """Integers must be equal, unless `atol` is at least 1."""
    for result, wanted in zip(results, expected, strict=True):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
        if wanted.dtype.kind in "iub" and atol < 1:
            np.testing.assert_array_equal(result, wanted)
        else:
            np.testing.assert_allclose(
                result.astype(np.float64), wanted.astype(np.float64), rtol=rtol, atol=atol
            )


def check(library, nodes, feeds, outputs="y", constants=None, *, expected=None, **settings):
    """Compares with `expected`, or else ONNX Runtime, on each backend, with fixed and free sizes.

    `settings` are rtol and atol, and those of make_model.
    """
    tolerances = {key: settings.pop(key) for key in ("rtol", "atol") if key in settings}
    for free in (False, True):
        model = make_model(nodes, feeds, outputs, constants, free=free, **settings)
        expected = run_oracle(model, feeds) if expected is None else expected
        for backend in BACKENDS:
            assert_same(run(library, model, feeds, backend), expected, **tolerances)


def check_operator(library, op, operands, outputs="y", *, opset=17, atol=1e-5, **attributes):
    """One node, whose first operand is an input and whose others are constants or None."""
    constants = {f"c{i}": x for i, x in enumerate(operands) if i > 0 and x is not None}
    names = ["x"] + [f"c{i}" if f"c{i}" in constants else "-" for i in range(1, len(operands))]
    nodes = [node(op, " ".join(names), outputs, **attributes)]
    wanted = outputs.replace("-", "")
    check(library, nodes, {"x": operands[0]}, wanted, constants, opset=opset, atol=atol)
