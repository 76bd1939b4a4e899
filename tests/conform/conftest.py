import pytest


@pytest.fixture(scope="session")
def erratic_library(build_dir):
    return build_dir / "tests/conform/libtenon_erratic.so"


@pytest.fixture
def erratic(erratic_library):
    """`erratic("abort")` gives the arguments that test the plugin on Abs and Neg in float32."""

    def arguments(does, cases="results/Abs/float32/0,results/Neg/float32"):
        return ["conform", erratic_library, "-O", f"erratic.does={does}", "--filter", cases]

    return arguments
