"""Small networks with the structure of public ones, exported as their makers export them."""

import shutil
from functools import partial

import numpy as np

import paddle
from cases import CASES, case, export, real, shorten_weights, whole
from paddle import nn
from paddle_models import (
    IS_PADDLE_3,
    STEM,
    save_calibrated,
    save_float,
    save_simulated,
    settle_norms,
    static_mode,
)


def conv_norm(inputs, outputs, size, stride=1, groups=1):
    conv = nn.Conv2D(inputs, outputs, size, stride, size // 2, groups=groups, bias_attr=False)
    return nn.Sequential(conv, nn.BatchNorm2D(outputs))


class Classifier(nn.Layer):
    """A stem, a separable residual block and a head."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(conv_norm(3, 8, 3, 2), nn.ReLU(), nn.MaxPool2D(3, 1, 1))
        self.block = nn.Sequential(conv_norm(8, 8, 3, groups=8), nn.Hardswish(), conv_norm(8, 8, 1))
        self.head = nn.Sequential(nn.Conv2D(8, 8, 1), nn.AdaptiveAvgPool2D(1), nn.Flatten())
        self.linear = nn.Linear(8, 5)

    def forward(self, x):
        x = self.stem(x)
        return self.linear(self.head(nn.functional.relu(x + self.block(x))))


def settled_classifier():
    network = Classifier()
    shorten_weights(network)
    samples = real(4, 3, 12, 12)
    settle_norms(network, samples)
    return network, samples


@case()
def classifier(folder):
    """Paddle 2 also writes a file for each weight, in separate/."""
    inputs = export(settled_classifier()[0], [[real(1, 3, 12, 12)], [real(2, 3, 7, 9)]], folder)
    if not IS_PADDLE_3:
        with static_mode() as executor:
            program = paddle.static.load_inference_model(str(folder / STEM), executor)[0]
            paddle.static.save_vars(
                executor,
                str(folder / "separate"),
                program,
                predicate=paddle.static.io.is_persistable,
            )
    return inputs


def quantized(folder, settings):
    network, samples = settled_classifier()
    if settings is None:
        save_simulated(network, samples, folder)
    else:
        save_float(network, samples, folder / "float")
        save_calibrated(folder / "float", samples, folder, **settings)
        shutil.rmtree(folder / "float")
    return [[real(2, 3, 12, 12)]]


ENCODINGS = {
    "frozen": {},
    "frozen_per_tensor": {"weight_quantize_type": "abs_max"},
    "linear": {"onnx_format": True},
    "simulated": None,
}
if not IS_PADDLE_3:
    CASES.update({f"int8_{name}": partial(quantized, settings=x) for name, x in ENCODINGS.items()})


class Ernie(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words, self.places, self.kinds = (nn.Embedding(count, 8) for count in (20, 12, 2))
        self.norm = nn.LayerNorm(8)
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, 0.1, "gelu"), 2)
        self.pooler = nn.Linear(8, 8)

    def forward(self, tokens, kinds):
        mask = paddle.unsqueeze((tokens == 0).astype("float32") * -1e4, axis=[1, 2])
        ones = paddle.ones_like(tokens, dtype="int64")
        places = paddle.cumsum(ones, axis=1) - ones
        x = self.norm(self.words(tokens) + self.places(places) + self.kinds(kinds))
        x = self.encoder(x, mask)
        return x, paddle.tanh(self.pooler(x[:, 0]))


@case()
def ernie(folder):
    network = Ernie()
    shorten_weights(network)
    return export(network, [[whole(20, *s), whole(2, *s)] for s in ((1, 5), (3, 9))], folder)


class Recognizer(nn.Layer):
    """PaddleOCR's: convolutions, SVTR's attention with one projection, and CRNN's LSTM."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(conv_norm(3, 8, 3, 2), nn.Swish(), nn.AvgPool2D([3, 2]))
        self.norm, self.qkv = nn.LayerNorm(8), nn.Linear(8, 24)
        self.lstm, self.head = nn.LSTM(8, 4, direction="bidirectional"), nn.Linear(8, 6)

    def forward(self, image):
        maps = self.stem(image)
        x = maps.flatten(2).transpose([0, 2, 1])
        qkv = self.qkv(self.norm(x)).reshape((0, -1, 3, 2, 4)).transpose((2, 0, 3, 1, 4))
        weights = nn.functional.softmax((qkv[0] * 0.5).matmul(qkv[1].transpose((0, 1, 3, 2))))
        x = x + weights.matmul(qkv[2]).transpose((0, 2, 1, 3)).reshape((0, -1, 8))
        x = x.reshape([0, 1, paddle.shape(maps)[3], 8]).squeeze(1)
        return nn.functional.softmax(self.head(self.lstm(x)[0]), axis=2)


@case()
def recognizer(folder):
    network = Recognizer()
    shorten_weights(network)
    return export(network, [[real(1, 3, 6, 20)], [real(2, 3, 6, 9)]], folder)


class Recurrent(nn.Layer):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 2, num_layers=2, direction="bidirect")
        self.gru = nn.GRU(3, 2, direction="bidirect")
        self.tanh = nn.SimpleRNN(3, 2, time_major=True)
        self.relu = nn.SimpleRNN(3, 2, activation="relu")

    def forward(self, x, lengths):
        return self.lstm(x), self.gru(x, sequence_length=lengths), self.tanh(x), self.relu(x)


@case()
def recurrent(folder):
    inputs = [[real(2, 4, 3), np.int32([4, 2])], [real(1, 2, 3), np.int32([2])]]
    return export(Recurrent(), inputs, folder)


class Branches(nn.Layer):
    """The first choice depends on data and changes the size, as after a detector's NMS."""

    def forward(self, x):
        found = paddle.masked_select(x, x > 1)
        found = paddle.full([1], -1.0) if paddle.shape(found)[0] == 0 else found * 2
        return found, (x + 1 if x.max() > 2 else x * 3) if x.mean() > 0 else -x


class Halving(nn.Layer):
    def forward(self, x):
        count = paddle.zeros([1], "int64")
        while x.abs().max() > 0.5:
            x = x / 2
            count += 1
        return x, count


class PerImage(nn.Layer):
    """As PaddleDetection gathers each image's boxes in a list."""

    def forward(self, x):
        parts = []
        for i in range(paddle.shape(x)[0]):
            row = x[i]
            parts.append(row[:2] if row.sum() > 0 else -row[1:])
        return paddle.concat(parts)


def control_flow(layer, folder):
    values = [[[0.1, -0.4, 0.2]], [[3, 1.5, -1], [-2, 0, 1]], [[1.5, 0, 1]] * 3]
    return export(layer(), [[np.float32(x)] for x in values], folder)


CASES["branches"] = partial(control_flow, Branches)
CASES["loop"] = partial(control_flow, Halving)
CASES["loop_with_list"] = partial(control_flow, PerImage)
