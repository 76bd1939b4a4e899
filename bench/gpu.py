"""Times a GPU plugin against PyTorch replaying a CUDA graph, at batch 1, in alternating rounds.

Tenon's times run from host inputs to host outputs. PyTorch's are its best case: no transfer, no
launch overhead, and cuDNN's fastest algorithms, with TF32 off. The networks have seeded weights, so
nothing is downloaded. It needs an NVIDIA GPU and Python with torch, torchvision and transformers.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

Inputs = tuple[torch.Tensor, ...]

NAMES = ["resnet50", "mobilenetv2", "roberta"]
ROUNDS = 3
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


def capture(network: torch.nn.Module, inputs: Inputs) -> Callable[[], float]:
    """Returns a function that gives the median milliseconds of a replay."""
    network.cuda()
    # A mask of ones changes nothing, and PyTorch is faster without it.
    first = inputs[0].cuda()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(5):
            network(first)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        network(first)

    def replay(_kept: torch.Tensor = first) -> float:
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
    model = [*export(network, inputs, folder), "--backend", settings.backend, "--strict"]
    expected = network(*inputs).numpy()
    replay = capture(network, inputs)

    def tenon(command: str, *arguments: str) -> Any:
        program = settings.build_dir / "bin" / "tenon"
        return json.loads(subprocess.check_output([program, command, *model, *arguments, "--json"]))

    configurations = {
        f"{precision}, tune={level}": [
            f"--precision={precision}",
            *["-O", f"{settings.backend}.tune={level}"],
        ]
        for precision in settings.precisions
        for level in settings.tune
    }
    errors = {}
    for title, options in configurations.items():
        tenon("run", *options, "-o", str(folder))
        difference = np.load(folder / "output_0.npy") - expected
        errors[title] = np.linalg.norm(difference) / np.linalg.norm(expected)
    peer_times = []
    times: dict[str, list[float]] = {title: [] for title in configurations}
    for _ in range(ROUNDS):
        peer_times.append(replay())
        for title, options in configurations.items():
            report = tenon("bench", *options, "--warmup=20", f"--repeats={REPEATS}")
            times[title].append(report["median_ms"])
    peer = statistics.median(peer_times)
    print(f"{name}: PyTorch {peer:.3f} ms")
    for title, rounds in times.items():
        ours = statistics.median(rounds)
        print(
            f"  Tenon, {title}: {ours:.3f} ms ({min(rounds):.3f} to {max(rounds):.3f}), "
            f"{peer / ours:.2f}x, error {errors[title]:.1e}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--build-dir", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--folder", type=Path, required=True, help="where the models are written")
    parser.add_argument("--backend", default="opencl")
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
