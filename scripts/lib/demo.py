"""The body of scripts/demo: finds a model and a picture, and runs the tenon command on them."""

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import demo_models
from demo_downloads import (
    MODEL_NAME,
    PHOTOGRAPH_CREDIT,
    PHOTOGRAPH_PACKAGE,
    UnavailableError,
    fetch_photograph,
    fetch_resnet,
)


def write_whole(path: Path, content: bytes) -> Path:
    """An interrupted write leaves nothing under the file's name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        return partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def labels_of(model: Path) -> Path:
    return model.with_suffix(".labels.txt")


def save(classifier: demo_models.Classifier, model: Path) -> Path:
    write_whole(labels_of(model), "".join(f"{label}\n" for label in classifier.labels).encode())
    return write_whole(model, classifier.model)


def pretrained_model(cache: Path, *, offline: bool) -> Path | None:
    model = cache / "resnet-50.onnx"
    if model.exists() and labels_of(model).exists():
        return model
    if offline:
        print(f"Offline, and {MODEL_NAME} is not cached.")
        return None
    print(f"Fetching {MODEL_NAME} (about 100 MB) from Hugging Face, to write {model}")
    try:
        return save(fetch_resnet(), model)
    except UnavailableError as error:
        print(f"No network, or no access to the model: {error}")
        return None


def photograph(cache: Path, *, offline: bool) -> Path | None:
    picture = cache / "chelsea.png"
    if picture.exists():
        return picture
    if offline:
        return None
    print(f"Fetching a photograph from the package {PHOTOGRAPH_PACKAGE} (14 MB, not installed)")
    try:
        return write_whole(picture, fetch_photograph())
    except UnavailableError as error:
        print(f"No photograph: {error}. Name one of your own: scripts/demo PICTURE")
        return None


def choose(cache: Path, picture: Path | None, *, offline: bool) -> tuple[Path, Path]:
    """Returns a model and a picture, and says which they are."""
    model = pretrained_model(cache, offline=offline)
    model_title = f"{MODEL_NAME}, pretrained on ImageNet"
    if model is None:
        offline = True
        model = save(demo_models.colour_classifier(), cache / "colours.onnx")
        model_title = "a small generated one instead, which names a picture's average colour"

    picture_title = str(picture)
    if picture is None:
        picture = photograph(cache, offline=offline)
        picture_title = PHOTOGRAPH_CREDIT
    if picture is None:
        picture = write_whole(cache / "orange.png", demo_models.orange_picture())
        picture_title = "a generated one, in shades of orange"

    print(f"\nModel:   {model_title}\nPicture: {picture_title}")
    return model, picture


def run_tenon(*command: str | Path) -> str:
    """Shows the command and returns its output. If it fails, so does the demo, with its message."""
    print(f"\n$ {shlex.join(map(str, command))}")
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"error: the command ended with status {result.returncode}")
    return result.stdout


def demonstrate(tenon: Path, model: Path, picture: Path) -> None:
    print(run_tenon(tenon, "run", model, "-i", picture, "--labels", labels_of(model)), end="")

    steps = json.loads(run_tenon(tenon, "explain", model, "--json"))["steps"]
    kernels = Counter((step["backend"], step["kernel"]) for step in steps)
    print(f"{'steps':>5}  {'plugin':<10} kernel")
    for (plugin, kernel), count in kernels.most_common():
        print(f"{count:>5}  {plugin:<10} {kernel}")

    repeats = ["--warmup", "1", "--repeats", "10"]
    times = json.loads(run_tenon(tenon, "bench", model, "-i", picture, *repeats, "--json"))
    print(
        f"Latency: {times['median_ms']:.2f} ms (median; best {times['min_ms']:.2f} ms), "
        f"after {times['init_ms']:.0f} ms to load"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", usage="%(prog)s [--offline] [PICTURE]")
    parser.add_argument("--tenon", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--offline", action="store_true")
    parser.add_argument("picture", type=Path, nargs="?")
    arguments = parser.parse_args()
    if arguments.picture and not arguments.picture.is_file():
        sys.exit(f"error: there is no file {arguments.picture}; name a PNG or JPEG picture")
    model, picture = choose(arguments.cache, arguments.picture, offline=arguments.offline)
    # With the downloads over, a closed pipe is only a reader that has seen enough.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    demonstrate(arguments.tenon, model, picture)


if __name__ == "__main__":
    main()
