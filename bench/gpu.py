"""Times the GPU plugins against PyTorch replaying a CUDA graph, at batch 1, in alternating rounds.

Tenon's times run from host inputs to host outputs. PyTorch's are its best case: no transfer, no
launch overhead, and cuDNN's fastest algorithms, with TF32 off. The networks have seeded weights, so
nothing is downloaded. It needs an NVIDIA GPU and Python with torch, torchvision and transformers.
--ncnn adds ncnn's Vulkan backend, and needs the packages ncnn and pnnx.
"""

import argparse
import copy
import itertools
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import ncnn_peer

Inputs = tuple[torch.Tensor, ...]

NAMES = ["resnet50", "mobilenetv2", "roberta"]
REPEATS = 300


class Roberta(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        import transformers

        super().__init__()
        config = transformers.RobertaConfig(
            vocab_size=50265, max_position_embeddings=514, type_vocab_size=1
        )
        self.network = transformers.RobertaModel(config, add_pooling_layer=False)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> Any:
        return self.network(ids, attention_mask=mask).last_hidden_state


class UnmaskedRoberta(torch.nn.Module):  # type: ignore[misc]
    """The same without padding, so that ncnn needs no integer operator for positions or a mask."""

    def __init__(self, whole: Roberta, length: int) -> None:
        super().__init__()
        embeddings = whole.network.embeddings
        self.words = embeddings.word_embeddings
        self.norm = embeddings.LayerNorm
        self.encoder = whole.network.encoder
        positions = embeddings.position_embeddings.weight[embeddings.padding_idx + 1 :][:length]
        self.register_buffer("rest", (positions + embeddings.token_type_embeddings.weight)[None])

    def forward(self, ids: torch.Tensor) -> Any:
        return self.encoder(self.norm(self.words(ids) + self.rest))[0]


def make_network(name: str) -> tuple[torch.nn.Module, Inputs]:
    import torchvision

    torch.manual_seed(0)
    if name == "roberta":
        ids = torch.randint(3, 50000, (1, 128))
        return Roberta().eval(), (ids, torch.ones_like(ids))
    network = torchvision.models.get_model(name.replace("v2", "_v2"))
    # Measured statistics keep the activations near 1.
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
    network.train()(torch.randn(4, 3, 224, 224))
    return network.eval(), (torch.randn(1, 3, 224, 224),)


def export(network: torch.nn.Module, inputs: Inputs, folder: Path) -> list[str]:
    """Returns the command's arguments that name the model and its inputs."""
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(network, inputs, str(folder / "model.onnx"), opset_version=17, dynamo=False)
    arguments = [str(folder / "model.onnx")]
    for index, tensor in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", tensor.numpy())
        arguments += ["-i", str(folder / f"input_{index}.npy")]
    return arguments


def capture(network: torch.nn.Module, inputs: Inputs, precision: str) -> Callable[[], float]:
    """Returns a function that gives the median milliseconds of a replay."""
    dtype = torch.float16 if precision == "fp16" else torch.float32
    network = copy.deepcopy(network).to("cuda", dtype)
    # A mask of ones changes nothing, and PyTorch is faster without it.
    first = inputs[0].to("cuda", dtype if inputs[0].is_floating_point() else None)
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(5):
            network(first)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        network(first)

    def replay(_kept: object = (network, first)) -> float:
        times = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            graph.replay()
            torch.cuda.synchronize()
            times.append(1e3 * (time.perf_counter() - start))
        return statistics.median(times)

    return replay


def compare(name: str, settings: argparse.Namespace) -> None:
    network, inputs = make_network(name)
    folder = settings.folder / name
    model = export(network, inputs, folder)
    expected = network(*inputs).numpy()
    if settings.ncnn:
        plain = UnmaskedRoberta(network, inputs[0].shape[1]) if name == "roberta" else network
        ncnn_peer.convert(plain.eval(), inputs[0], folder)

    def tenon(command: str, *arguments: str) -> Any:
        words = [settings.build_dir / "bin" / "tenon", command, *model, "--strict", *arguments]
        return json.loads(subprocess.check_output([*words, "--json"]))

    def time_tenon(options: list[str]) -> float:
        return float(tenon("bench", *options, "--warmup=20", f"--repeats={REPEATS}")["median_ms"])

    def error_of(file: str) -> str:
        difference = np.load(folder / file).reshape(expected.shape) - expected
        return f", error {np.linalg.norm(difference) / np.linalg.norm(expected):.1e}"

    for precision in settings.precisions:
        timers = {"PyTorch": capture(network, inputs, precision)}
        errors = {}
        for backend, level in itertools.product(settings.backends, settings.tune):
            title = f"{backend}, tune={level}"
            options = [f"--backend={backend}", f"--precision={precision}"]
            options += ["-O", f"{backend}.tune={level}"]
            tenon("run", *options, "-o", str(folder))
            errors[title] = error_of("output_0.npy")
            timers[title] = partial(time_tenon, options)
        rounds = [{key: timer() for key, timer in timers.items()} for _ in range(settings.rounds)]

        print(f"{name} in {precision}:")
        peer = statistics.median(each["PyTorch"] for each in rounds)
        for title in timers:
            times = [each[title] for each in rounds]
            ms = statistics.median(times)
            print(
                f"  {title}: {ms:.3f} ms ({min(times):.3f} to {max(times):.3f}), "
                f"{peer / ms:.2f}x{errors.get(title, '')}",
                flush=True,
            )
        if settings.ncnn:
            # It builds its shaders at every start, so it has one round.
            try:
                ms = ncnn_peer.measure(folder, precision, REPEATS)
                print(f"  ncnn: {ms:.3f} ms, {peer / ms:.2f}x{error_of('ncnn_output.npy')}")
            except subprocess.CalledProcessError as failure:
                print(f"  ncnn does not run (status {failure.returncode}): {failure.stderr[-500:]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--build-dir", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--folder", type=Path, required=True, help="where the models are written")
    parser.add_argument("--backends", nargs="+", default=["opencl", "vulkan"])
    parser.add_argument("--ncnn", action="store_true", help="also time ncnn")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tune", nargs="+", default=["none", "normal"], metavar="LEVEL")
    parser.add_argument("--precisions", nargs="+", choices=["fp32", "fp16"], default=["fp32"])
    settings = parser.parse_args()

    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    with torch.no_grad():
        for name in settings.models:
            compare(name, settings)


if __name__ == "__main__":
    main()
