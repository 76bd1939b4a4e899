"""The template, copied from an installed SDK, built against it, and installed beside it."""

import pytest

from onnx_graphs import assert_same, floats, i64, make_model, node, run_oracle
from recorded import assert_near, numbered_files, read_about, read_arrays
from vendor import call, exports_of, input_arguments, operators_on, run_and_explain, save_case


@pytest.fixture(scope="module")
def shipped(kit, tmp_path_factory):
    """A kit to which the plugin's own install rule has added it."""
    folder = tmp_path_factory.mktemp("template")
    shipped = kit.copied_to(folder / "prefix")
    library = shipped.build(shipped.prefix / "share/tenon/template", folder / "my plugin")
    call("cmake", "--install", library.parent, "--prefix", shipped.prefix)
    return shipped


@pytest.fixture
def classifier(tmp_path):
    """The arguments for a small residual network, and ONNX Runtime's outputs."""
    nodes = [
        node("Conv", "x w1 b1", "c1", pads=[2, 0, 1, 1], strides=[2, 1], dilations=[1, 2]),
        node("Relu", "c1", "r1"),
        node("Conv", "r1 w2", "c2", pads=[1, 1, 1, 1]),
        node("Add", "c2 r1", "sum"),
        node("Relu", "sum", "r2"),
        node("Conv", "r2 w3", "c3", group=5),
        node("Reshape", "c3 rows", "flat"),
        node("MatMul", "flat w4", "m1"),
        node("Relu", "m1", "r3"),
        node("Gemm", "r3 w5", "y", transB=1),
    ]
    shapes = {"w1": (5, 3, 3, 2), "b1": (5,), "w2": (5, 5, 3, 3), "w3": (5, 1, 1, 1)}
    shapes |= {"w4": (175, 6), "w5": (4, 6)}
    constants = {name: floats(*shape) / 4 for name, shape in shapes.items()}
    feeds = {"x": floats(2, 3, 9, 8)}
    model = make_model(nodes, feeds, "y", {**constants, "rows": i64(2, -1)})
    return [*save_case(tmp_path, model, feeds), "--backend", "example"], run_oracle(model, feeds)


def test_it_exports_one_symbol_and_loads(shipped):
    library = shipped.plugin_folder / "libtenon_example.so"
    assert exports_of(library) == ["tenon_plugin_entry"]
    (found,) = [x for x in shipped.tenon.json("plugins")["plugins"] if x["name"] == "example"]
    assert (found["path"], found["usable"], found["version"]) == (str(library), True, "0.1.0")
    assert [option["key"] for option in found["options"]] == ["gflops"]


@pytest.mark.parametrize("fuses", [True, False])
def test_it_takes_part_of_a_model(shipped, classifier, tmp_path, fuses):
    arguments, expected = classifier
    arguments += [] if fuses else ["--disable", "fusion"]
    outputs, steps = run_and_explain(shipped.tenon, tmp_path, *arguments)
    assert_same(outputs, expected)
    chains = [["Conv", "Relu"], ["Conv"], ["Add", "Relu"], ["MatMul", "Relu"], ["MatMul"]]
    taken = [ops for ops in operators_on(steps, "example") if ops != ["Reshape"]]
    assert taken == (chains if fuses else [[op] for chain in chains for op in chain])
    reasons = [refusal["reason"] for step in steps for refusal in step["declined"]]
    assert "only 2-D convolutions of one group are implemented" in reasons


@pytest.mark.parametrize("name", ["mnist_cntk", "resnet8_tf2onnx"])
def test_it_takes_part_of_a_real_model(shipped, shared, tmp_path, name):
    case = shared / "corpus" / name / "case_0"
    about = read_about(f"corpus/{name}")
    arguments = [case.parent / about["model"], *input_arguments(numbered_files(case, "input"))]
    outputs, steps = run_and_explain(shipped.tenon, tmp_path, *arguments, "--backend", "example")
    assert_near(outputs, read_arrays(case, "output"), about["tolerance"])
    products = [step for step in steps if {"Conv", "MatMul"} & set(step["ops"])]
    assert {step["backend"] for step in products} == {"example"}
    assert {step["backend"] for step in steps} != {"example"}


@pytest.mark.parametrize(("gflops", "wins"), [(1e6, True), (1e-6, False)])
def test_its_costs_decide_where_auto_puts_a_product(shipped, tmp_path, gflops, wins):
    feeds = {"x": floats(256, 512)}
    model = make_model([node("MatMul", "x w")], feeds, "y", {"w": floats(512, 512)})
    options = ["--backend", "auto,example,reference", "--no-measure", f"-Oexample.gflops={gflops}"]
    steps = shipped.tenon.json("explain", *save_case(tmp_path, model, feeds), *options)["steps"]
    assert [step["backend"] for step in steps] == ["example" if wins else "reference"]


def test_it_conforms(shipped):
    assert shipped.conform("example") >= {"convolution", "matmul", "elementwise", "graphs"}


def test_a_wrong_setting_stops_the_load(shipped, classifier):
    result = shipped.tenon("run", *classifier[0], "-O", "example.gflops=fast", status=1)
    assert 'gflops is "fast"; give a positive number' in result.stderr
