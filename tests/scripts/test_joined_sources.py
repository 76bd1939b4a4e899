"""cmake/JoinedSources.cmake, on a project of three files."""

import json
import subprocess
from pathlib import Path

from translation_units import parts_of

MODULE = Path(__file__).resolve().parents[2] / "cmake/JoinedSources.cmake"
FILES = {
    "code/main.cpp": "int one(); int two(); int main() { return one() + two(); }",
    "code/one.cpp": "int one() { return 1; }",
    "code/two.cpp": "int two() { return TWO; }",
    "CMakeLists.txt": f"""cmake_minimum_required(VERSION 3.25)
        project(joined CXX)
        add_executable(sum code/main.cpp code/one.cpp code/two.cpp)
        set_property(SOURCE code/two.cpp PROPERTY COMPILE_DEFINITIONS TWO=2)
        include("{MODULE}")
        tenon_join_sources(sum absent)""",
}


def test_files_without_options_of_their_own_are_joined_even_in_a_linked_build_folder(tmp_path):
    source = tmp_path / "my project"
    (source / "code").mkdir(parents=True)
    for name, text in FILES.items():
        (source / name).write_text(text)
    (elsewhere := tmp_path / "another/disk/deeper").mkdir(parents=True)
    (build := source / "build").symlink_to(elsewhere)

    options = ["-GNinja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run(["cmake", "-S", source, "-B", build, *options], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    assert subprocess.run([build / "sum"]).returncode == 3
    commands = json.loads((build / "compile_commands.json").read_text())
    units = [[part.name for part in parts_of(Path(entry["file"]))] for entry in commands]
    assert sorted(units) == [["main.cpp", "one.cpp"], ["two.cpp"]]
