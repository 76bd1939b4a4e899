"""What the build compiles: each source file with its commands and the headers that it includes."""

import json
import os
import re
import shlex
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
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


def parts_of(source: Path) -> list[Path]:
    """The files, all of one folder, that JoinedSources.cmake has joined; or else the source."""
    if source.parent.parent.name != "joined":
        return [source]
    return [(source.parent / name).resolve() for name in re.findall('"(.*)"', source.read_text())]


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


@dataclass
class Selection:
    """The units that are chosen from one build."""

    build: Path
    # Of the sources that are not chosen.
    commands: dict[Path, list[Command]]
    units: list[Unit] = field(default_factory=list)
    scanned: dict[Path, Unit] = field(default_factory=dict)

    def covers(self, file: Path) -> bool:
        return any(file == unit.source or file in (unit.headers or ()) for unit in self.units)

    def choose_if_it_includes(self, source: Path, header: Path) -> bool:
        if source not in self.scanned:
            self.scanned[source] = scan(source, self.commands[source])
        if header not in (self.scanned[source].headers or ()):
            return False
        self.units.append(self.scanned[source])
        del self.commands[source]
        return True


def cover(files: list[Path], selections: list[Selection]) -> None:
    """Chooses each source from the first build that has it, and an includer of each header."""

    def is_missed(file: Path) -> bool:
        return not any(selection.covers(file) for selection in selections)

    for selection in selections:
        missed = set(filter(is_missed, files))
        sources = [source for source in selection.commands if missed.intersection(parts_of(source))]
        selection.units += scan_all({file: selection.commands.pop(file) for file in sources})

    for header in filter(is_missed, (file for file in files if file.suffix in (".h", ".hpp"))):
        # The nearest sources are the likeliest to include it, and the smallest the quickest.
        candidates = sorted(
            (-len(set(part.parents) & set(header.parents)), part.stat().st_size, index, source)
            for index, selection in enumerate(selections)
            for source in selection.commands
            if not (part := parts_of(source)[0]).is_relative_to(selection.build)
        )
        for *_, index, source in candidates:
            if selections[index].choose_if_it_includes(source, header):
                break


def job_count() -> int:
    return len(os.sched_getaffinity(0))
