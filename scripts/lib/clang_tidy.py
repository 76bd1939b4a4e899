"""Runs clang-tidy, and remembers by content which files were clean."""

import hashlib
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from translation_units import Unit, job_count

# Before version 22, the checks also walk the system's headers, which takes most of the time.
# The commands are g++'s, and may name warnings that clang lacks.
COMMAND = [
    "clang-tidy-22",
    "--quiet",
    "--warnings-as-errors=*",
    "--extra-arg=-Wno-unknown-warning-option",
    # These come from doctest's macros and libstdc++'s own code. g++ checks for deprecations.
    "--extra-arg=-Wno-c2y-extensions",
    "--extra-arg=-Wno-deprecated-declarations",
]
# They may also tune passes of g++ that clang lacks. This has no bearing on a verdict.
IGNORE_TUNING = "--extra-arg=-Wno-ignored-optimization-argument"


def fingerprint(unit: Unit, root: Path, version: str) -> str | None:
    """Covers all that a verdict depends on, apart from system headers and where the checkout is."""
    if unit.headers is None:
        return None
    files = {unit.source, *unit.headers}
    folders = {folder for file in files for folder in file.parents if folder.is_relative_to(root)}
    files.update(path for folder in folders if (path := folder / ".clang-tidy").exists())

    words = [version, *COMMAND]
    # -Werror is left out because every warning is an error here anyway.
    words += [word for command in unit.commands for word in command.arguments if word != "-Werror"]
    words += [f"{file} {hashlib.sha256(file.read_bytes()).hexdigest()}" for file in sorted(files)]
    return hashlib.sha256("\0".join(words).replace(str(root), "").encode()).hexdigest()


@dataclass(frozen=True)
class ClangTidy:
    root: Path
    build: Path
    cache: Path

    def check(self, units: list[Unit]) -> bool:
        """Prints the findings, and returns whether there were none."""
        self.cache.mkdir(parents=True, exist_ok=True)
        version = subprocess.check_output([COMMAND[0], "--version"], text=True).splitlines()[0]
        keyed = [(unit, fingerprint(unit, self.root, version)) for unit in units]
        pending = [(unit, key) for unit, key in keyed if not (key and (self.cache / key).exists())]
        print(f"clang-tidy: {len(pending)} to check, {len(units) - len(pending)} known to be clean")
        with ThreadPoolExecutor(job_count()) as pool:
            verdicts = list(pool.map(lambda item: self.check_one(*item), pending))
        return all(verdicts)

    def check_one(self, unit: Unit, key: str | None) -> bool:
        result = subprocess.run(
            [*COMMAND, IGNORE_TUNING, "-p", self.build, unit.source],
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="")
            return False
        if key:
            (self.cache / key).touch()
        return True
