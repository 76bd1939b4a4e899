"""The benchmark models: their names, where they are cached, and their sample inputs.

A model's folder holds `model.onnx` and the inputs that are timed, `input_K.npy`, in the model's
order. Inputs of other sizes are in `case_1/`, `case_2/` and so on.
"""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

ROOT = Path(__file__).resolve().parent.parent

# Each name is the TorchScript exporter's file; with DYNAMO_SUFFIX it is the dynamo exporter's.
EXPORTED = {
    "resnet50": "microsoft/resnet-50",
    "mobilenetv2": "timm/mobilenetv2_100.ra_in1k",
    "mobilenetv3": "timm/mobilenetv3_large_100.ra_in1k",
    "efficientnet": "timm/efficientnet_b0.ra_in1k",
    "roberta": "FacebookAI/roberta-base",
    "gpt2": "openai-community/gpt2",
    "vit": "google/vit-base-patch16-224",
    "whisper-encoder": "openai/whisper-tiny",
}
DYNAMO_SUFFIX = "-dynamo"
PUBLISHED = {"minilm": "Xenova/all-MiniLM-L6-v2"}

ALL_NAMES = [name + suffix for name in EXPORTED for suffix in ("", DYNAMO_SUFFIX)] + [*PUBLISHED]
TIMED_NAMES = ["resnet50", "mobilenetv2", "roberta"]

# Made by ONNX Runtime's quantizer: in QDQ form, or else with scales computed at run time.
INT8_SUFFIX = "-int8"
DYNAMIC_INT8_NAMES = ["roberta-int8", "minilm-int8"]
INT8_NAMES = ["resnet50-int8", "mobilenetv2-int8", *DYNAMIC_INT8_NAMES]

# Another model with other inputs: its name, and the number of the case.
OTHER_CASES = {"gpt2-decode": ("gpt2", 3)}

# Published files that are not fetched, but read from ../shared/corpus where that exists.
CORPUS = {"ultraface": "ultraface_rfb320", "ppocr-rec": "ppocr_rec_en_onnx", "silero": "silero_vad"}

KNOWN_NAMES = [*ALL_NAMES, *OTHER_CASES, *CORPUS, *INT8_NAMES]

# A link beside a quantized model to the model that it was made from.
FLOAT_TWIN = "float.link"

# A file beside a model whose weights are not the pretrained ones.
SEEDED_NOTICE = "SEEDED.txt"


class CatalogError(Exception):
    """A model that is unknown or cannot be made."""


@dataclass(frozen=True)
class ModelFile:
    """An ONNX file and the name that reports give it."""

    name: str
    path: Path
    # Among the case folders.
    timed_case: int = 0

    @property
    def title(self) -> str:
        seeded = (self.path.parent / SEEDED_NOTICE).exists()
        return f"{self.name} (seeded weights)" if seeded else self.name

    @property
    def float_twin(self) -> Path | None:
        link = self.path.parent / FLOAT_TWIN
        return link.resolve() if link.exists() else None

    def case_folders(self) -> list[Path]:
        """The folders that hold sample inputs."""
        folders = [self.path.parent, *sorted(self.path.parent.glob("case_*"))]
        return [folder for folder in folders if (folder / "input_0.npy").exists()]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tenon"


def model_folder(name: str) -> Path:
    """Where the named model is cached."""
    return cache_folder() / "models" / name


def load_inputs(folder: Path) -> list[Array]:
    """Reads `input_0.npy`, `input_1.npy` and so on, up to the first that is missing."""
    inputs: list[Array] = []
    while (path := folder / f"input_{len(inputs)}.npy").exists():
        inputs.append(np.load(path))
    return inputs


def require_inputs(model: Path) -> list[Array]:
    """The inputs beside a model. Without any, it ends the program with the remedy."""
    if inputs := load_inputs(model.parent):
        return inputs
    raise SystemExit(f"error: {model} needs its inputs beside it, as input_0.npy and so on")


def resolve(name_or_path: str) -> ModelFile:
    """Finds a model by name, by file or by folder. A named model is made if it is not cached."""
    if name_or_path in ALL_NAMES + INT8_NAMES:
        path = model_folder(name_or_path) / "model.onnx"
        if not path.exists():
            (quantize if name_or_path in INT8_NAMES else export)(name_or_path)
        return ModelFile(name_or_path, path)

    if name_or_path in OTHER_CASES:
        name, case = OTHER_CASES[name_or_path]
        model = ModelFile(name_or_path, resolve(name).path, case)
        if len(model.case_folders()) <= case:
            export(name)
        return model
    if name_or_path in CORPUS:
        folder = ROOT.parent / "shared" / "corpus" / CORPUS[name_or_path]
        if not folder.is_dir():
            raise CatalogError(f"{name_or_path} is read from {folder}, which is missing")
        return ModelFile(name_or_path, resolve(str(folder)).path)

    path = Path(name_or_path).resolve()
    if path.is_file():
        return ModelFile(path.parent.name if path.stem == "model" else path.stem, path)
    files = sorted(path.glob("*.onnx"))
    if len(files) == 1:
        return ModelFile(path.name, files[0])
    raise CatalogError(
        f'"{name_or_path}" is no ONNX file, no folder with one, and none of '
        + ", ".join(KNOWN_NAMES)
    )


def quantize(name: str) -> None:
    import quantized

    source = resolve(name.removesuffix(INT8_SUFFIX))
    quantized.make(source, model_folder(name), is_dynamic=name in DYNAMIC_INT8_NAMES)


def export(name: str) -> None:
    """Makes the named model in the environment that has PyTorch, installing that if needed."""
    command = [f"{ROOT}/scripts/with-python", "export", f"{ROOT}/bench/export.py", name]
    # Standard output is reserved for the report.
    if subprocess.run(command, stdout=2, check=False).returncode != 0:
        raise CatalogError(
            f"{name} could not be made (see above); without a network, name an ONNX file instead"
        )
