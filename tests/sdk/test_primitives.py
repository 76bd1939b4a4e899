"""A plugin that has only primitive operators gets transformer layers whole."""

import re

import numpy as np
import pytest

from onnx_graphs import FLOAT, assert_same, floats, i64, make_model, node, run_oracle
from recorded import assert_near, read_about, read_arrays
from vendor import ROOT

WIDTH, HEADS, HIDDEN = 16, 2, 24
DECLARATIONS = (ROOT / "sdk/include/tenon/operators.def").read_text().split("\nTENON_OPERATOR(")[1:]
COMPOSITES = {re.split(r",\s*", text)[2] for text in DECLARATIONS if "Composite." in text}
SCALARS = {"one": 1, "two": 2, "half": 0.5, "root2": 2**0.5, "epsilon": 1e-5, "far": -1e4}


def linear(x, y):
    return [node("MatMul", f"{x} {y}_w", f"{y}_product"), node("Add", f"{y}_product {y}_b", y)]


def norm(x, y, *, centers):
    nodes = [node("ReduceMean", x, f"{y}_mean", axes=[-1]), node("Sub", f"{x} {y}_mean", f"{y}_0")]
    x = f"{y}_0" if centers else x
    return [
        *(nodes if centers else []),
        node("Pow", f"{x} two", f"{y}_square"),
        node("ReduceMean", f"{y}_square", f"{y}_variance", axes=[-1]),
        node("Add", f"{y}_variance epsilon", f"{y}_padded"),
        node("Sqrt", f"{y}_padded", f"{y}_deviation"),
        node("Div", f"{x} {y}_deviation", f"{y}_unit"),
        node("Mul", f"{y}_unit gain", f"{y}_scaled"),
        node("Add", f"{y}_scaled shift", y) if centers else node("Identity", f"{y}_scaled", y),
    ]


def attention(x, masking):
    """`masking` makes "masked" from "scaled". The heads' shape is computed, as exporters do."""
    nodes = [
        node("Shape", x, "leading", end=2),
        node("Concat", "leading heads", "split", axis=0),
        node("Concat", "leading width", "merged", axis=0),
    ]
    for name, order in ("q", [0, 2, 1, 3]), ("k", [0, 2, 3, 1]), ("v", [0, 2, 1, 3]):
        nodes += linear(x, name)
        nodes.append(node("Reshape", f"{name} split", f"{name}_split"))
        nodes.append(node("Transpose", f"{name}_split", f"{name}_heads", perm=order))
    return [
        *nodes,
        node("MatMul", "q_heads k_heads", "scores"),
        node("Div", "scores root_depth", "scaled"),
        node("Unsqueeze", "mask inner_axes", "mask4"),
        *masking,
        node("Softmax", "masked", "weights", axis=-1),
        node("MatMul", "weights v_heads", "mixed"),
        node("Transpose", "mixed", "joined", perm=[0, 2, 1, 3]),
        node("Reshape", "joined merged", "context"),
        *linear("context", "attended"),
    ]


def encoder():
    """As BERT's: an added mask, LayerNorm after each block, and GELU."""
    masking = [
        node("Cast", "mask4", "kept", to=FLOAT),
        node("Sub", "one kept", "dropped"),
        node("Mul", "dropped far", "penalty"),
        node("Add", "scaled penalty", "masked"),
    ]
    return [
        *attention("x", masking),
        node("Add", "attended x", "first"),
        *norm("first", "normed", centers=True),
        *linear("normed", "up"),
        node("Div", "up root2", "argument"),
        node("Erf", "argument", "curve"),
        node("Add", "curve one", "gate"),
        node("Mul", "up gate", "gated"),
        node("Mul", "gated half", "activated"),
        *linear("activated", "down"),
        node("Add", "down normed", "second"),
        *norm("second", "y", centers=True),
    ]


def decoder():
    """As Llama's: a causal mask that selects, RmsNorm before each block, and a gate with SiLU."""
    masking = [
        node("Shape", "x", "length", start=1, end=2),
        node("Concat", "length length", "square", axis=0),
        node("Expand", "one square", "ones"),
        node("Trilu", "ones", "lower", upper=0),
        node("Cast", "mask4", "kept", to=FLOAT),
        node("Mul", "lower kept", "visible"),
        node("Equal", "visible one", "is_visible"),
        node("Where", "is_visible scaled far", "masked"),
    ]
    return [
        *norm("x", "before", centers=False),
        *attention("before", masking),
        node("Add", "attended x", "first"),
        *norm("first", "normed", centers=False),
        *linear("normed", "up"),
        *linear("normed", "gate"),
        node("Sigmoid", "gate", "curve"),
        node("Mul", "gate curve", "opened"),
        node("Mul", "opened up", "activated"),
        *linear("activated", "down"),
        node("Add", "down first", "y"),
    ]


def constants_for(nodes):
    scalars = {**SCALARS, "root_depth": (WIDTH / HEADS) ** 0.5}
    constants = {name: np.float32(value) for name, value in scalars.items()}
    constants |= {"heads": i64(HEADS, WIDTH // HEADS), "width": i64(WIDTH), "inner_axes": i64(1, 2)}
    constants |= {"gain": 1 + floats(WIDTH) / 4, "shift": floats(WIDTH, seed=1)}
    shapes = dict.fromkeys(["q", "k", "v", "attended"], (WIDTH, WIDTH))
    shapes |= {"up": (WIDTH, HIDDEN), "gate": (WIDTH, HIDDEN), "down": (HIDDEN, WIDTH)}
    for seed, (name, shape) in enumerate(shapes.items()):
        constants[f"{name}_w"] = floats(*shape, seed=seed) / 4
        constants[f"{name}_b"] = floats(shape[1], seed=seed + 2)
    used = {name for step in nodes for name in step.input}
    return {name: array for name, array in constants.items() if name in used}


def composites_in(trace):
    return {op for step in trace["steps"] for op in step["ops"]} & COMPOSITES


@pytest.fixture
def run_strictly(library, test_plugins):
    """Returns the outputs, the trace, and the trace of a backend that has the composites."""

    def run(model, inputs):
        settings = {"backend": "primitives", "strict": "true", "plugin_dir": str(test_plugins)}
        session = library.load(model, **settings).session()
        trace = session.trace(inputs)
        assert {step["backend"] for step in trace["steps"]} == {"primitives"}
        assert not composites_in(trace)
        whole = library.load(model, backend="reference").session().trace(inputs)
        return session.run(inputs), trace, whole

    return run


@pytest.mark.parametrize("free", [False, True], ids=["fixed_sizes", "free_sizes"])
@pytest.mark.parametrize(
    ("layer", "composites"),
    [(encoder, {"Attention", "LayerNorm", "Gelu"}), (decoder, {"Attention", "RmsNorm", "Silu"})],
)
def test_a_layer_is_one_partition(run_strictly, layer, composites, free):
    feeds = {"x": floats(2, 5, WIDTH), "mask": np.array([[1, 1, 1, 0, 0], [1] * 5], np.int64)}
    model = make_model(layer(), feeds, "y", constants_for(layer()), free=free)
    for port in model.graph.input[:1]:
        port.type.tensor_type.shape.dim[2].dim_value = WIDTH
    outputs, trace, whole = run_strictly(model.SerializeToString(), feeds)
    assert composites_in(whole) == composites
    assert trace["partitions"] == len(trace["steps"]) == 1
    assert_same(outputs, run_oracle(model, feeds))


# Before its layers, bert_toy slices by a size that it computes in floats, which ends a stage.
@pytest.mark.parametrize(
    ("name", "stages"), [("bert_toy", 2), ("gpt2_past_tiny", 1), ("vittrack", 1)]
)
def test_all_layers_of_a_real_transformer_are_one_partition(run_strictly, shared, name, stages):
    about = read_about(f"corpus/{name}")
    case = shared / "corpus" / name / "case_0"
    outputs, trace, whole = run_strictly(case.parent / about["model"], read_arrays(case, "input"))
    assert composites_in(whole) >= {"Attention", "LayerNorm", "Gelu"}
    assert trace["partitions"] == whole["partitions"] == stages
    assert sum("MatMul" in step["ops"] for step in trace["steps"]) == 1
    assert_near(outputs, read_arrays(case, "output"), about["tolerance"])
