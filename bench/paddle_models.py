"""Makes ResNet-50 and MobileNetV1 with Paddle, in the model cache.

    scripts/with-python paddle2 bench/paddle_models.py resnet50 mobilenetv1
    scripts/with-python paddle bench/paddle_models.py resnet50 mobilenetv1

Paddle 2 writes `paddle-NAME` as a .pdmodel, and quantizes it in each of PaddleSlim's encodings:
`paddle-NAME-int8` (frozen), `-int8-simulated` and `-int8-linear`. Paddle 3 writes
`paddle-NAME-pir`. Each folder also holds an input and Paddle's own output for it. The weights are
seeded.
"""

import argparse
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import paddle
from catalog import SEEDED_NOTICE, Array, model_folder

ARCHITECTURES = {"resnet50": "resnet50", "mobilenetv1": "mobilenet_v1"}
IS_PADDLE_3 = int(paddle.version.major) >= 3
STEM = "inference"


def pictures(seed: int, count: int, side: int = 224) -> Array:
    """Noise with structure at several scales, as photographs have."""
    random = np.random.default_rng(seed)
    total = np.zeros((count, 3, side, side))
    for cell in (1, 4, 16):
        coarse = random.normal(size=(count, 3, side // cell, side // cell))
        total += coarse.repeat(cell, 2).repeat(cell, 3)
    return (total / 2).astype(np.float32)


def settle_norms(network: Any, *samples: Array) -> None:
    """Gives each BatchNorm seeded parameters and its input's real statistics.

    Activations then keep a trained network's range, and a rounding error does not grow from layer
    to layer as it does in a network that has only been initialised.
    """
    random = np.random.default_rng(0)
    for layer in network.sublayers():
        if hasattr(layer, "_variance"):
            count = layer.weight.shape[0]
            signs = np.where(random.random(count) < 0.1, -1, 1)
            layer.weight.set_value((signs * random.uniform(0.5, 1, count)).astype(np.float32))
            layer.bias.set_value(random.uniform(0.5, 1.5, count).astype(np.float32))
            layer._momentum = 0.0
    network.train()
    with paddle.no_grad():
        network(*map(paddle.to_tensor, samples))
    network.eval()


def predict(folder: Path, inputs: list[Array]) -> list[Array]:
    """The outputs of Paddle Inference with its optimisations off."""
    program = next(folder.glob("*.pdmodel"), folder / f"{STEM}.json")
    weights = program.with_suffix(".pdiparams")
    config = paddle.inference.Config(str(program), str(weights) if weights.exists() else "")
    config.disable_glog_info()
    config.switch_ir_optim(False)
    if IS_PADDLE_3:
        config.disable_onednn()
    predictor = paddle.inference.create_predictor(config)
    for name, value in zip(predictor.get_input_names(), inputs, strict=True):
        predictor.get_input_handle(name).copy_from_cpu(value)
    predictor.run()
    names = predictor.get_output_names()
    return [predictor.get_output_handle(name).copy_to_cpu() for name in names]


def input_spec(sample: Array) -> list[Any]:
    return [paddle.static.InputSpec([None, *sample.shape[1:]], "float32", "x")]


def save_float(network: Any, samples: Array, folder: Path) -> None:
    paddle.jit.save(network, str(folder / STEM), input_spec(samples))


def save_simulated(network: Any, samples: Array, folder: Path) -> None:
    """As quantization-aware training leaves a model. It changes `network`."""
    trainer = paddle.quantization.ImperativeQuantAware(weight_quantize_type="channel_wise_abs_max")
    trainer.quantize(network)
    network.train()
    with paddle.no_grad():
        network(paddle.to_tensor(samples))
    network.eval()
    trainer.save_quantized_model(network, str(folder / STEM), input_spec(samples))


@contextmanager
def static_mode() -> Iterator[Any]:
    paddle.enable_static()
    try:
        with paddle.static.scope_guard(paddle.static.Scope()):
            yield paddle.static.Executor(paddle.CPUPlace())
    finally:
        paddle.disable_static()


def save_calibrated(source: Path, samples: Array, folder: Path, **settings: Any) -> None:
    """Post-training quantization: frozen, or with `onnx_format` in quantize_linear's form."""
    from paddle.static.quantization import PostTrainingQuantization

    names = {"model_filename": f"{STEM}.pdmodel", "params_filename": f"{STEM}.pdiparams"}
    with static_mode() as executor:
        quantizer = PostTrainingQuantization(
            executor,
            str(source),
            data_loader=paddle.io.DataLoader(
                [(sample,) for sample in samples],
                batch_size=len(samples),
                return_list=False,
                feed_list=[paddle.static.data("x", [None, *samples.shape[1:]])],
                places=paddle.CPUPlace(),
            ),
            algo="abs_max",
            **names,
            **settings,
        )
        quantizer.quantize()
        quantizer.save_quantized_model(str(folder), **names)


def publish(name: str, save: Callable[[Path], None]) -> None:
    """The folder appears only once it is whole."""
    folder = model_folder(name)
    if folder.exists():
        return
    staged = folder.with_name(f"{name}.partial")
    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir(parents=True)
    save(staged)
    sample = pictures(1, 1)
    np.save(staged / "input_0.npy", sample)
    np.save(staged / "output_0.npy", predict(staged, [sample])[0])
    (staged / SEEDED_NOTICE).write_text("The weights are seeded, not trained.\n")
    staged.rename(folder)
    print(folder)


def make(name: str) -> None:
    paddle.seed(0)
    samples = pictures(0, 4)
    network = getattr(paddle.vision.models, ARCHITECTURES[name])()
    settle_norms(network, samples)
    base = f"paddle-{name}"
    publish(f"{base}-pir" if IS_PADDLE_3 else base, partial(save_float, network, samples))
    if not IS_PADDLE_3:
        calibrated = partial(save_calibrated, model_folder(base), samples)
        publish(f"{base}-int8", calibrated)
        publish(f"{base}-int8-linear", partial(calibrated, onnx_format=True))
        publish(f"{base}-int8-simulated", partial(save_simulated, network, samples))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="+", choices=ARCHITECTURES)
    for chosen in parser.parse_args().names:
        make(chosen)
