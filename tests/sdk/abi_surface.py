"""What plugin.h and operators.def promise, as Clang reads them, and what one version breaks."""

import json
import re
import subprocess
from dataclasses import dataclass, field

CLANG = "clang-19"
# Operands and types are fixed: an older plugin would ignore a new operand, and not decline it.
FIXED_PARTS = ("CONSTANT", "name", "types", "inputs", "outputs")


@dataclass
class Surface:
    structs: dict = field(default_factory=dict)  # Each a list of (field, type).
    constants: dict = field(default_factory=dict)  # Enumerators and macros.
    types: dict = field(default_factory=dict)  # Of typedefs and functions.
    operators: dict = field(default_factory=dict)  # By code: the fixed parts, and the attributes.


def clang(*arguments):
    command = [CLANG, "-x", "c", "-std=c99", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def value_of(node):
    return int(node["value"]) if node["kind"] == "ConstantExpr" else value_of(node["inner"][0])


def read_operators(definitions):
    macro = "TENON_OPERATOR(code,constant,name,rule,types,inputs,outputs,attributes,meaning)"
    fields = "code @ constant @ name @ types @ inputs @ outputs @ attributes ;"
    text = clang("-E", "-P", f"-D{macro}={fields}", definitions)
    operators = {}
    for declaration in re.sub(r'"\s*"|"', "", text).split(";")[:-1]:
        code, *fixed, attributes = (part.strip() for part in declaration.split("@"))
        kinds = dict(attribute.split(":") for attribute in attributes.split())
        operators[int(code)] = dict(zip(FIXED_PARTS, fixed, strict=True)), kinds
    return operators


def read_surface(folder):
    """`folder` holds the two files."""
    header = folder / "plugin.h"
    surface = Surface(operators=read_operators(folder / "operators.def"))
    for node in json.loads(clang("-fsyntax-only", "-Xclang", "-ast-dump=json", header))["inner"]:
        name, members = node.get("name", ""), node.get("inner", [])
        if node["kind"] == "EnumDecl":
            named = [x for x in members if x["kind"] == "EnumConstantDecl"]
            surface.constants |= {x["name"]: value_of(x) for x in named}
        elif name.startswith("tenon_") and node["kind"] != "RecordDecl":
            surface.types[name] = node["type"]["qualType"]
        elif name.startswith("tenon_") and members:
            named = [x for x in members if x["kind"] == "FieldDecl"]
            surface.structs[name] = [(x["name"], x["type"]["qualType"]) for x in named]
    macros = re.findall(r"^#define (TENON_\w+) (.+)$", clang("-E", "-dM", header), re.MULTILINE)
    surface.constants |= dict(macros)
    return surface


def operator_breaks(old, new):
    for code, (fixed, attributes) in old.items():
        name = fixed["name"]
        if code not in new:
            yield f"the operator {name} no longer has code {code}"
            continue
        new_fixed, new_attributes = new[code]
        yield from (f"{name} has other {x}" for x in FIXED_PARTS if fixed[x] != new_fixed[x])
        for attribute, kind in attributes.items():
            if not set(kind.split("|")) <= set(new_attributes.get(attribute, "").split("|")):
                yield f"{name}'s attribute {attribute} is no longer {kind}"


def breaks(old, new):
    """A sentence for each change that is no addition."""
    for name, fields in old.structs.items():
        now = new.structs.get(name, [])
        if now[: len(fields)] != fields:
            yield f"{name} no longer begins with the fields that it had"
        elif now != fields and fields[0][0] != "size":
            yield f"{name} has grown, but has no size"
    for before, after in (old.constants, new.constants), (old.types, new.types):
        for name in before.keys() - {"TENON_ABI_MINOR"}:
            if after.get(name) != before[name]:
                yield f"{name} is no longer {before[name]}"
    yield from operator_breaks(old.operators, new.operators)
    if old != new and int(new.constants["TENON_ABI_MINOR"]) <= int(
        old.constants["TENON_ABI_MINOR"]
    ):
        yield "there is a change, but TENON_ABI_MINOR has not risen"
