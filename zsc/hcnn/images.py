"""An ImageNet-style folder: `train/<class>/<image>` and `val/<class>/<image>`."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from zsc.errors import ZscError
from zsc.stimuli.image_files import images_in, open_image, pixels

CROP = 224 / 256  # of the shorter side


class Split(NamedTuple):
    paths: list[Path]
    labels: np.ndarray


class Batch(NamedTuple):
    """Rows of a split; for each, where to crop (x, y) and whether to mirror (over 0.5), in 0–1."""

    rows: np.ndarray
    views: np.ndarray


def scan(folder: Path) -> tuple[list[str], Split, Split]:
    """The class names in sorted order, which is their labels' order, and both splits."""
    classes = [path.name for path in _class_folders(folder / "train")]
    if len(classes) < 2:
        raise ZscError(f"{folder / 'train'} needs a folder of images for each of 2 classes or more")
    return classes, _split(folder / "train", classes), _split(folder / "val", classes)


def read(path: Path, size: int, view: np.ndarray) -> np.ndarray:
    """A square of 7/8 the shorter side, as [size, size, 3] in 0–1."""
    image = open_image(path)
    side = CROP * min(image.size)
    left, top = view[:2] * (np.array(image.size) - side)
    box = (left, top, left + side, top + side)
    image = image.resize((size, size), Image.Resampling.BILINEAR, box)
    return pixels(ImageOps.mirror(image) if view[2] > 0.5 else image)


def load(
    split: Split, batches: Iterable[Batch], size: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each batch's images and labels; threads decode the next batch meanwhile."""

    def collect(futures: list[Future], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.stack([future.result() for future in futures]), split.labels[rows]

    with ThreadPoolExecutor() as threads:
        waiting = None
        for rows, views in batches:
            jobs = zip(rows, views, strict=True)
            futures = [threads.submit(read, split.paths[row], size, view) for row, view in jobs]
            if waiting:
                yield collect(*waiting)
            waiting = futures, rows
        if waiting:
            yield collect(*waiting)


def _class_folders(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise ZscError(f"{folder} is missing: expected train/ and val/, with a folder a class")
    return sorted(p for p in folder.iterdir() if p.is_dir() and not p.name.startswith("."))


def _split(folder: Path, classes: list[str]) -> Split:
    paths, labels = [], []
    for group in _class_folders(folder):
        if group.name not in classes:
            raise ZscError(f"{group} is a class that train/ does not have")
        found = sorted(images_in(group))
        paths += found
        labels += [classes.index(group.name)] * len(found)
    if not paths:
        raise ZscError(f"{folder} needs its images sorted into a folder for each class")
    return Split(paths, np.array(labels, np.int32))
