"""profile's --fusion, --trace and --html."""

import itertools
import os
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest
from onnx import helper

from workbench import node, strict_json, value

QUICK = ["--warmup", 0, "--repeats", 3]
NO_ATTENTION = ["--disable", "recognize_attention,merge_projections"]
SEPARATE = ["--disable", "fusion,recognize_activations,recognize_norms", *NO_ATTENTION]
HOSTILE = "</title></svg></td><script>alert(\"&amp;\")</script><img src='x'><!--"


def encoder(work, scales=("Div",), named=True):
    """A layer of BERT, in pieces, for each spelling of the scale: 8 tokens, 2 heads of 16."""
    random = np.random.default_rng(0)
    nodes = []
    constants = {
        "heads": np.int64([1, 8, 2, 16]),
        "flat": np.int64([1, 8, 32]),
        "Div": np.float32(4),
        "Mul": np.float32(0.25),
        "root2": np.float32(2**0.5),
        "one": np.float32(1),
        "half": np.float32(0.5),
    }

    def layer(x, scale):
        def add(op, inputs, name, **attributes):
            nodes.append(node(op, inputs, f"{scale}.{name}", **attributes))
            return f"{scale}.{name}"

        def dense(x, name, rows=32, columns=32):
            weights, bias = f"{scale}.{name}.w", f"{scale}.{name}.b"
            constants[weights] = random.standard_normal((rows, columns), np.float32) / 8
            constants[bias] = random.standard_normal(columns, np.float32)
            return add("Add", [add("MatMul", [x, weights], name), bias], f"{name}_bias")

        def heads(name, perm):
            split = add("Reshape", [dense(x, name), "heads"], f"{name}_split")
            return add("Transpose", [split], f"{name}_heads", perm=perm)

        q, k, v = heads("q", [0, 2, 1, 3]), heads("k", [0, 2, 3, 1]), heads("v", [0, 2, 1, 3])
        scaled = add(scale, [add("MatMul", [q, k], "scores"), scale], "scaled")
        weights = add("Softmax", [add("Add", [scaled, "mask"], "masked")], "softmax", axis=-1)
        mixed = add("Transpose", [add("MatMul", [weights, v], "mix")], "back", perm=[0, 2, 1, 3])
        attended = add("Add", [dense(add("Reshape", [mixed, "flat"], "join"), "out"), x], "skip1")
        up = dense(attended, "up", columns=64)
        erf = add("Erf", [add("Div", [up, "root2"], "div")], "erf")
        gate = add("Mul", [up, add("Add", [erf, "one"], "plus")], "gate")
        down = dense(add("Mul", [gate, "half"], "gelu"), "down", rows=64)
        return add("Add", [down, attended], "skip2")

    result = "x"
    for scale in scales:
        result = layer(result, scale)
    for each in [] if named else nodes:
        each.name = ""
    inputs = [value("x", [1, 8, 32]), value("mask", [1, 1, 1, 8])]
    return work.model(nodes, inputs, [value(result, [1, 8, 32])], **constants)


def by_name(items):
    return {each["name"]: each for each in items}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = Counter()
        self.attributes = set()
        self.text = ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def fusion(work, cpu_plugin):
    strict = ["--backend", cpu_plugin, "--strict"]
    return lambda *arguments: work.tenon.json("profile", *arguments, "--fusion", *strict, *QUICK)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("scale", ["Div", "Mul"])
def test_a_layer_has_seven_matmul_fusions_in_four_kinds(work, fusion, scale, named):
    found = fusion(encoder(work, [scale], named), *NO_ATTENTION)["fusions"]
    parts = Counter(
        (each["kind"], " ".join(op for part in each["parts"] for op in part["ops"]))
        for each in found
    )
    scaled = next(kind for kind, _ in parts if kind in ("MatMul+Div+Add", "MatMul+Mul+Add"))
    assert parts == {
        ("MatMul+Add", "MatMul Add"): 3,
        (scaled, scaled.replace("+", " ")): 1,
        ("MatMul+Add+Add", "MatMul Add Add"): 2,
        ("MatMul+Add+Gelu", "MatMul Add Div Erf Add Mul Mul"): 1,
    }


def test_both_spellings_of_the_scale_are_one_kind(work, fusion):
    kinds = fusion(encoder(work, ["Div", "Mul"]), *NO_ATTENTION)["kinds"]
    assert sorted(kind["fused_steps"] for kind in kinds) == [2, 2, 4, 6]


def test_attention_and_the_merged_projections_list_their_parts(work, fusion):
    parts = {
        each["kind"]: {part["name"][len("Div.") : -len("_node")] for part in each["parts"]}
        for each in fusion(encoder(work))["fusions"]
    }
    assert parts["MatMul+Add (merged QKV)"] == {"q", "k", "v", "q_bias", "k_bias", "v_bias"}
    assert parts["Attention"] >= {"scores", "scaled", "masked", "softmax", "mix"}


@pytest.mark.parametrize("disabled", [[], NO_ATTENTION])
def test_every_step_of_both_runs_is_counted_once(work, fusion, disabled):
    model = encoder(work)
    report = fusion(model, *disabled)
    groups = report["fusions"] + report["other_operators"]
    for side, arguments in (("fused", disabled), ("separate", SEPARATE)):
        steps = work.tenon.json("explain", model, *arguments)["steps"]
        assert sum(each[f"{side}_steps"] for each in groups) == len(steps)

    totals = by_name(report["totals"])
    both = totals["fusions"]["fused_ms"] + totals["other operators"]["fused_ms"]
    assert both == pytest.approx(report["steps_ms"])
    assert min(totals["whole model"][key] for key in ("fused_ms", "separate_ms")) > 0
    for each in report["fusions"]:
        assert each["separate_ms"] == pytest.approx(sum(part["ms"] for part in each["parts"]))
        assert each["saved_ms"] == pytest.approx(each["separate_ms"] - each["fused_ms"])
        assert each["speedup"] == pytest.approx(each["separate_ms"] / each["fused_ms"])


def test_the_two_steps_of_one_gemm_are_its_parts(work, fusion):
    constants = {"w": np.ones((4, 4), np.float32), "b": np.ones(4, np.float32)}
    nodes = [node("Gemm", ["x", "w", "b"], "y")]
    model = work.model(nodes, [value("x", [4, 4])], [value("y", [4, 4])], **constants)
    (only,) = fusion(model)["fusions"]
    assert [(part["name"], part["ops"]) for part in only["parts"]] == [
        ("y_node", ["MatMul"]),
        ("y_node", ["Add"]),
    ]


def test_a_backend_without_fusions_shows_only_what_passes_merged(work):
    arguments = ["profile", encoder(work), "--fusion", "--backend", "reference", *NO_ATTENTION]
    assert [each["kind"] for each in work.tenon.json(*arguments, *QUICK)["fusions"]] == ["Gelu"]
    assert "1 fusion in 1 kind" in work.tenon(*arguments, *QUICK).stdout
    assert "nothing was fused" in work.tenon(*arguments, *SEPARATE, *QUICK).stdout


def test_one_run_claims_no_knowledge_of_the_noise(work):
    report = work.tenon.json("profile", encoder(work), "--fusion", "--repeats", 1)
    noise = {(each["fused_noise_ms"], each["within_noise"]) for each in report["fusions"]}
    assert noise == {(None, True)}


@pytest.fixture
def hostile(work, faulty):
    """Neg runs on sloppy, which declines Exp."""
    nodes = [helper.make_node("Neg", [HOSTILE], ["n"], name=HOSTILE), node("Exp", ["n"], "y")]
    model = work.model(nodes, [value(HOSTILE, [4])], [value("y", [4])])
    return ["profile", model, *faulty("sloppy"), "--backend", "sloppy,reference", *QUICK]


def test_the_trace_has_a_track_for_each_backend(work, hostile):
    path = work.path(".json")
    work.tenon(*hostile, "--trace", path)
    events = strict_json(path.read_text())["traceEvents"]
    tracks = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    steps = [(each["name"], tracks[each["tid"]]) for each in events if each["ph"] == "X"]
    assert steps == [(HOSTILE, "sloppy"), ("y_node", "reference")]


def test_the_traces_steps_follow_each_other_in_microseconds(work):
    path = work.path(".json")
    report = work.tenon.json("profile", encoder(work), "--repeats", 1, "--trace", path)
    events = [each for each in strict_json(path.read_text())["traceEvents"] if each["ph"] == "X"]
    expected = [1000 * step["ms"] for step in report["steps"]]
    assert [each["dur"] for each in events] == pytest.approx(expected, abs=1e-3)
    for first, second in itertools.pairwise(events):
        assert first["ts"] + first["dur"] <= second["ts"] + 1e-6


def test_the_page_keeps_names_as_text_and_gives_refusals(work, hostile):
    path = work.path(".html")
    work.tenon(*hostile, "--fusion", "--html", path)
    page = Page(path)
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert page.tags["rect"] == 2
    # As the input, and in the timeline, the placement and the steps' times.
    assert page.text.count(HOSTILE) == 4
    assert "sloppy declined Exp: only Neg and Abs are implemented" in page.text


def test_the_page_charts_each_kind_of_fusion(work, fusion):
    path = work.path(".html")
    report = fusion(encoder(work), *NO_ATTENTION, "--html", path)
    page = Page(path)
    assert page.tags["rect"] == len(report["steps"]) + 2 * 4
    assert "2 \N{MULTIPLICATION SIGN} MatMul+Add+Add" in page.text


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_a_path_that_is_no_ordinary_file_fails_and_nothing_is_written(work, make):
    model, old, taken = work.subtraction(), work.file(b"old"), work.path("")
    make(taken)
    message = work.tenon("profile", model, "--trace", old, "--html", taken, status=1).stderr
    assert str(taken) in message
    assert old.read_bytes() == b"old"
    assert set(work.folder.iterdir()) == {model, old, taken}


def test_the_trace_and_the_page_cannot_share_a_file(work):
    path = work.path("")
    arguments = ["profile", work.subtraction(), "--trace", path, "--html", path]
    assert "its own file" in work.tenon(*arguments, status=1).stderr


@pytest.fixture
def pretended(work, faulty):
    """Two steps on the plugin whose times pretend_plugin.cpp fixes."""
    nodes = [node("Abs", ["x"], "a"), node("Neg", ["a"], "y")]
    model = work.model(nodes, [value("x", [2])], [value("y", [2])])
    return [model, *faulty("pretend"), "--backend", "pretend", "--no-cache"]


def test_kernels_transfers_and_waiting_are_kept_apart(work, pretended):
    backend = work.tenon.json("explain", *pretended)["backends"][0]
    times = [backend[f"{kind}_ms"] for kind in ("kernel", "transfer", "wait")]
    assert times == pytest.approx([0.6, 0.07, 0.64])

    report = work.tenon.json("profile", *pretended, "--fusion", *QUICK)
    assert [step["ms"] for step in report["steps"]] == pytest.approx([0.3, 0.3])
    assert [report["steps_ms"], report["transfer_ms"], report["wait_ms"]] == pytest.approx(times)
    totals = by_name(report["totals"])
    assert totals["transfers"]["separate_ms"] == pytest.approx(0.07)
    assert totals["waiting"]["fused_ms"] == pytest.approx(0.64)
    text = work.tenon("profile", *pretended, *QUICK).stdout
    assert "Transfers took another 0.0700 ms" in text
    assert "0.640 ms waiting" in text


def test_transfers_and_waiting_have_tracks_of_their_own(work, pretended):
    trace, html = work.path(".json"), work.path(".html")
    work.tenon("profile", *pretended, *QUICK, "--trace", trace, "--html", html)
    events = strict_json(trace.read_text())["traceEvents"]
    tracks = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    spans = sorted((each for each in events if each["ph"] == "X"), key=lambda each: each["ts"])
    assert {
        (tracks[each["tid"]], each["name"], round(each["ts"] - spans[0]["ts"]), round(each["dur"]))
        for each in spans
    } == {
        ("pretend transfers", "transfer", 0, 30),
        ("pretend", "a_node", 30, 300),
        ("pretend", "y_node", 330, 300),
        ("pretend transfers", "transfer", 630, 40),
        ("pretend waiting", "wait", 30, 640),
    }
    assert all(track in Page(html).text for track in tracks.values())


@pytest.mark.parametrize("command", ["explain", "bench", "profile", "diff"])
def test_a_gpu_plugin_on_a_cpu_is_not_taken_for_a_gpu(work, pretended, command):
    arguments = [command, *pretended, *(QUICK if command in ("bench", "profile") else [])]
    assert "pretend: Pretend One (class cpu)" in work.tenon(*arguments).stdout
    backend = work.tenon.json(*arguments)["backends"][0]
    assert (backend["device"], backend["class"]) == ("Pretend One", "cpu")
