"""Makes benchmark models in the cache: `scripts/with-python export bench/export.py NAME...`."""

import argparse
import shutil
import tempfile
from pathlib import Path

import huggingface_hub
import numpy as np
import torch

import catalog
from recipes import RECIPES, Inputs, Recipe, tokens

TORCHSCRIPT_OPSET = 14


class Exportable(torch.nn.Module):  # type: ignore[misc]
    """A recipe as a module that takes and returns plain tensors."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.network = recipe.network
        self.recipe = recipe

    def forward(self, *inputs: torch.Tensor) -> object:
        return self.recipe.forward(*inputs)


def write_onnx(recipe: Recipe, path: Path, *, dynamo: bool) -> None:
    """Exports with the exporter's own defaults, and no simplifier afterwards."""
    settings: dict[str, object] = {}
    if not dynamo:
        settings = {"opset_version": TORCHSCRIPT_OPSET, "dynamic_axes": recipe.dynamic_axes}
    elif recipe.dynamic_axes:
        axes = tuple(recipe.dynamic_axes[name] for name in recipe.input_names)
        settings = {"dynamic_shapes": {"inputs": axes}}
    torch.onnx.export(
        Exportable(recipe).eval(),
        recipe.traced or recipe.cases[0],
        str(path),
        input_names=recipe.input_names,
        output_names=recipe.output_names,
        dynamo=dynamo,
        **settings,
    )


def fetch_published(source: str, path: Path) -> list[Inputs]:
    """Copies a BERT-like model's published ONNX file, and returns sample inputs for it."""
    shutil.copyfile(huggingface_hub.hf_hub_download(source, "onnx/model.onnx"), path)
    batches = [tokens(source, 1, 128), tokens(source, 2, 37)]
    return [(ids, mask, torch.zeros_like(ids)) for ids, mask in batches]


def write_cases(cases: list[Inputs], folder: Path) -> None:
    for number, inputs in enumerate(cases):
        case_folder = folder / f"case_{number}" if number else folder
        case_folder.mkdir(exist_ok=True)
        for index, tensor in enumerate(inputs):
            np.save(case_folder / f"input_{index}.npy", tensor.contiguous().numpy())


def fill_folder(name: str, folder: Path) -> None:
    if name in catalog.PUBLISHED:
        write_cases(fetch_published(catalog.PUBLISHED[name], folder / "model.onnx"), folder)
        return
    family = name.removesuffix(catalog.DYNAMO_SUFFIX)
    recipe = RECIPES[family](catalog.EXPORTED[family])
    write_onnx(recipe, folder / "model.onnx", dynamo=name != family)
    write_cases(recipe.cases, folder)
    if recipe.seeded:
        notice = "The published weights could not be had. Delete this folder to try again.\n"
        (folder / catalog.SEEDED_NOTICE).write_text(notice)


def make(name: str) -> None:
    """The model's folder appears whole or not at all."""
    destination = catalog.model_folder(name)
    print(f"Making {name} in {destination}", flush=True)
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".partial-") as scratch:
        folder = Path(scratch) / name
        folder.mkdir()
        fill_folder(name, folder)
        shutil.rmtree(destination, ignore_errors=True)
        folder.rename(destination)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=catalog.ALL_NAMES, metavar="NAME")
    with torch.no_grad():
        for name in parser.parse_args().names:
            make(name)


if __name__ == "__main__":
    main()
