"""ONNX's own node tests, for every one whose inputs and outputs are plain tensors."""

import tarfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from onnx_graphs import BACKENDS, assert_same, save
from tenon_ctypes import Status, TenonError

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
PLAIN_TYPES = {
    getattr(TensorProto, name)
    for name in (
        *("FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "BOOL"),
        *("INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64"),
    )
}


def read_list(name):
    """Each line is a test's name, and then a remark."""
    lines = (Path(__file__).parent / name).read_text().splitlines()
    return dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))


def is_plain(folder):
    graph = onnx.load(folder / "model.onnx").graph
    return all(
        value.type.tensor_type.elem_type in PLAIN_TYPES for value in [*graph.input, *graph.output]
    )


REFUSALS = read_list("known_refusals.txt")
DIFFERENCES = read_list("known_differences.txt")
ALL = sorted(folder.name for folder in DATA.iterdir() if (folder / "model.onnx").exists())
PLAIN = [name for name in ALL if is_plain(DATA / name)]


def read_tensors(name, kind):
    folder = DATA / name / "test_data_set_0"
    count = len(list(folder.glob(f"{kind}_*.pb")))
    return [
        numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb")) for i in range(count)
    ]


def check(library, name, model, inputs, backend):
    if name in REFUSALS:
        with pytest.raises(TenonError, match=REFUSALS[name]) as refusal:
            library.load(model, backend=backend).session().run(inputs)
        assert refusal.value.status == Status.UNSUPPORTED
        return
    results = library.load(model, backend=backend).session().run(inputs)
    expected = read_tensors(name, "output")
    if name in DIFFERENCES:
        assert [(x.shape, x.dtype) for x in results] == [(x.shape, x.dtype) for x in expected]
    else:
        assert_same(results, expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", PLAIN)
def test_gives_the_expected_outputs_or_a_listed_refusal(library, name, backend):
    check(library, name, DATA / name / "model.onnx", read_tensors(name, "input"), backend)


def as_exported(name):
    """This is how exporters write them: axes and pads are constants, and sizes are symbols."""
    model = onnx.load(DATA / name / "model.onnx")
    inputs = []
    for value, array in zip(model.graph.input, read_tensors(name, "input"), strict=True):
        if inputs and array.ndim <= 1 and (array.dtype == np.int64 or array.size <= 8):
            model.graph.initializer.append(numpy_helper.from_array(array, value.name))
            continue
        inputs.append(array)
        for axis, extent in enumerate(value.type.tensor_type.shape.dim):
            extent.dim_param = f"{value.name}_{axis}"
    return model.SerializeToString(), inputs


@pytest.mark.parametrize("name", [name for name in PLAIN if name not in REFUSALS])
def test_holds_with_constant_parameters_and_free_extents(library, name):
    check(library, name, *as_exported(name), "cpu")


@pytest.mark.parametrize("exported", [False, True])
def test_holds_through_a_tenon_file(library, tmp_path, request, exported):
    """Each file is flushed to the disk, which is slow, so only --large takes every test."""
    file = tmp_path / "model.tenon"
    for name in sorted(set(PLAIN) - set(REFUSALS))[
        :: 1 if request.config.getoption("--large") else 11
    ]:
        original = (DATA / name / "model.onnx", read_tensors(name, "input"))
        source, inputs = as_exported(name) if exported else original
        try:
            save(library.load(source), file, [inputs])
            check(library, name, file, inputs, "cpu")
        except (AssertionError, TenonError) as error:
            error.add_note(f"in {name}")
            raise


def test_files_of_format_1_still_give_the_expected_outputs(library):
    """The tests `as_exported`, saved by the first release. Never make this archive again.

    With format1.tenon, which has If, Loop and Sizes, it holds every operator of that release.
    """
    with tarfile.open(Path(__file__).parents[1] / "tenon_file/format1_operators.tar.xz") as archive:
        files = {Path(member.name).stem: archive.extractfile(member).read() for member in archive}
    assert len(files) == 1135
    for name, content in files.items():
        try:
            check(library, name, content, as_exported(name)[1], "cpu")
        except (AssertionError, TenonError) as error:
            error.add_note(f"in {name}")
            raise


def test_models_with_other_kinds_of_value_are_refused_by_name(library):
    kinds = "sequence|optional|string|float8|float4|int4|int2|does not implement"
    for name in sorted(set(ALL) - set(PLAIN)):
        with pytest.raises(TenonError, match=kinds) as refusal:
            library.load(DATA / name / "model.onnx")
        assert refusal.value.status == Status.UNSUPPORTED, name


def test_the_lists_name_only_real_tests_and_leave_enough_passing():
    assert set(REFUSALS) | set(DIFFERENCES) <= set(PLAIN)
    assert len(PLAIN) - len(REFUSALS) - len(DIFFERENCES) >= 1440
