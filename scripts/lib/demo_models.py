"""The demo's two classifiers: a ResNet from published weights, and a small one that needs none."""

import json
import struct
import zlib
from dataclasses import dataclass
from typing import Any

from onnx_writer import Graph, Tensor

SIDE = 224
INPUT = "image"
INPUT_SHAPE = [1, 3, SIDE, SIDE]

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

COLOURS = {
    "black": (0.0, 0.0, 0.0),
    "grey": (0.5, 0.5, 0.5),
    "white": (1.0, 1.0, 1.0),
    "red": (1.0, 0.0, 0.0),
    "orange": (1.0, 0.5, 0.0),
    "yellow": (1.0, 1.0, 0.0),
    "brown": (0.5, 0.25, 0.0),
    "green": (0.0, 0.6, 0.0),
    "blue": (0.0, 0.0, 1.0),
    "purple": (0.5, 0.0, 0.5),
}


@dataclass(frozen=True)
class Classifier:
    """An ONNX model from a picture, normalised as for ImageNet, to a probability for each label."""

    model: bytes
    labels: list[str]


def read_safetensors(content: bytes) -> dict[str, Tensor]:
    """The file's float32 tensors. Raises ValueError if it is cut short or of another format."""
    start = 8 + int.from_bytes(content[:8], "little")
    if start > len(content):
        raise ValueError("the weights are not a safetensors file")
    tensors = {}
    for name, entry in json.loads(content[8:start]).items():
        if entry.get("dtype") == "F32":
            begin, end = entry["data_offsets"]
            if start + end > len(content):
                raise ValueError(f"the weights end in the middle of {name}")
            tensors[name] = Tensor(entry["shape"], content[start + begin : start + end])
    return tensors


def finish(graph: Graph, features: str, weight: Tensor, bias: Tensor) -> bytes:
    """Adds the usual head: average pooling, a linear layer and a softmax."""
    value = graph.node("GlobalAveragePool", "pool", [features])
    value = graph.node("Flatten", "flatten", [value])
    parameters = [graph.constant("logits.weight", weight), graph.constant("logits.bias", bias)]
    value = graph.node("Gemm", "logits", [value, *parameters], transB=1)
    value = graph.node("Softmax", "probabilities", [value], axis=-1)
    return graph.to_model(value, [1, *bias.shape])


class ResNetBuilder:
    """Lays out a bottleneck ResNet whose weights are named as Hugging Face Transformers does."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        self.weights = weights
        self.graph = Graph("resnet", INPUT, INPUT_SHAPE)

    def weight(self, name: str) -> str:
        return self.graph.constant(name, self.weights[name])

    def convolution(self, name: str, value: str, stride: int = 1) -> str:
        """With its BatchNormalization, which is left for the engine to fold."""
        kernel = f"{name}.convolution.weight"
        size = self.weights[kernel].shape[-1]
        value = self.graph.node(
            "Conv",
            f"{name}.convolution",
            [value, self.weight(kernel)],
            kernel_shape=[size] * 2,
            strides=[stride] * 2,
            pads=[size // 2] * 4,
        )
        norm = f"{name}.normalization"
        parts = ("weight", "bias", "running_mean", "running_var")
        inputs = [value, *(self.weight(f"{norm}.{part}") for part in parts)]
        return self.graph.node("BatchNormalization", norm, inputs, epsilon=1e-5)

    def relu(self, value: str) -> str:
        return self.graph.node("Relu", f"{value}.relu", [value])

    def stem(self) -> str:
        value = self.relu(self.convolution("resnet.embedder.embedder", INPUT, stride=2))
        return self.graph.node(
            "MaxPool", "stem", [value], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4
        )

    def bottleneck(self, name: str, block_input: str, stride: int) -> str:
        value = self.relu(self.convolution(f"{name}.layer.0", block_input))
        value = self.relu(self.convolution(f"{name}.layer.1", value, stride))
        value = self.convolution(f"{name}.layer.2", value)
        shortcut = block_input
        if f"{name}.shortcut.convolution.weight" in self.weights:
            shortcut = self.convolution(f"{name}.shortcut", block_input, stride)
        return self.relu(self.graph.node("Add", name, [value, shortcut]))


def resnet(config: dict[str, Any], weights: dict[str, Tensor]) -> Classifier:
    """Raises KeyError if a setting or a weight is missing."""
    builder = ResNetBuilder(weights)
    value = builder.stem()
    for stage, depth in enumerate(config["depths"]):
        for block in range(depth):
            halves = block == 0 and (stage > 0 or config["downsample_in_first_stage"])
            name = f"resnet.encoder.stages.{stage}.layers.{block}"
            value = builder.bottleneck(name, value, stride=2 if halves else 1)
    weight, bias = weights["classifier.1.weight"], weights["classifier.1.bias"]
    labels = [config["id2label"][str(index)] for index in range(bias.shape[0])]
    return Classifier(finish(builder.graph, value, weight, bias), labels)


def colour_classifier() -> Classifier:
    """Names the colour nearest to a picture's average."""
    graph = Graph("colours", INPUT, INPUT_SHAPE)
    # A 3x3 blur of each channel that also undoes the normalisation.
    blur = [
        IMAGENET_STD[output] / 9 if output == channel else 0.0
        for output in range(3)
        for channel in range(3)
        for _ in range(9)
    ]
    kernel = graph.constant("blur.weight", Tensor.of([3, 3, 3, 3], blur))
    offset = graph.constant("blur.bias", Tensor.of([3], IMAGENET_MEAN))
    value = graph.node("Conv", "blur", [INPUT, kernel, offset], kernel_shape=[3, 3])
    value = graph.node("Relu", "blur.relu", [value])

    # Minus the squared distance from x to a colour c is 2c.x - c.c, plus a term that all share.
    sharpness = 10
    weight = [2 * sharpness * part for colour in COLOURS.values() for part in colour]
    bias = [-sharpness * sum(part**2 for part in colour) for colour in COLOURS.values()]
    count = len(COLOURS)
    model = finish(graph, value, Tensor.of([count, 3], weight), Tensor.of([count], bias))
    return Classifier(model, list(COLOURS))


def orange_picture() -> bytes:
    """A PNG file that shades from reddish to yellowish orange."""

    def chunk(kind: bytes, content: bytes) -> bytes:
        checksum = zlib.crc32(kind + content)
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)

    eight_bit_rgb = struct.pack(">IIBBBBB", SIDE, SIDE, 8, 2, 0, 0, 0)
    rows = b"".join(b"\0" + bytes([250, 70 + row // 2, 10]) * SIDE for row in range(SIDE))
    chunks = chunk(b"IHDR", eight_bit_rgb) + chunk(b"IDAT", zlib.compress(rows))
    return b"\x89PNG\r\n\x1a\n" + chunks + chunk(b"IEND", b"")
