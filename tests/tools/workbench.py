"""Small models and files in a scratch folder, for the tests of the tenon command."""

import itertools
import json

import numpy as np
from onnx import helper, numpy_helper


def value(name, shape, dtype=np.float32):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def node(op, inputs, output, **attributes):
    """The node is named after its output."""
    return helper.make_node(op, inputs, [output], name=f"{output}_node", **attributes)


def strict_json(text):
    """Python's parser would accept NaN and Infinity, which JSON does not have."""

    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    result = json.loads(text, parse_constant=refuse)
    assert isinstance(result, dict)
    return result


class Workbench:
    def __init__(self, tenon, folder):
        self.tenon = tenon
        self.folder = folder
        self.numbers = itertools.count()

    def path(self, suffix):
        return self.folder / f"file{next(self.numbers)}{suffix}"

    def file(self, content, suffix=""):
        path = self.path(suffix)
        path.write_bytes(content)
        return path

    def array(self, array):
        path = self.path(".npy")
        np.save(path, array)
        return path

    def model(self, nodes, inputs, outputs, **constants):
        weights = [numpy_helper.from_array(array, name) for name, array in constants.items()]
        graph = helper.make_graph(nodes, "test", inputs, outputs, weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
        return self.file(model.SerializeToString(), ".onnx")

    def identity(self, shape, dtype=np.float32, name="x"):
        return self.model(
            [node("Identity", [name], "y")], [value(name, shape, dtype)], [value("y", shape, dtype)]
        )

    def subtraction(self, first="a", second="b"):
        inputs = [value(first, [2]), value(second, [2])]
        return self.model([node("Sub", [first, second], "y")], inputs, [value("y", [2])])

    def product(self, weights):
        """Any number of rows times the weights."""
        inputs = [value("x", ["n", len(weights)], weights.dtype)]
        outputs = [value("y", None, weights.dtype)]
        return self.model([node("MatMul", ["x", "w"], "y")], inputs, outputs, w=weights)

    def convolutions(self):
        """Two padded 3x3 convolutions, 3 to 8 to 4 channels of 16x16, with a Relu after each."""
        random = np.random.default_rng(0)
        nodes = [
            node("Conv", ["x", "w1"], "conv1", pads=[1] * 4),
            node("Relu", ["conv1"], "relu1"),
            node("Conv", ["relu1", "w2"], "conv2", pads=[1] * 4),
            node("Relu", ["conv2"], "y"),
        ]
        return self.model(
            nodes,
            [value("x", [1, 3, 16, 16])],
            [value("y", [1, 4, 16, 16])],
            w1=random.standard_normal((8, 3, 3, 3), np.float32),
            w2=random.standard_normal((4, 8, 3, 3), np.float32),
        )

    def output(self, model, *arguments):
        """The first output that `tenon run` writes."""
        folder = self.path("")
        self.tenon("run", model, *arguments, "-o", folder)
        return np.load(folder / "output_0.npy")

    def samples(self, samples):
        """A calibration folder. A sample is an array, or a dictionary of them by file name."""
        folder = self.path("")
        folder.mkdir()
        for index, sample in enumerate(samples):
            if isinstance(sample, dict):
                (folder / str(index)).mkdir()
                for name, array in sample.items():
                    np.save(folder / str(index) / f"{name}.npy", array)
            else:
                np.save(folder / f"{index}.npy", sample)
        return folder

    def quantize(self, model, samples, *arguments, **settings):
        """The JSON of `tenon quantize`, for a list of samples or a folder."""
        folder = self.samples(samples) if isinstance(samples, list) else samples
        arguments = ["--calibration", folder, "-o", self.path(".tenon"), *arguments]
        return strict_json(self.tenon("quantize", model, *arguments, "--json", **settings).stdout)

    def received(self, file, shape, *arguments, dtype=np.float32):
        """The tensor that an input of this shape and type gets from the file."""
        return self.output(self.identity(shape, dtype), "-i", file, *arguments)

    def refusal(self, file, shape, *arguments, dtype=np.float32):
        """The message for a file that such an input cannot take, which must name the file."""
        model = self.identity(shape, dtype)
        message = self.tenon("run", model, "-i", file, *arguments, status=1).stderr
        assert str(file) in message
        return message
