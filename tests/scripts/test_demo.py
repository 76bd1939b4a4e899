"""The demo, against a stand-in for Hugging Face on this machine."""

import functools
import http.server
import json
import os
import re
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

import demo
import demo_models
from onnx_writer import Graph, Tensor

CONFIG = {
    "depths": [2, 1],
    "downsample_in_first_stage": False,
    "id2label": {str(index): f"class {name}" for index, name in enumerate("abcdef")},
}
STEM = "resnet.embedder.embedder"
# Each block's name, channels in and out, and stride.
BLOCKS = [
    ("resnet.encoder.stages.0.layers.0", 4, 8, 1),
    ("resnet.encoder.stages.0.layers.1", 8, 8, 1),
    ("resnet.encoder.stages.1.layers.0", 8, 16, 2),
]


@pytest.fixture(scope="module")
def weights():
    random = np.random.default_rng(1)
    convolutions = {STEM: (4, 3, 7, 7)}
    for name, before, after, _ in BLOCKS:
        convolutions[f"{name}.layer.0"] = (2, before, 1, 1)
        convolutions[f"{name}.layer.1"] = (2, 2, 3, 3)
        convolutions[f"{name}.layer.2"] = (after, 2, 1, 1)
        if before != after:
            convolutions[f"{name}.shortcut"] = (after, before, 1, 1)
    arrays = {"classifier.1.weight": random.normal(0, 0.2, (6, 16))}
    arrays["classifier.1.bias"] = random.normal(0, 0.2, 6)
    for name, shape in convolutions.items():
        arrays[f"{name}.convolution.weight"] = random.normal(0, 0.3, shape)
        for part in ("weight", "bias", "running_mean", "running_var"):
            arrays[f"{name}.normalization.{part}"] = random.uniform(0.5, 1, shape[0])
    return {name: array.astype(np.float32) for name, array in arrays.items()}


def safetensors_of(arrays):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, array in arrays.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def resnet_in_numpy(weights, image):
    def windows(x, size, stride):
        padded = np.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2])
        view = np.lib.stride_tricks.sliding_window_view(padded, (size, size), axis=(1, 2))
        return view[:, ::stride, ::stride]

    def layer(name, x, stride=1):
        kernel = weights[f"{name}.convolution.weight"]
        y = np.einsum("chwij,ocij->hwo", windows(x, kernel.shape[-1], stride), kernel)
        norm = f"{name}.normalization"
        y = (y - weights[f"{norm}.running_mean"]) / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        return (y * weights[f"{norm}.weight"] + weights[f"{norm}.bias"]).transpose(2, 0, 1)

    x = windows(layer(STEM, image, 2).clip(0), 3, 2).max(axis=(3, 4))
    for name, before, after, stride in BLOCKS:
        y = layer(f"{name}.layer.1", layer(f"{name}.layer.0", x).clip(0), stride).clip(0)
        shortcut = x if before == after else layer(f"{name}.shortcut", x, stride)
        x = (layer(f"{name}.layer.2", y) + shortcut).clip(0)
    scores = np.exp(weights["classifier.1.weight"] @ x.mean((1, 2)) + weights["classifier.1.bias"])
    return scores / scores.sum()


class Hub(http.server.BaseHTTPRequestHandler):
    def __init__(self, files, *arguments):
        self.files = files
        super().__init__(*arguments)

    def do_GET(self):
        name = self.path.removeprefix("/microsoft/resnet-50/resolve/main/")
        if name not in self.files:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.files[name])))
        self.end_headers()
        self.wfile.write(self.files[name][: self.files.get("hang up after")])


@pytest.fixture
def hub(weights, monkeypatch):
    """The files that the server has; a test may change them."""
    files = {
        "config.json": json.dumps(CONFIG).encode(),
        "model.safetensors": safetensors_of(weights),
    }
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Hub, files)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield files
        server.shutdown()


def run_demo(tenon, cache, *arguments, **environment):
    command = [sys.executable, demo.__file__, "--tenon", tenon.program, "--cache", cache]
    environment = {**os.environ, **environment}
    return subprocess.run(
        [*command, *arguments], env=environment, capture_output=True, text=True, check=False
    )


def test_the_onnx_package_reads_back_what_the_writer_wrote():
    graph = Graph("g", "x", [1, 300])
    graph.constant("w", Tensor.of([2], [1.5, -2.0]))
    graph.node("Op", "y", ["x", "w"], axis=-1, alpha=0.25, pads=[0, 128, 2**40])

    parsed = onnx.load_from_string(graph.to_model("y", [7])).graph

    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in parsed.node[0].attribute}
    assert attributes == {"axis": -1, "alpha": 0.25, "pads": [0, 128, 2**40]}
    assert onnx.numpy_helper.to_array(parsed.initializer[0]).tolist() == [1.5, -2.0]
    assert parsed.input[0] == onnx.helper.make_tensor_value_info("x", 1, [1, 300])


def test_the_model_written_from_published_weights_computes_a_resnet(hub, weights, tmp_path):
    model = demo.pretrained_model(tmp_path, offline=False)
    image = np.random.default_rng(2).standard_normal((1, 3, 224, 224), np.float32)

    onnx.checker.check_model(model, full_check=True)
    (actual,) = onnxruntime.InferenceSession(model).run(None, {"image": image})
    np.testing.assert_allclose(actual[0], resnet_in_numpy(weights, image[0]), rtol=1e-4)
    assert demo.labels_of(model).read_text().splitlines() == [*CONFIG["id2label"].values()]


def test_a_cached_model_is_used_without_asking_the_server(hub, tmp_path):
    model = demo.pretrained_model(tmp_path, offline=False)
    hub.clear()

    assert model is not None
    assert demo.pretrained_model(tmp_path, offline=False) == model


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"hang up after": 1000}, "ended after 1000 of"),
        ({"config.json": b"<html>Sign in</html>"}, "not the model"),
        ({"model.safetensors": b"<html>Sign in</html>"}, "not a safetensors file"),
        ({"model.safetensors": safetensors_of({})}, "convolution.weight"),
    ],
)
def test_a_bad_download_is_explained_and_leaves_no_file(hub, tmp_path, capsys, change, cause):
    hub.update(change)

    assert demo.pretrained_model(tmp_path, offline=False) is None
    assert cause in capsys.readouterr().out
    assert not any(tmp_path.iterdir())


def test_without_a_network_the_demo_says_so_and_runs_a_generated_model(tenon, tmp_path):
    # A port that is bound but not listening refuses connections.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        result = run_demo(tenon, tmp_path, HF_ENDPOINT=endpoint, no_proxy="127.0.0.1")

    assert result.returncode == 0, result.stderr
    assert "No network" in result.stdout
    assert ranked_colours(result.stdout)[0] == "orange"
    assert len(ranked_colours(result.stdout)) == 5
    assert re.search(r"Latency: \d+\.\d+ ms", result.stdout)


def ranked_colours(output):
    """The labels that `tenon run` printed, in order."""
    printed = output.split("\n$ ")[1].partition("\n")[2]
    return [word for word in printed.split() if word in demo_models.COLOURS]


def test_the_demo_classifies_the_picture_that_the_user_names(tenon, tmp_path):
    Image.new("RGB", (320, 240), (10, 20, 240)).save(tmp_path / "my picture.jpg")

    result = run_demo(tenon, tmp_path, "--offline", tmp_path / "my picture.jpg")

    assert ranked_colours(result.stdout)[0] == "blue"


def test_the_demo_fails_on_a_file_that_is_no_picture(tenon, tmp_path):
    result = run_demo(tenon, tmp_path, "--offline", Path(__file__))

    assert result.returncode == 1
    assert Path(__file__).name in result.stderr
