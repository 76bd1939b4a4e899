"""What keeps a plugin that is built today working with every later Tenon of this major version."""

import re
import shutil

import pytest

from abi_surface import CLANG, breaks, read_surface
from vendor import ROOT, call

PRESENT = ROOT / "sdk/include/tenon"
FROZEN = ROOT / "tests/sdk/abi_1_0/tenon"
LAYOUT = ROOT / "tests/sdk/abi_layout.c"
TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu", "armv7a-linux-androideabi", "i686-linux-gnu"]
REMEDY = """Plugins built for ABI 1.0 would break; a minor version may only add.
Until the first release, and never after it, the frozen copy may be refreshed:
  cp sdk/include/tenon/plugin.h sdk/include/tenon/operators.def tests/sdk/abi_1_0/tenon/"""


@pytest.fixture(scope="module")
def frozen():
    return read_surface(FROZEN)


@pytest.fixture(scope="module")
def present():
    return read_surface(PRESENT)


def layout_lines(macro):
    lists = re.findall(rf"^(?:{macro})\((.*)\);$", LAYOUT.read_text(), re.MULTILINE)
    return [arguments.split(", ") for arguments in lists]


def edited_copy(folder, old, new):
    """The frozen files with one edit, as the next minor version."""
    shutil.copytree(FROZEN, folder)
    assert any(old in file.read_text() for file in folder.iterdir())
    for file in folder.iterdir():
        text = file.read_text().replace(old, new, 1)
        file.write_text(text.replace("TENON_ABI_MINOR 0", "TENON_ABI_MINOR 1"))
    return folder


def compile_layout(include, target, **settings):
    options = ["-std=c99", "-pedantic-errors", "-ffreestanding", "-fsyntax-only"]
    return call(CLANG, f"--target={target}", *options, "-I", include, LAYOUT, **settings)


@pytest.mark.parametrize("target", TARGETS)
def test_the_layout_holds(target):
    assert compile_layout(PRESENT.parent, target) == ""


def test_a_moved_field_fails_the_layout(tmp_path):
    edited_copy(tmp_path / "tenon", "  uint32_t fuse;", "  uint32_t new_field, fuse;")
    assert "offset_of_tenon_partition_fuse" in compile_layout(tmp_path, TARGETS[0], succeeds=False)


def test_the_layout_leaves_nothing_out(present):
    fields = {(struct, name) for struct, listed in present.structs.items() for name, _ in listed}
    assert {tuple(line[:2]) for line in layout_lines("FIELD")} == fields
    growing = {struct for struct, listed in present.structs.items() if listed[0][0] == "size"}
    assert {line[0] for line in layout_lines("GROWS")} == growing
    assert {line[0] for line in layout_lines("FIXED")} >= present.structs.keys() - growing
    numbers = present.constants.keys() - {"TENON_ABI_MINOR", "TENON_EXPORT"}
    assert {line[0] for line in layout_lines("VALUE")} == numbers


def test_the_present_abi_only_adds_to_the_frozen_one(frozen, present):
    assert not list(breaks(frozen, present)), REMEDY

    # An older writer's `size` covers its padding, which may hold anything.
    sizes = {struct: numbers for struct, *numbers in layout_lines("GROWS")}
    for struct, name, *offsets in layout_lines("FIELD"):
        if struct in frozen.structs and name not in dict(frozen.structs[struct]):
            pairs = zip(offsets, sizes[struct], strict=True)
            assert all(int(a) >= int(b) for a, b in pairs), f"{struct}.{name} lies in padding"


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("} tenon_device;", "uint64_t memory; } tenon_device;", None),
        ("TENON_CLASS_NPU = 3", "TENON_CLASS_NPU = 3, TENON_CLASS_DSP = 4", None),
        ("form:erf|tanh", "form:erf|tanh|sigmoid gain:float", None),
        ("/* Activations */", 'TENON_OPERATOR(26, NEW, New, same, "", "", "", "", "")', None),
        ("} tenon_option;", "uint64_t more; } tenon_option;", "tenon_option has grown"),
        ("float cost_us;", "int32_t cost_us;", "tenon_answer no longer begins"),
        ("uint32_t node, tenon_answer*", "uint64_t node, tenon_answer*", "tenon_plugin no longer"),
        ("TENON_CANCELLED = 6", "TENON_CANCELLED = 8", "TENON_CANCELLED is no longer 6"),
        ("TENON_ALIGNMENT 64", "TENON_ALIGNMENT 32", "TENON_ALIGNMENT is no longer 64"),
        ("uint32_t tenon_op;", "uint16_t tenon_op;", "tenon_op is no longer uint32_t"),
        ("(30, RELU,", "(29, RELU,", "Relu no longer has code 30"),
        ("RELU, Relu,", "RELU, Rectify,", "Relu has other name"),
        ('"x:T fill:T?"', '"x:T fill:T? axes:int64?"', "Pad has other inputs"),
        ("form:erf|tanh", "form:erf", "Gelu's attribute form"),
        ("min:float max:float", "min:float", "Clip's attribute max"),
    ],
)
def test_additions_are_told_from_breaks(frozen, tmp_path, old, new, finding):
    edited = read_surface(edited_copy(tmp_path / "tenon", old, new))
    found = "\n".join(breaks(frozen, edited))
    assert finding in found if finding else found == ""
    edited.constants["TENON_ABI_MINOR"] = "0"
    assert "TENON_ABI_MINOR has not risen" in "\n".join(breaks(frozen, edited))
