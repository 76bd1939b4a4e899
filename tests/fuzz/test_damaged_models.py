"""Damaged copies of real models give a result or a message, and never a signal or a hang."""

import random
import resource
import shutil

import pytest

from recorded import SHARED, numbered_files, read_about

MOST_BYTES = 2 << 30
MOST_SECONDS = 10
MODELS = sorted(str(x.parent.relative_to(SHARED)) for x in SHARED.glob("corpus/*/about.json"))


def structure_of(content):
    """Offsets of the pieces that hold names. Damage to weights would only change the results."""
    pieces = range(0, len(content), 64)
    letters = bytes(range(ord("_"), ord("z") + 1))
    named = [x for x in pieces if len(content[x : x + 64].translate(None, letters)) < 44]
    return named or pieces


def damage(content, structure, draw):
    damaged = bytearray(content)
    for _ in range(draw.choice([1, 1, 1, 2, 8])):
        at = min(draw.choice(structure) + draw.randrange(64), len(damaged) - 1)
        # A byte below the letters is likely a length, a tag, an extent or an attribute.
        while draw.random() < 0.9 and at + 1 < len(damaged) and damaged[at] > 32:
            at += 1
        match draw.randrange(12):
            case 0:
                del damaged[at + 1 :]
            case 1:
                damaged[at : at + 1] = draw.randbytes(draw.randrange(2, 9))
            case 2:
                damaged[at : at + 4] = b"\xff\xff\xff\x7f"
            case 3 | 4 | 5 | 6:
                damaged[at] ^= 1 << draw.randrange(8)
            case _:
                damaged[at] = draw.choice([0, 1, 2, 3, 7, 0x40, 0x7F, 0xFF])
    return damaged


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.mark.parametrize("name", MODELS or ["missing"])
@pytest.mark.parametrize("copies", [5, pytest.param(120, marks=pytest.mark.large)])
def test_each_gives_a_result_or_a_message(tenon, shared, tmp_path, name, copies):
    shutil.copytree(shared / name, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    model = tmp_path / read_about(name)["model"]
    options = [x for file in numbered_files(tmp_path / "case_0", "input") for x in ("-i", file)]
    tenon("run", model, *options, "--threads=1", preexec_fn=cap)

    content = model.read_bytes()
    structure = structure_of(content)
    for seed in range(copies):
        model.write_bytes(damage(content, structure, random.Random(f"{name} {seed}")))
        settings = {"status": None, "preexec_fn": cap, "timeout": 60, "errors": "replace"}
        result = tenon("run", model, *options, "--threads=1", **settings)
        is_refused = result.returncode in (1, 2) and "error: " in result.stderr
        assert result.returncode == 0 or is_refused, f"seed {seed}: {result}"
