"""Public models from many exporters, and graphs that other runtimes have got wrong."""

import pytest

from onnx_graphs import BACKENDS, assert_same, save
from recorded import assert_near, onnx_models, read_about, read_arrays


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", onnx_models())
def test_agrees_with_the_recorded_outputs(library, shared, name, backend):
    folder = shared / name
    about = read_about(name)
    session = library.load(folder / about["model"], backend=backend).session()
    cases = sorted(folder.glob("case_*"))
    assert cases
    for case in cases:
        results = session.run(read_arrays(case, "input"))
        assert_near(results, read_arrays(case, "output"), about["tolerance"], case.name)


@pytest.mark.parametrize("name", onnx_models())
def test_its_tenon_file_gives_the_same_bits_and_packs_nothing_again(
    library, shared, name, tmp_path
):
    folder = shared / name
    model = library.load(folder / read_about(name)["model"])
    cases = [read_arrays(case, "input") for case in sorted(folder.glob("case_*"))]
    is_whole = not save(model, tmp_path / "model.tenon", cases)["warnings"]
    original, saved = model.session(), library.load(tmp_path).session()
    for inputs in cases:
        trace = saved.trace(inputs)
        assert_same(saved.outputs(), original.run(inputs), rtol=0, atol=0)
        assert trace["cache"]["misses"] == 0 or not is_whole
