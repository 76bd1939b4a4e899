import pytest

from workbench import Workbench


@pytest.fixture
def work(tenon, tmp_path):
    return Workbench(tenon, tmp_path)


@pytest.fixture
def faulty(build_dir):
    """`faulty("crashes")` gives the arguments that bring in that plugin of CMakeLists.txt."""
    return lambda name: ["--plugin-dir", build_dir / "tests" / "tools" / name]


@pytest.fixture(scope="session")
def cpu_plugin(build_dir):
    """The name of this build's CPU plugin."""
    libraries = list((build_dir / "lib" / "tenon").glob("libtenon_*_cpu.so"))
    if not libraries:
        pytest.skip("this build has no CPU plugin")
    return libraries[0].stem.removeprefix("libtenon_")
