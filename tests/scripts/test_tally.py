"""The closing line of scripts/test, from reports that CTest and pytest really wrote."""

import subprocess
import sys

from tally import Tally


def tally_of(report):
    tally = Tally()
    tally.add_report(report)
    return tally


def test_ctest_skips_are_counted_and_a_missing_program_is_a_failure(tmp_path):
    (tmp_path / "CTestTestfile.cmake").write_text(
        """
        add_test(passes true)
        add_test(fails false)
        add_test(missing /no/such/program)
        add_test(skips sh -c "echo no AVX-512; exit 77")
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
        """
    )
    subprocess.run(["ctest", "--output-junit", "report.xml"], cwd=tmp_path, check=False)

    lines = tally_of(tmp_path / "report.xml").lines()

    assert lines[0] == "skipped 1: skips: no AVX-512"
    assert lines[-1] == "1 passed, 2 failed, 1 skipped"


def test_a_doctest_program_counts_as_its_cases(tmp_path):
    (tmp_path / "output").write_text(
        "gemm_test.cpp:9: MESSAGE: skipped: no AVX-512\n"
        "[doctest] test cases:  12 |  12 passed | 0 failed | 2 skipped\n"
    )
    (tmp_path / "CTestTestfile.cmake").write_text(
        """
        add_test(kernels cat output)
        add_test(dies_at_exit sh -c "echo 'test cases: 1 | 1 passed | 0 failed | 0 skipped'; false")
        """
    )
    subprocess.run(["ctest", "--output-junit", "report.xml"], cwd=tmp_path, check=False)

    lines = tally_of(tmp_path / "report.xml").lines()

    assert "skipped 1: kernels: no AVX-512" in lines
    assert lines[-1] == "12 passed, 1 failed, 3 skipped"


def test_pytest_errors_are_failures_and_skips_are_grouped_by_reason(tmp_path):
    (tmp_path / "test_sample.py").write_text(
        "import pytest\n"
        "def test_passes(): pass\n"
        "def test_fails(): assert False\n"
        "def test_errs(unknown_fixture): pass\n"
        "@pytest.mark.parametrize('n', range(3))\n"
        "def test_skips(n): pytest.skip('no corpus')\n"
    )
    command = [sys.executable, "-m", "pytest", "--junitxml=report.xml"]
    subprocess.run(command, cwd=tmp_path, check=False)

    lines = tally_of(tmp_path / "report.xml").lines()

    assert lines[0] == "skipped 3: no corpus"
    assert lines[-1] == "1 passed, 2 failed, 3 skipped"


def test_a_runner_that_left_no_report_is_a_failure(tmp_path):
    assert tally_of(tmp_path / "pytest.xml").lines() == [
        "failed: pytest crashed or ran no test",
        "0 passed, 1 failed, 0 skipped",
    ]
