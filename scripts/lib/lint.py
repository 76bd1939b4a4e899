"""The body of scripts/lint: sorts files by language and runs every check on them."""

import argparse
import platform
import re
import subprocess
import sys
from pathlib import Path

import layering
from clang_tidy import ClangTidy
from translation_units import Selection, Unit, cover, read_commands

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
ARM_BUILD = ROOT / "build-arm64"
ARM_CONDITION = re.compile(r"^\s*#.*(__aarch64__|__ARM_|HWY_NEON|HWY_ARCH_ARM)", re.MULTILINE)

CPP_SUFFIXES = {".c", ".cpp", ".h", ".hpp"}


def project_files() -> list[Path]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def is_shell_script(path: Path) -> bool:
    if path.suffix:
        return path.suffix == ".sh"
    return path.read_bytes().startswith(b"#!/usr/bin/env bash")


def passes(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT, check=False).returncode == 0


def check_python(files: list[Path], cache: Path, *, fix: bool) -> dict[str, bool]:
    ruff = [sys.executable, "-m", "ruff", "--quiet"]
    mypy = [sys.executable, "-m", "mypy", "--no-error-summary", f"--cache-dir={cache / 'mypy'}"]
    if fix:
        passes([*ruff, "check", "--fix-only"], files)
    return {
        "ruff format": passes([*ruff, "format", *([] if fix else ["--diff"])], files),
        "ruff": passes([*ruff, "check", "--output-format=concise"], files),
        "mypy": passes(mypy, [file for file in files if not file.is_relative_to(ROOT / "tests")]),
    }


def configure(build: Path) -> Selection:
    preset = ["--arm64"] if build == ARM_BUILD else ["--python"]
    subprocess.run([ROOT / "scripts" / "build", *preset, "--configure-only"], check=True)
    return Selection(build, read_commands(build))


def select_units(files: list[Path]) -> list[Selection]:
    """The cross build adds the files that only it compiles, or that have code for Arm alone."""
    builds = [BUILD] if platform.machine() == "aarch64" else [BUILD, ARM_BUILD]
    selections = [configure(build) for build in builds]
    for_arm = [file for file in files if ARM_CONDITION.search(file.read_text())]
    cover(files, selections)
    for selection in selections:
        cover(for_arm, [selection])
    for file in files:
        if not any(selection.covers(file) for selection in selections):
            print(f"clang-tidy: skipping {file}, which is no part of this machine's builds")
    return selections


def check_layering(files: list[Path], units: list[Unit]) -> bool:
    findings = [finding for file in files for finding in layering.check_text(file, ROOT)]
    findings += [finding for unit in units for finding in layering.check_includes(unit, ROOT)]
    plugins = [
        file for build in (BUILD, ARM_BUILD) for file in build.glob("lib/tenon/libtenon_*.so")
    ]
    if not plugins:
        print("layering: no plugin is built, so exports and links are not checked")
    findings += [finding for plugin in plugins for finding in layering.check_plugin_library(plugin)]
    for finding in findings:
        print(f"layering: {finding}")
    return not findings


def check_cpp(files: list[Path], cache: Path, *, fix: bool) -> dict[str, bool]:
    if not files:
        return {}
    formatted = passes(["clang-format-19", *(["-i"] if fix else ["--dry-run", "--Werror"])], files)
    selections = select_units(files)
    units = [unit for selection in selections for unit in selection.units]
    tidy = [
        ClangTidy(ROOT, selection.build, cache / "clang-tidy").check(selection.units)
        for selection in selections
        if selection.units
    ]
    return {
        "clang-format": formatted,
        "layering": check_layering(files, units),
        "clang-tidy": all(tidy),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/lint")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--fix", action="store_true")
    parser.add_argument("files", nargs="*", type=Path)
    arguments = parser.parse_args()
    for file in arguments.files:
        if not file.is_file():
            parser.error(f"{file} is not a file")
    files = [file.resolve() for file in arguments.files] or project_files()

    python = [file for file in files if file.suffix in (".py", ".pyi")]
    shell = [file for file in files if is_shell_script(file)]
    cpp = [file for file in files if file.suffix in CPP_SUFFIXES]
    verdicts = {
        **check_python(python, arguments.cache, fix=arguments.fix),
        "shellcheck": passes(["shellcheck", "--external-sources"], shell),
        **check_cpp(cpp, arguments.cache, fix=arguments.fix),
    }
    failed = [name for name, passed in verdicts.items() if not passed]
    counts = f"{len(cpp)} C and C++, {len(python)} Python and {len(shell)} shell files"
    print(f"lint: {', '.join(failed)} failed" if failed else f"lint: {counts} are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
