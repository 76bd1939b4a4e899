"""Public models, and graphs that other runtimes have got wrong, on emulated Arm processors."""

from collections import Counter

import pytest

from recorded import assert_near, numbered_files, onnx_models, read_about, read_arrays

# Beyond this, with its inputs and outputs, a model runs only on the Cortex-A76 by default.
SMALL_BYTES = 1_000_000


@pytest.mark.parametrize("cpu", ["cortex-a53", "cortex-a76", "max"])
@pytest.mark.parametrize("name", onnx_models())
def test_agrees_with_the_recorded_outputs(emulated, shared, name, cpu, request):
    folder, about = shared / name, read_about(name)
    is_small = sum(file.stat().st_size for file in folder.rglob("*")) <= SMALL_BYTES
    if not (is_small or cpu == "cortex-a76" or request.config.getoption("--all-arm")):
        pytest.skip("larger models run on the Cortex-A76 alone; run scripts/test --all-arm")

    cases = sorted(folder.glob("case_*"))
    assert cases
    for precision in sorted({"fp32", about.get("precision", "fp32")}):
        steps = Counter()
        for case in cases:
            inputs = numbered_files(case, "input")
            outputs, report = emulated.run(
                folder / about["model"], inputs, "--precision", precision
            )
            label = f"{case.name} in {precision}"
            assert_near(outputs, read_arrays(case, "output"), about["tolerance"], label)
            steps.update({backend["name"]: backend["step_count"] for backend in report["backends"]})
        assert steps["arm_cpu"] > steps["reference"], precision
