"""Adds up JUnit reports from CTest and pytest: `tally.py REPORT...`. Status 1 if a test failed.

A doctest program counts as the test cases in it.
"""

import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

DOCTEST_SUMMARY = re.compile(
    r"test cases: *\d+ \| *(\d+) passed \| *(\d+) failed \| *(\d+) skipped"
)
# How a doctest case that finds at run time that it cannot go on says so, before it returns.
DOCTEST_SKIP = re.compile(r"MESSAGE: skipped: (.*)")


@dataclass
class Tally:
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    skip_reasons: Counter[str] = field(default_factory=Counter)

    def add_report(self, path: Path) -> None:
        try:
            cases = list(ElementTree.parse(path).iter("testcase"))
        except (OSError, ElementTree.ParseError):
            cases = []
        if not cases:
            self.failed.append(f"{path.stem} crashed or ran no test")
        for case in cases:
            self.add_case(case)

    def add_case(self, case: ElementTree.Element) -> None:
        name = case.get("name", "")
        skipped = case.find("skipped")
        reason = "" if skipped is None else skipped.get("message", "")
        output = case.findtext("system-out", "")
        failed = case.find("failure") is not None or case.find("error") is not None
        if summary := DOCTEST_SUMMARY.search(output):
            passed, failures, marked = map(int, summary.groups())
            reasons = [f"{name}: {why}" for why in DOCTEST_SKIP.findall(output)]
            self.passed += max(0, passed - len(reasons))
            self.skip_reasons.update(reasons + [f"{name}: marked with doctest::skip"] * marked)
            self.failed += [f"a case of {name}"] * max(failures, failed)
        elif failed:
            self.failed.append(name)
        elif case.get("status") == "disabled":
            self.skip_reasons[f"{name} is disabled"] += 1
        elif case.get("status") == "notrun":
            # CTest writes a missing program as skipped too. A real skip names the SKIP_ property.
            if reason.startswith("SKIP_"):
                self.skip_reasons[f"{name}: {output.strip()}"] += 1
            else:
                self.failed.append(f"{name}: {reason}")
        elif skipped is not None:
            self.skip_reasons[reason] += 1
        else:
            self.passed += 1

    def lines(self) -> list[str]:
        return [
            *(f"skipped {count}: {reason}" for reason, count in self.skip_reasons.most_common()),
            *(f"failed: {name}" for name in self.failed),
            f"{self.passed} passed, {len(self.failed)} failed, {self.skip_reasons.total()} skipped",
        ]


def main() -> int:
    tally = Tally()
    for report in sys.argv[1:]:
        tally.add_report(Path(report))
    print("", *tally.lines(), sep="\n")
    return 1 if tally.failed else 0


if __name__ == "__main__":
    sys.exit(main())
