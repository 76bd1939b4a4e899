"""Public models, and graphs that other runtimes have got wrong, on the GPU plugins."""

import pytest

import catalog
from recorded import assert_near, onnx_models, read_about, read_arrays

# There are no kernels for these, which run on the CPU.
LEFT_TO_THE_CPU = {"Lstm", "Gru", "Rnn"}

# lavapipe takes seconds over each of the corpus's other models.
QUICK = ("cases/", "corpus/bert", "corpus/mnist", "corpus/qdq", "corpus/resnet8", "corpus/squeeze")
MODELS = [
    pytest.param(name, marks=[] if name.startswith(QUICK) else pytest.mark.large_on("vulkan"))
    for name in onnx_models()
]


@pytest.mark.parametrize("name", MODELS)
def test_agrees_with_the_recorded_outputs(gpu, shared, name):
    about = read_about(name)
    cases = sorted((shared / name).glob("case_*"))
    assert cases
    for precision in {"fp32", about.get("precision") or "fp32"}:
        path = shared / name / about["model"]
        model = gpu.library.load(path, backend=gpu.name, precision=precision)
        session = model.session()
        steps = []
        for case in cases:
            steps += session.trace(read_arrays(case, "input"))["steps"]
            expected = read_arrays(case, "output")
            assert_near(session.outputs(), expected, about["tolerance"], f"{case} in {precision}")
        assert any(step["backend"] == gpu.name for step in steps)
        elsewhere = {step["ops"][0] for step in steps if step["backend"] != gpu.name}
        assert elsewhere <= LEFT_TO_THE_CPU


@pytest.mark.only_on("opencl")
@pytest.mark.parametrize("name", ["corpus/resnet8_tf2onnx", "corpus/ultraface_rfb320"])
def test_images_that_share_buffers_give_the_same(gpu, shared, name):
    about = read_about(name)
    session = gpu.load(shared / name / about["model"], prefer="image", strict=False).session()
    case = shared / name / "case_0"
    steps = session.trace(read_arrays(case, "input"))["steps"]
    assert_near(session.outputs(), read_arrays(case, "output"), about["tolerance"])
    assert sum("image" in step["kernel"] for step in steps) >= 8


@pytest.mark.large
@pytest.mark.parametrize("name", ["resnet50", "mobilenetv2", "roberta", "gpt2", "vit"])
def test_a_pretrained_model_is_one_partition_that_agrees_with_the_cpu(gpu, name):
    if "llvmpipe" in gpu.device["name"] and name in ("roberta", "gpt2"):
        pytest.skip("its embeddings exceed the 128 MiB that lavapipe lets a shader read")
    model = catalog.resolve(name)
    session = gpu.load(model.path).session()
    on_cpu = gpu.library.load(model.path).session()
    for folder in model.case_folders():
        inputs = catalog.load_inputs(folder)
        assert session.trace(inputs)["partitions"] == 1
        assert_near(session.outputs(), on_cpu.run(inputs), 1e-4, str(folder))
