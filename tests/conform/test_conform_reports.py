"""The reports of `tenon conform`, for a plugin whose every word needs escaping."""

from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

CASES = "results/Abs/float32/0,results/Neg/float32/0,results/Exp/float32/0"

# The escape character and what is not UTF-8, or not XML, are replaced.
AWKWARD = "<b>&\"'?[31m \ufffd \ufffd ]]>"


def test_the_text_says_what_was_tested_and_how_to_repeat_a_failure(tenon, erratic):
    text = tenon(*erratic("err", CASES), status=1, errors="replace").stdout
    for words in [
        "erratic 1.0",
        "Erratic <One>",
        "held to fp32 arithmetic",
        "float32 2^-20",
        "FAILED results/Abs/float32/0: wrong-result",
        "is -1234, but should be",
        "-O erratic.does=err --filter results/Abs/float32/0\n",
        "1 passed, 1 failed, 0 crashed, 1 declined; coverage 66.6%",
    ]:
        assert words in text
    assert "\x1b" not in text


def test_half_precision_loosens_nothing_for_a_device_without_it(tenon, erratic):
    report = tenon.json(*erratic("nothing", CASES), "--precision", "fp16")
    assert report["precision"] == "fp32"
    assert report["tolerances"]["units"]["float32"] == 2**-20


@pytest.mark.parametrize(("does", "element"), [("err", "failure"), ("abort", "error")])
def test_junit_has_each_case_and_counts_that_agree(tenon, erratic, tmp_path, does, element):
    file = tmp_path / "new" / "report.xml"
    tenon.json(*erratic(does, CASES), "--junit", file, status=1)
    suite = ElementTree.parse(file).find("testsuite")
    cases = {case.get("name").split("/")[1]: list(case) for case in suite.iter("testcase")}
    assert {name: [each.tag for each in inner] for name, inner in cases.items()} == {
        "Abs": [element],
        "Neg": [],
        "Exp": ["skipped"],
    }
    assert [suite.get(key) for key in ("tests", f"{element}s", "skipped")] == ["3", "1", "1"]
    assert cases["Exp"][0].get("message").endswith(AWKWARD)
    assert f"last words {AWKWARD}" in cases["Abs"][0].text
    assert list(file.parent.iterdir()) == [file]


def test_junit_fails_when_only_the_coverage_does(tenon, erratic, tmp_path):
    file = tmp_path / "report.xml"
    tenon.json(*erratic("nothing", CASES), "--min-coverage", 90, "--junit", file, status=1)
    (failure,) = ElementTree.parse(file).iter("failure")
    assert "below --min-coverage 90" in failure.get("message")


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags = set()
        self.text = ""
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        assert not {"src", "href"} & dict(attrs).keys()

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_shows_markup_as_text(tenon, erratic, tmp_path):
    file = tmp_path / "report.html"
    tenon.json(*erratic("err", CASES), "--html", file, status=1)
    page = Page(file)
    assert not page.tags & {"b", "one", "script", "link"}
    for words in ["Erratic <One>", AWKWARD, "--filter results/Abs/float32/0", "66.6%", "FAILED"]:
        assert words in page.text


def test_the_command_needs_nothing_but_its_own_files(tenon, build_dir):
    assert bytes(build_dir / "lib" / "tenon") not in tenon.program.read_bytes()
