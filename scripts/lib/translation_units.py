"""What the build compiles: each source file with its commands and the headers that it includes."""

import json
import os
import shlex
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Command:
    directory: Path
    arguments: list[str]


@dataclass(frozen=True)
class Unit:
    source: Path
    # More than one where a file is compiled for several targets or instruction sets.
    commands: list[Command]
    # All but the system's, direct or not. None if the preprocessor failed.
    headers: frozenset[Path] | None


def read_commands(build: Path) -> dict[Path, list[Command]]:
    """Reads CMake's compilation database, leaving out where the object files go."""
    commands = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        arguments = shlex.split(entry["command"])
        output = arguments.index("-o")
        del arguments[output : output + 2]
        commands[Path(entry["file"])].append(Command(Path(entry["directory"]), arguments))
    return commands


def scan(source: Path, commands: list[Command]) -> Unit:
    """Asks the compiler which headers the source includes."""
    headers: set[Path] = set()
    for command in commands:
        result = subprocess.run(
            [*command.arguments, "-MM"],
            cwd=command.directory,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            return Unit(source, commands, None)
        _object_file, *names = shlex.split(result.stdout.replace("\\\n", " "))
        headers.update((command.directory / name).resolve() for name in names)
    return Unit(source, commands, frozenset(headers - {source}))


def scan_all(commands: dict[Path, list[Command]]) -> list[Unit]:
    with ThreadPoolExecutor(job_count()) as pool:
        return list(pool.map(scan, commands.keys(), commands.values()))


def job_count() -> int:
    return len(os.sched_getaffinity(0))
