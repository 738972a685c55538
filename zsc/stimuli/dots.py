"""Dot displays for numerosity zero: a standard set and two that control other cues.

standard    white discs of about one radius, anywhere
control-1   constant total area, mean pair distance and mean luminance
control-2   mixed shapes, the first three on the corners of a triangle
"""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float
from PIL import Image
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist, pdist
from skimage.measure import label

from zsc.errors import ZscError
from zsc.store.files import atomic, write_csv

SIZE = 224
BACKGROUND = 50 / 255
SETS = ("standard", "control-1", "control-2")
SHAPES = ("circle", "rectangle", "ellipse", "triangle")
NARROW, WIDE = tuple(range(5)), tuple(range(0, 31, 2))
# The paper's radius is 18; the one for its wide range was not published. Control 2 crowds first,
# and this is the most items that readily fit it at each radius.
ROOM = {18: 9, 16: 10, 13: 11, 12: 12, 11: 13, 10: 14, 9: 16, 8: 18, 7: 21, 6: 24, 5: 30}
WIDE_RADIUS, SMALLEST_RADIUS = min(ROOM), 3
JITTER, GAP = 0.1, 5
AREA, SPACING = 1200, (90, 100)
CORNER, CORNER_JITTER, MIDDLE = 85, 5, 49
SUBPIXELS = 4
MAX_IMAGES = 10_000


class Dots(NamedTuple):
    """Grey images in 0–1, and a row for each: count, set, and what `measure` finds."""

    images: Float[np.ndarray, "image 224 224"]
    trials: pd.DataFrame

    def save(self, folder: str | os.PathLike[str]) -> None:
        """As numbered PNG files in a new folder, and last of all `trials.csv`, which names them."""
        path = Path(folder).expanduser()
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise ZscError(f"{path} exists; choose a new or empty folder")
        names = [f"{number:04}.png" for number in range(len(self.images))]
        for name, image in zip(names, self.images, strict=True):
            with atomic(path / name) as scratch:
                Image.fromarray(np.rint(image * 255).astype(np.uint8)).save(scratch)
        write_csv(path / "trials.csv", self.trials.assign(image=names)[["image", *self.trials]])


def dot_images(
    counts: Sequence[int] = NARROW,
    per_cell: int = 40,
    seed: int | Sequence[int] = 0,
    radius: float | None = None,
) -> Dots:
    """Draw `per_cell` images of every count in every set.

    All counts share one mean `radius`. By default it is the paper's 18 pixels, which fits up to
    9 items; for more it is the largest that fits them.
    """
    if not len(counts) or not all(count in range(WIDE[-1] + 1) for count in counts):
        raise ZscError(f"counts must be whole numbers from 0 to {WIDE[-1]}, not {list(counts)}")
    total = len(SETS) * len(counts) * per_cell
    if not 0 < total <= MAX_IMAGES:
        raise ZscError(f"dot images are drawn 1 to {MAX_IMAGES:,} at a time, not {total:,}")
    largest = max(size for size, room in ROOM.items() if room >= max(counts))
    radius = largest if radius is None else radius
    if not SMALLEST_RADIUS <= radius <= largest:
        raise ZscError(
            f"for {max(counts)} items the radius must be from {SMALLEST_RADIUS} to {largest} "
            f"pixels, not {radius}"
        )
    rng = np.random.default_rng(seed)
    cells = [cell for cell in itertools.product(SETS, counts) for _ in range(per_cell)]
    images = np.empty((total, SIZE, SIZE), np.float32)
    for image, (name, count) in zip(images, cells, strict=True):
        image[:] = BACKGROUND + (1 - BACKGROUND) * _coverage(name, int(count), radius, rng)
    trials = pd.DataFrame(cells, columns=["set", "count"])
    # The paper dims control 1 to its darkest image: the empty one, whether or not it is drawn.
    darkest = np.full((SIZE, SIZE), BACKGROUND, np.float32).mean()
    for row in trials.index[trials["set"] == "control-1"]:
        images[row] *= darkest / images[row].mean()
    return Dots(images, trials.join(pd.DataFrame(map(measure, images))))


def measure(image: Float[np.ndarray, "row column"]) -> dict[str, float]:
    """What an image shows, from its pixels alone.

    The items' total `area`; the area of their convex `hull`; `spacing`, the mean distance between
    two items' centroids (NaN for fewer than two); and the image's mean `luminance`.
    """
    found = {"area": 0.0, "hull": 0.0, "spacing": np.nan, "luminance": float(image.mean())}
    lit = image > image.min()
    if not lit.any():
        return found
    points, cover = np.argwhere(lit), (image[lit] - image.min()) / np.ptp(image)
    item = label(lit, connectivity=2)[lit] - 1
    centroids = np.column_stack([np.bincount(item, cover * axis) for axis in points.T])
    distances = pdist(centroids / np.bincount(item, cover)[:, None])
    return found | {
        "area": float(cover.sum()),
        "hull": ConvexHull(points).volume,
        "spacing": distances.mean() if len(distances) else np.nan,
    }


def _coverage(name: str, count: int, radius: float, rng: np.random.Generator) -> np.ndarray:
    """The share of each pixel that the items cover."""
    canvas = np.zeros((SIZE, SIZE))
    while True:
        radii = radius * (1 + JITTER * rng.standard_normal(count))
        if name == "control-1" and count:
            radii *= np.sqrt(AREA / (np.pi * radii @ radii))
        if (centres := _place(name, radii, rng)) is not None:
            break
    for centre, reach in zip(centres, radii, strict=True):
        paint(canvas, centre, reach, rng.choice(SHAPES) if name == "control-2" else "circle", rng)
    return canvas


def _place(name: str, radii: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """Centres that keep the gaps, placed one by one; None if this try breaks the set's rule."""
    centres = np.empty((len(radii), 2))
    turn, tries = rng.uniform(0, 2 * np.pi), 200
    for index, radius in enumerate(radii):
        if name != "control-2":
            options = rng.uniform(0, SIZE, (tries, 2))
        elif index < 3:
            distance = CORNER + rng.uniform(-CORNER_JITTER, CORNER_JITTER, tries)
            options = from_centre(distance, np.full(tries, turn + index * 2 * np.pi / 3))
        else:
            distance = MIDDLE * np.sqrt(rng.random(tries))
            options = from_centre(distance, rng.uniform(0, 2 * np.pi, tries))
        inside = (abs(options - SIZE / 2) <= SIZE / 2 - GAP - radius).all(axis=1)
        apart = (cdist(options, centres[:index]) >= radii[:index] + radius + GAP).all(axis=1)
        if not (inside & apart).any():
            return None
        centres[index] = options[(inside & apart).argmax()]
    if name == "control-1" and len(radii) > 1:
        return centres if SPACING[0] <= pdist(centres).mean() <= SPACING[1] else None
    return centres


def from_centre(distance: np.ndarray, angle: np.ndarray) -> np.ndarray:
    return SIZE / 2 + distance[:, None] * np.column_stack([np.sin(angle), np.cos(angle)])


def paint(
    canvas: np.ndarray, centre: np.ndarray, radius: float, shape: str, rng: np.random.Generator
) -> None:
    """Add a shape that touches the circle of `radius` from within, sampled 16 times a pixel."""
    top, left = np.floor(centre - radius).astype(int)
    side = int(2 * radius) + 2
    offsets = (np.arange(side * SUBPIXELS) + 0.5) / SUBPIXELS
    y, x = (top + offsets[:, None] - centre[0]) / radius, (left + offsets - centre[1]) / radius
    if shape == "circle":
        inside = x**2 + y**2 <= 1
    else:
        turn, aspect = rng.uniform(0, 2 * np.pi), rng.uniform(0.5, 1)
        x, y = x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn)
        if shape == "ellipse":
            inside = x**2 + (y / aspect) ** 2 <= 1
        elif shape == "rectangle":
            inside = np.maximum(abs(x), abs(y) / aspect) <= 1 / np.hypot(1, aspect)
        else:
            inside = (y >= -0.5) & (y + np.sqrt(3) * abs(x) <= 1)
    cover = inside.reshape(side, SUBPIXELS, side, SUBPIXELS).mean(axis=(1, 3))
    canvas[top : top + side, left : left + side] += cover
