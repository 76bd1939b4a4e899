"""Whole models, against Paddle: the corpus's, and ResNet-50 and MobileNetV1 as it exports them."""

import subprocess

import numpy as np
import pytest

import catalog
from onnx_graphs import BACKENDS
from paddle_cases import HERE, convolution_steps
from qdq_graphs import INTEGER_PRECISIONS, require_cpu
from recorded import assert_near, read_about, read_arrays

with np.load(HERE / "corpus_outputs.npz") as stored:
    CORPUS_OUTPUTS = dict(stored)
CORPUS = sorted({key.split(".")[0] for key in CORPUS_OUTPUTS})


def assert_convolves_in_int8(trace):
    convolutions = convolution_steps(trace)
    assert convolutions
    assert [
        step["name"] for step in convolutions if step["precision"] not in INTEGER_PRECISIONS
    ] == []


def test_every_paddle_model_of_the_corpus_has_recorded_outputs(shared):
    assert sorted(folder.name for folder in shared.glob("corpus/paddle_*")) == CORPUS


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", CORPUS)
def test_a_corpus_model_agrees_with_paddle(library, shared, name, backend):
    session = library.load(shared / "corpus" / name, backend=backend).session()
    cases = sorted(shared.glob(f"corpus/{name}/case_*"))
    assert cases
    for case in cases:
        expected = [
            y for key, y in CORPUS_OUTPUTS.items() if key.startswith(f"{name}.{case.name}.")
        ]
        tolerance = read_about(f"corpus/{name}")["tolerance"]
        assert_near(session.run(read_arrays(case, "input")), expected, tolerance, case.name)


def test_the_corpus_s_slim_model_convolves_in_int8(library, shared):
    require_cpu(library)
    folder = shared / "corpus/paddle_ppocr_cls_slim"
    inputs = read_arrays(folder / "case_0", "input")
    assert_convolves_in_int8(library.load(folder).session().trace(inputs))


@pytest.mark.large
@pytest.mark.parametrize("form", ["", "-pir", "-int8", "-int8-simulated", "-int8-linear"])
@pytest.mark.parametrize("name", ["resnet50", "mobilenetv1"])
def test_an_exported_classifier_agrees_with_paddle(library, name, form):
    folder = catalog.model_folder(f"paddle-{name}{form}")
    if not folder.exists():
        environment = "paddle" if form == "-pir" else "paddle2"
        command = ["scripts/with-python", environment, "bench/paddle_models.py", name]
        subprocess.run(command, cwd=catalog.ROOT, check=True)
    session = library.load(folder).session()
    trace = session.trace(read_arrays(folder, "input"))
    is_quantized = "int8" in form
    # The corpus's tolerances.
    assert_near(session.outputs(), read_arrays(folder, "output"), 0.05 if is_quantized else 1e-3)
    if is_quantized:
        assert_convolves_in_int8(trace)
