"""Seeded crops of the photographs that come with scikit-image, scikit-learn and Matplotlib."""

import importlib.util
import math
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from catalog import Array

SIDE = 224

# Each is a package and a path in it. No scene is in both lists.
CALIBRATION = [
    "matplotlib/mpl-data/sample_data/grace_hopper.jpg",
    "skimage/data/camera.png",
    "skimage/data/chelsea.png",
    "skimage/data/gravel.png",
    "skimage/data/ihc.png",
    "sklearn/datasets/images/china.jpg",
]
EVALUATION = [
    "skimage/data/astronaut.png",
    "skimage/data/brick.png",
    "skimage/data/cell.png",
    "skimage/data/clock_motion.png",
    "skimage/data/coffee.png",
    "skimage/data/coins.png",
    "skimage/data/grass.png",
    "skimage/data/hubble_deep_field.jpg",
    "skimage/data/moon.png",
    "skimage/data/motorcycle_left.png",
    "skimage/data/page.png",
    "skimage/data/retina.jpg",
    "skimage/data/rocket.jpg",
    "sklearn/datasets/images/flower.jpg",
]


def open_photograph(name: str) -> Image.Image:
    package, path = name.split("/", 1)
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise SystemExit(f"{package} is not installed; run this with scripts/with-python accuracy")
    return Image.open(Path(spec.origin).parent / path).convert("RGB")


def random_crop(photograph: Image.Image, random: np.random.Generator) -> Image.Image:
    """A square with 15% to 100% of the largest one's area, mirrored half of the time."""
    side = min(photograph.size) * math.sqrt(random.uniform(0.15, 1))
    left, top = (random.uniform(0, extent - side) for extent in photograph.size)
    box = (left, top, left + side, top + side)
    crop = photograph.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box)
    return crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if random.random() < 0.5 else crop


def crops_of(names: Sequence[str], count_each: int) -> list[Image.Image]:
    crops: list[Image.Image] = []
    for name in names:
        photograph = open_photograph(name)
        random = np.random.default_rng(zlib.crc32(name.encode()))
        crops += [random_crop(photograph, random) for _ in range(count_each)]
    return crops


def as_input(crop: Image.Image) -> Array:
    """1x3x224x224, normalised as is usual for ImageNet."""
    pixels = (np.asarray(crop) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)
