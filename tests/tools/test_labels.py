"""`tenon run --labels`."""

import numpy as np
import pytest

NAMES = ["tench", "猫", "café au lait", "great white shark, man-eater", "ox", "hen", "eel"]
TEXT = "\n".join(NAMES) + "\n"
SCORES = np.float32([[1, 6, 5, 4, -2, 2, 3]])
BEST = [1, 2, 3, 6, 5]
PROBABILITIES = np.exp(SCORES) / np.exp(SCORES).sum()


def arguments(work, content, scores=SCORES):
    model = work.identity(scores.shape, scores.dtype)
    return ["run", model, "-i", work.array(scores), "--labels", work.file(content)]


def top(work, content, scores=SCORES):
    return work.tenon.json(*arguments(work, content, scores))["top"]


@pytest.mark.parametrize(
    ("scores", "treatment", "words"),
    [
        (SCORES, "softmax", "softmax applied"),
        (SCORES + 1000, "softmax", "softmax applied"),
        (np.log(PROBABILITIES), "softmax", "softmax applied"),
        (PROBABILITIES, "as_given", "probabilities already"),
        (PROBABILITIES.reshape(1, 7, 1, 1), "as_given", "probabilities already"),
    ],
)
def test_softmax_is_applied_only_where_the_model_has_none(work, scores, treatment, words):
    ranking = top(work, TEXT.encode(), scores)
    assert ranking["probabilities"] == treatment
    assert [each["class"] for each in ranking["rows"][0]] == BEST
    probabilities = [each["probability"] for each in ranking["rows"][0]]
    assert probabilities == pytest.approx(PROBABILITIES[0, BEST], rel=1e-5)

    text = work.tenon(*arguments(work, TEXT.encode(), scores)).stdout
    assert words in text
    assert f"{PROBABILITIES.max():.2%}      1  猫" in text


def test_each_item_of_a_batch_is_ranked(work):
    rows = top(work, TEXT.encode(), np.concatenate([SCORES, -SCORES]))["rows"]
    assert [row[0]["label"] for row in rows] == ["猫", "ox"]


@pytest.mark.parametrize("scores", [np.uint8([3, 0, 9]), np.float32([3, np.nan, 9])])
def test_integers_and_nan_are_ranked_without_probabilities(work, scores):
    row = top(work, b"a\nb\nc", scores)["rows"][0]
    assert [(each["label"], each["probability"]) for each in row] == [
        (label, None) for label in "cab"
    ]


@pytest.mark.parametrize(
    "content",
    [
        TEXT.strip().encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", "\r\r\n").encode(),
        TEXT.replace("\n", " \t\n").encode(),
        f"\n{TEXT}\n \n\n".encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + TEXT).encode("utf-16-be"),
        TEXT.encode("utf-16-le"),
        TEXT.encode("utf-16-be"),
        TEXT.encode("utf-32"),
    ],
    ids=lambda content: content[:12].hex(),
)
def test_labels_are_the_same_however_they_were_saved(work, content):
    row = top(work, content, np.float32([9, 8, 7, 6, 0, 0, 5]))["rows"][0]
    assert [each["label"] for each in row] == [*NAMES[:4], NAMES[6]]


def test_a_windows_code_page_is_read_with_a_warning(work):
    result = work.tenon(*arguments(work, "café\nœuf\n".encode("cp1252"), np.float32([1, 2])))
    assert "café" in result.stdout
    assert "œuf" in result.stdout
    assert "Windows-1252" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_characters_of_every_length_survive(work, encoding):
    name = "~\u0080\u07ff\u0800\ud7ff\ue000\uffff\U00010000\U0001f408\U0010ffff"
    content = f"\ufeff{name}\nb\n".encode(encoding)
    assert top(work, content, np.float32([2, 1]))["rows"][0][0]["label"] == name


@pytest.mark.parametrize(
    "name",
    [
        bytes(range(128, 256)).decode("cp1252", "ignore").encode("cp1252"),
        # Nearly UTF-8: too long a form, a surrogate, past the last character, and cut short.
        b"\xc0\xaf",
        b"\xed\xa0\x80",
        b"\xf4\x91\x80\x80",
        b"\xe2\x82",
    ],
    ids=lambda name: name[:4].hex(),
)
def test_what_is_not_utf_8_is_read_as_windows_1252(work, name):
    row = top(work, b"a\n" + name, np.float32([1, 2]))["rows"][0]
    assert row[0]["label"] == name.decode("cp1252")


def test_a_blank_line_can_be_a_nameless_class(work):
    row = top(work, b"\ncat\n\ndog\n\n", np.float32([1, 4, 2, 3]))["rows"][0]
    assert [each["label"] for each in row] == ["cat", "dog", "", ""]


@pytest.mark.parametrize(("count", "words"), [(6, "background"), (8, "heading"), (3, "own labels")])
def test_a_count_that_does_not_match_is_an_error(work, count, words):
    message = work.tenon(*arguments(work, b"name\n" * count), status=1).stderr
    assert f"{count} labels" in message
    assert '"y" has 7 scores' in message
    assert words in message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"<!doctype html>\n" * 7, "HTML"),
        (b'[\n"a",\n"b",\n"c",\n"d",\n"e"\n]\n', "JSON"),
        (b"\x93NUMPY\x01\x00\x81", "not text"),
        (b"\xff\xfea\0b", "not text"),
        (b"\xff\xfe\0\xd8a\0", "not text"),
        (b"\xff\xfea\0\0\xdc", "not text"),
        (b"\xff\xfe\0\0\0\0\x11\0", "not text"),
    ],
)
def test_a_file_that_holds_no_labels_is_refused(work, content, words):
    assert words in work.tenon(*arguments(work, content), status=1).stderr
