"""The C API from a C99 program, and its wrapper from a C++ one."""

import subprocess

from onnx import TensorProto, helper, save


def test_a_c_program_runs_a_model_and_hears_of_its_faults(build_dir, tmp_path):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n"]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y])
    path = tmp_path / "relu.onnx"
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)]), path)

    program = build_dir / "tests" / "c_api_client"
    result = subprocess.run([program, path], capture_output=True, text=True, check=True)
    assert result.stdout.splitlines() == [
        "log: opened reference on any CPU",
        "input x has extent -1",
        'error 2: the model has no input "z"; its inputs are "x"',
        "y = 0 2 0",
    ]


def test_the_wrapper_runs_submits_and_traces_with_the_same_arguments(build_dir, tmp_path):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [3]) for name in "xy")
    z = helper.make_tensor_value_info("z", TensorProto.BOOL, [3])
    nodes = [
        helper.make_node("Relu", ["x"], ["y"]),
        helper.make_node("Cast", ["x"], ["z"], to=TensorProto.BOOL),
    ]
    graph = helper.make_graph(nodes, "relu", [x], [y, z])
    path = tmp_path / "relu.onnx"
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)]), path)

    program = build_dir / "tests" / "cpp_api_client"
    result = subprocess.run([program, path], capture_output=True, text=True, check=True)
    *lines, last = result.stdout.splitlines()
    assert len(lines) == 13
    for form, *results in (line.split("|") for line in lines):
        has_wrong_count = form in ("{}", "{view, device}")
        assert results == ["error 2" if has_wrong_count else "0 2 0"] * 3, form
    assert last == "ended: true true false"
