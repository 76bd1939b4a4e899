"""The layering rules and clang-tidy's cache, on small projects made for the purpose."""

import subprocess

import pytest

import layering
from clang_tidy import fingerprint
from translation_units import Command, Selection, cover, scan


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def unit_of(source, root, *flags):
    return scan(source, [Command(root, ["c++", f"-I{root}", *flags, "-c", str(source)])])


@pytest.mark.parametrize(
    ("source", "header", "allowed"),
    [
        ("plugins/fast/gemm.cpp", "sdk/include/tenon/plugin.h", True),
        ("plugins/fast/gemm.cpp", "core/graph/node.h", False),
        ("plugins/fast/gemm.cpp", "core/include/tenon/tenon.h", False),
        ("plugins/fast/gemm_test.cpp", "core/include/tenon/tenon.h", True),
        ("sdk/template/plugin.cpp", "plugins/common/pack.h", False),
        ("core/api/model.cpp", "sdk/include/tenon/plugin.h", True),
        ("core/api/model.cpp", "plugins/reference/conv.h", False),
        ("tools/run.cpp", "core/include/tenon/tenon.h", True),
        ("tools/run.cpp", "core/graph/node.h", False),
        ("tools/conform/draft.cpp", "core/graph/node.h", True),
        ("tools/conform/draft.cpp", "plugins/reference/conv.h", False),
        ("tools/quantize/rewrite.cpp", "core/graph/node.h", True),
        ("tools/command/quantize.cpp", "core/graph/node.h", False),
    ],
)
def test_a_layer_includes_only_what_is_below_it_even_indirectly(tmp_path, source, header, allowed):
    write(tmp_path / header)
    write((tmp_path / source).with_name("own.h"), f'#include "{header}"\n')
    unit = unit_of(write(tmp_path / source, '#include "own.h"\n'), tmp_path)

    findings = layering.check_includes(unit, tmp_path)

    assert [header in finding for finding in findings] == ([] if allowed else [True])


@pytest.mark.parametrize(
    ("file", "text", "count"),
    [
        ("plugins/fast/a.cpp", "#include <oneapi/tbb/parallel_for.h>", 1),
        ("sdk/include/a.h", "#include <spdlog/spdlog.h>", 1),
        ("core/a.cpp", "#include <spdlog/spdlog.h>", 0),
        ("core/a.cpp", 'load("dir//libtenon_x86_cpu.so");', 1),
        ("core/a.cpp", 'load("reference"); // Unlike x86_cpu, it is always there.', 0),
    ],
)
def test_only_the_core_uses_tbb_and_spdlog_and_it_names_no_plugin(tmp_path, file, text, count):
    write(tmp_path / "plugins/x86_cpu/plugin.cpp")
    write(tmp_path / "plugins/reference/plugin.cpp")

    assert len(layering.check_text(write(tmp_path / file, text), tmp_path)) == count


@pytest.mark.parametrize(
    ("extra_code", "flags", "complaint"),
    [
        ("", [], None),
        ("void leaked(void) {}", [], "exports 2 symbols"),
        ("", ["-Wl,--no-as-needed", "-ltbb"], "links libtbb"),
    ],
)
def test_a_plugin_exports_one_symbol_and_links_no_tbb(tmp_path, extra_code, flags, complaint):
    source = write(tmp_path / "plugin.c", f"void entry(void) {{}} {extra_code}")
    library = tmp_path / "libtenon_sample.so"
    write(tmp_path / "empty.c")
    for command in (
        ["empty.c", "-o", "libtbb.so"],
        [source, "-L.", *flags, "-o", library],
    ):
        subprocess.run(["gcc", "-shared", "-fPIC", *command], cwd=tmp_path, check=True)

    findings = layering.check_plugin_library(library)

    assert [complaint in finding for finding in findings] == ([True] if complaint else [])


def checkout(root):
    write(root / ".clang-tidy", "Checks: bugprone-*\n")
    write(root / "core/inner.h", "int inner();\n")
    write(root / "core/outer.h", '#include "core/inner.h"\n')
    write(root / "core/a.cpp", '#include "core/outer.h"\n')
    return root


def fingerprint_of(root, *flags, version="19"):
    return fingerprint(unit_of(root / "core/a.cpp", root, *flags), root, version)


def test_a_clean_verdict_carries_over_to_another_checkout(tmp_path):
    first = fingerprint_of(checkout(tmp_path / "one"))

    assert first is not None
    assert first == fingerprint_of(checkout(tmp_path / "another one"))


@pytest.mark.parametrize("file", ["core/a.cpp", "core/inner.h", ".clang-tidy", "core/.clang-tidy"])
def test_changing_a_source_a_header_or_the_checks_voids_the_verdict(tmp_path, file):
    before = fingerprint_of(checkout(tmp_path))
    write(tmp_path / file, "\n")

    assert fingerprint_of(tmp_path) != before


def test_other_flags_or_another_version_void_the_verdict(tmp_path):
    before = fingerprint_of(checkout(tmp_path))

    assert fingerprint_of(tmp_path, "-DNDEBUG") != before
    assert fingerprint_of(tmp_path, version="20") != before


def test_a_second_build_adds_only_what_the_first_does_not_cover(tmp_path):
    shared = write(tmp_path / "shared.cpp", '#ifdef ARM\n#include "neon.hpp"\n#endif\n')
    plain, arm, neon, unused = (
        write(tmp_path / name) for name in ("plain.cpp", "arm.cpp", "neon.hpp", "unused.hpp")
    )

    def build(name, sources):
        commands = {x: [Command(tmp_path, ["c++", f"-D{name}", "-c", str(x)])] for x in sources}
        return Selection(tmp_path / name, commands)

    host, cross = build("HOST", [shared, plain]), build("ARM", [shared, plain, arm])
    cover([shared, plain, arm, neon, unused], [host, cross])

    assert [unit.source for unit in host.units] == [shared, plain]
    assert [unit.source for unit in cross.units] == [arm, shared]
    assert cross.covers(neon)
    assert not host.covers(unused) and not cross.covers(unused)
