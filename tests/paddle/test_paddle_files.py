"""Where a Paddle model's files may be, and what is said of those that cannot be used."""

import json
import re
import shutil
import struct

import numpy as np
import pytest

from paddle_cases import HERE, assert_agrees, runs_of
from tenon_ctypes import TenonError


@pytest.fixture
def old(recorded):
    return recorded / "paddle2/classifier"


@pytest.fixture
def new(recorded):
    return recorded / "paddle3/classifier"


def refusal(library, source, **settings):
    with pytest.raises(TenonError) as caught:
        library.load(source, **settings)
    return caught.value.message


@pytest.mark.parametrize(
    ("model", "weights"),
    [
        ("a.b.pdmodel", "a.b.pdiparams"),
        ("__model__", "__params__"),
        ("__model__", "params"),
        ("model", "params"),
    ],
)
def test_a_combined_layout_loads_by_its_folder_or_either_file(
    library, old, tmp_path, model, weights
):
    shutil.copy(old / "inference.pdmodel", tmp_path / model)
    shutil.copy(old / "inference.pdiparams", tmp_path / weights)
    for path in (tmp_path, tmp_path / model, tmp_path / weights):
        assert_agrees(library.load(path), old)
    assert_agrees(library.load((tmp_path / model).read_bytes(), folder=tmp_path), old)


def test_pir_loads_by_any_name_and_from_memory(library, new):
    for name in ("inference", "inference.json", "inference.pdiparams"):
        assert_agrees(library.load(new / name), new)
    assert_agrees(library.load((new / "inference.json").read_bytes(), folder=new), new)


def test_an_input_may_have_other_extents_than_the_declared_ones(tenon, library, new, tmp_path):
    """PaddleOCR's models declare one size, and Paddle runs them at any."""
    shutil.copytree(new, tmp_path / "model")
    program = tmp_path / "model/inference.json"
    program.write_text(program.read_text().replace("[-1,3,-1,-1]", "[1,3,12,12]"))
    model = library.load(program)
    assert model.inputs[0].shape == (1, 3, 12, 12)
    assert_agrees(model, new)
    with pytest.raises(TenonError, match="transpose it to channels-first"):
        model.session().run([np.zeros((1, 12, 12, 3), np.float32)])
    model.save(tmp_path / "model.tenon", [("x0", (2, 3, 7, 9))])
    assert_agrees(library.load(tmp_path / "model.tenon"), new)
    assert tenon.json("diff", program, "--shape", "2,3,7,9")["first_mismatch"] is None


def test_each_weight_may_have_its_own_file(library, old, tmp_path):
    shutil.copytree(old / "separate", tmp_path, dirs_exist_ok=True)
    shutil.copy(old / "inference.pdmodel", tmp_path / "__model__")
    assert_agrees(library.load(tmp_path), old)
    (tmp_path / "linear_0.w_0").unlink()
    assert 'linear_0.w_0" does not exist' in refusal(library, tmp_path)


def test_the_option_params_names_weights_that_are_elsewhere(library, old, tmp_path):
    model = shutil.copy(old / "inference.pdmodel", tmp_path / "graph.bin")
    assert "option `params`" in refusal(library, model)
    for source in (model, model.read_bytes()):
        for weights in ("inference.pdiparams", "separate", "."):
            assert_agrees(library.load(source, params=str(old / weights)), old)


def test_the_command_takes_such_weights_too(tenon, old, tmp_path):
    model = shutil.copy(old / "inference.pdmodel", tmp_path / "graph.bin")
    assert "option `params`" in tenon("run", model, status=1).stderr
    tenon("explain", model, "--params", old / "inference.pdiparams", "--shape", "1,3,16,16")


def test_params_draws_a_warning_for_another_format(library, old, tmp_path):
    model = library.load(old)
    shape = runs_of(old)[0][0][0].shape
    model.save(tmp_path / "model.tenon", [(model.inputs[0].name, shape)])
    trace = library.load(tmp_path / "model.tenon", params="w").session().trace(runs_of(old)[0][0])
    assert any("only for a Paddle model" in warning for warning in trace["warnings"])


def test_a_folder_may_also_hold_configuration_and_a_benchmark_s_file(library, new, tmp_path):
    shutil.copytree(new, tmp_path, dirs_exist_ok=True)
    (tmp_path / "config.json").write_text('{"Global": {}}')
    (tmp_path / "opt.tenon").write_bytes(b"stale")
    assert_agrees(library.load(tmp_path), new)
    shutil.copy(new / "inference.json", tmp_path / "other.json")
    assert "several models (inference.json, other.json)" in refusal(library, tmp_path)


def test_weights_that_are_not_the_model_s_are_refused(library, recorded, old, tmp_path):
    own = (old / "inference.pdiparams").read_bytes()
    for content, complaint in [
        (own[:-1], "truncated"),
        (own + own, "holds more"),
        ((recorded / "paddle2/ernie/inference.pdiparams").read_bytes(), "another model's"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\x80\x04\x95" + bytes(20), "training checkpoint"),
    ]:
        (tmp_path / "weights").write_bytes(content)
        assert complaint in refusal(library, old, params=str(tmp_path / "weights"))
    assert "weights, without its" in refusal(
        library, shutil.copy(old / "inference.pdiparams", tmp_path)
    )


def test_a_weight_is_not_read_from_outside_the_folder(library, old):
    model = (old / "inference.pdmodel").read_bytes().replace(b"linear_0.w_0", b"../ear_0.w_0")
    assert "outside" in refusal(library, model, folder=old / "separate")


def test_all_missing_operators_are_listed_at_once(library, old, new):
    model = (old / "inference.pdmodel").read_bytes()
    model = model.replace(b"hard_swish", b"soft_swish").replace(b"pool2d", b"pond2d")
    assert "pond2d (2), soft_swish (1)" in refusal(library, model)
    model = (new / "inference.json").read_bytes().replace(b"1.relu", b"1.unheard_of")
    assert "unheard_of (2)" in refusal(library, model)


def with_attribute(folder, operator, name, kind, value):
    program = json.loads((folder / "inference.json").read_text())
    operators = program["program"]["regions"][0]["blocks"][0]["ops"]
    found = next(op for op in operators if op["#"] == operator)
    found["A"] = [attribute for attribute in found["A"] if attribute["N"] != name]
    found["A"].append({"N": name, "AT": {"#": f"0.a_{kind}", "D": value}})
    return json.dumps(program).encode()


@pytest.mark.parametrize(
    ("case", "operator", "name", "kind", "value"),
    [
        ("classifier", "1.conv2d", "novelty", "i32", 1),
        ("classifier", "1.pool2d", "pooling_type", "str", "median"),
        ("classifier", "1.conv2d", "groups", "i32", 0),
        ("suppression", "1.multiclass_nms3", "nms_eta", "f32", 0.5),
    ],
)
def test_an_attribute_is_refused_by_name(library, recorded, case, operator, name, kind, value):
    folder = recorded / "paddle3" / case
    message = refusal(library, with_attribute(folder, operator, name, kind, value), folder=folder)
    assert f'"{name}"' in message
    assert operator[2:] in message


def damaged(content, random, is_text):
    if random.random() < 0.1:
        return content[: random.integers(len(content))]
    result = np.frombuffer(content, np.uint8).copy()
    if is_text:  # Changing digits leaves it JSON, so that the damage gets past the parser.
        digits = np.flatnonzero((result >= ord("0")) & (result <= ord("9")))
        result[random.choice(digits, 2)] = random.integers(ord("0"), ord("9") + 1, 2)
    else:
        result[random.integers(len(result), size=2)] = random.integers(256, size=2)
    return result.tobytes()


@pytest.mark.parametrize(
    "name",
    [
        "paddle2/int8_frozen/inference.pdmodel",
        "paddle2/int8_frozen/inference.pdiparams",
        "paddle2/branches/inference.pdmodel",
        "paddle2/indexing/inference.pdmodel",
        "paddle3/recognizer/inference.json",
        "paddle3/loop/inference.json",
        "paddle3/regions/inference.json",
    ],
)
def test_a_damaged_file_gives_a_message(library, recorded, tmp_path, name):
    original = recorded / name
    shutil.copytree(original.parent, tmp_path, dirs_exist_ok=True)
    random = np.random.default_rng(0)
    messages = []
    for _ in range(100):
        (tmp_path / original.name).unlink()
        content = damaged(original.read_bytes(), random, name.endswith(".json"))
        (tmp_path / original.name).write_bytes(content)
        try:
            library.load(tmp_path, backend="reference")
        except TenonError as error:
            messages.append(error.message)
        except UnicodeDecodeError:
            pass  # It loaded, with a name that Python cannot spell.
    assert len(messages) >= 5
    assert not [message for message in messages if not message or "internal" in message]


@pytest.mark.parametrize("number", ["3e47", "1.5", str(1 << 63), str(1 << 70), "true"])
def test_a_value_whose_id_is_no_integer_is_refused(library, recorded, tmp_path, number):
    original = next(file for file in sorted(recorded.rglob("*.json")) if '"%"' in file.read_text())
    shutil.copytree(original.parent, tmp_path, dirs_exist_ok=True)
    text = re.sub(r'("%": ?)\d+', rf"\g<1>{number}", original.read_text(), count=1)
    (tmp_path / original.name).write_text(text)
    assert "no 64-bit integer" in refusal(library, tmp_path / original.name)


def test_a_paddle_lite_or_mnn_file_is_known_by_its_content(library, tmp_path):
    # relu.mnn is MNNConvert's. The other has the header that Paddle Lite's SaveModelNaive writes.
    lite = struct.pack("<H16sQ", 2, b"v2.12", 64) + bytes(200)
    mnn = (HERE / "relu.mnn").read_bytes()
    for content, remedy in ((lite, "`opt` made it from"), (mnn, "MNNConvert made it from")):
        (tmp_path / "model.bin").write_bytes(content)
        assert remedy in refusal(library, tmp_path / "model.bin")
        assert remedy in refusal(library, content)
    (tmp_path / "model.nb").write_bytes(lite)
    assert "Paddle Lite .nb file" in refusal(library, tmp_path)


@pytest.mark.parametrize("kind", ["paddle2", "paddle3"])
def test_the_commands_take_a_paddle_model(tenon, library, recorded, tmp_path, kind):
    folder = recorded / kind / "classifier"
    (sample,), (expected,) = runs_of(folder)[0]
    (tmp_path / "samples").mkdir()
    np.save(tmp_path / "samples/0.npy", sample)
    assert tenon.json("diff", folder, "-i", tmp_path / "samples/0.npy")["first_mismatch"] is None
    tenon("compile", folder, "--shape", "x0=1,3,12,12", "-o", tmp_path / "float.tenon")
    assert_agrees(library.load(tmp_path / "float.tenon"), folder)
    tenon("quantize", folder, "--calibration", tmp_path / "samples", "-o", tmp_path / "int8.tenon")
    (result,) = library.load(tmp_path / "int8.tenon").session().run([sample])
    assert np.linalg.norm(result - expected) < 0.05 * np.linalg.norm(expected)
