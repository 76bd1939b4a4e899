"""Operators and small networks in both formats, against what Paddle computed for them."""

import pytest

from onnx_graphs import BACKENDS, assert_same, save
from paddle_cases import ENCODINGS, assert_agrees, case_names, convolution_steps, runs_of
from qdq_graphs import INTEGER_PRECISIONS, require_cpu
from recorded import assert_near

FLOAT_CASES = [name for name in case_names() if "/int8_" not in name]
FORMATS = ["paddle2", "paddle3"]


def operators_run(library, folder):
    """Those of each step, for the last set of inputs."""
    trace = library.load(folder).session().trace(runs_of(folder)[-1][0])
    return [step["ops"] for step in trace["steps"]]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", FLOAT_CASES)
def test_agrees_with_paddle(library, recorded, name, backend):
    assert_agrees(library.load(recorded / name, backend=backend), recorded / name)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_quantized_model_agrees_with_paddle(library, recorded, encoding, backend):
    folder = recorded / f"paddle2/int8_{encoding}"
    ((inputs, expected),) = runs_of(folder)
    # A sum that rounds the other way moves one activation by a level, which is 1 in 127.
    assert_near(library.load(folder, backend=backend).session().run(inputs), expected, 2e-3)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_quantized_model_convolves_in_int8_with_its_batch_norms_folded(
    library, recorded, encoding
):
    require_cpu(library)
    folder = recorded / f"paddle2/int8_{encoding}"
    trace = library.load(folder).session().trace(runs_of(folder)[0][0])
    convolutions = convolution_steps(trace)
    assert len(convolutions) == 4
    assert all(step["precision"] in INTEGER_PRECISIONS for step in convolutions)
    assert all(step["backend"].endswith("_cpu") for step in convolutions)
    assert not any("Mul" in step["ops"] for step in trace["steps"])


@pytest.mark.parametrize("kind", FORMATS)
def test_batch_norms_and_activations_join_their_convolutions(library, recorded, kind):
    require_cpu(library)
    steps = operators_run(library, recorded / kind / "classifier")
    assert [ops for ops in steps if "Conv" in ops] == [
        ["Conv", "Relu"],
        ["Conv", "HardSwish"],
        ["Conv", "Add", "Relu"],
        ["Conv"],
    ]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(("name", "attentions", "norms"), [("ernie", 2, 5), ("recognizer", 1, 1)])
def test_attention_and_layer_norm_are_recognised(library, recorded, kind, name, attentions, norms):
    require_cpu(library)
    operators = [op for ops in operators_run(library, recorded / kind / name) for op in ops]
    assert (operators.count("Attention"), operators.count("LayerNorm")) == (attentions, norms)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("name", ["classifier", "ernie", "recognizer", "branches", "loop"])
def test_one_graph_serves_every_size_and_is_saved_whole(library, recorded, kind, name, tmp_path):
    """A file saved for one size takes others only if the shapes stayed symbolic."""
    runs = runs_of(recorded / kind / name)
    save(library.load(recorded / kind / name), tmp_path / "model.tenon", [runs[0][0]])
    session = library.load(tmp_path).session()
    for inputs, expected in runs:
        assert_same(session.run(inputs), expected)


def test_shape_arithmetic_leaves_no_step(library, recorded):
    for kind in FORMATS:
        steps = operators_run(library, recorded / kind / "recognizer")
        assert not {"Cast", "Gather", "Sizes"} & {op for ops in steps for op in ops}
