"""Dot displays that vary number, size and spacing independently, after DeWind et al. (2015).

log Size = log(total area) + log(item area);  log Spacing = log(field area) + log(field area / n).
Every usual cue is a fixed mixture of these two and log n.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

from zsc.errors import ZscError
from zsc.stimuli.dots import BACKGROUND, MAX_IMAGES, SIZE, Dots, from_centre, paint

COUNTS = (8, 10, 11, 13, 16, 19, 23, 27, 32)
OCTAVES = (-1.0, 0.0, 1.0)
MIDDLE_COUNT, ITEM_RADIUS, FIELD_RADIUS = 16, 4.5, 76.0  # the display at size 0 and spacing 0
SMALLEST_RADIUS, GAP = 1.5, 3  # pixels
DENSEST = 0.4  # share of the field that items and their gaps may cover; random packing jams at 0.55
MOST_ITEMS = 500


def dewind_images(
    counts: Sequence[float] = COUNTS,
    sizes: Sequence[float] = OCTAVES,
    spacings: Sequence[float] = OCTAVES,
    per_cell: int = 5,
    seed: int | Sequence[int] = 0,
) -> Dots:
    """`per_cell` displays of every count, size and spacing; the last two in octaves from 0.

    Crossing all three makes them orthogonal. The table gives each display's cues, in pixels.
    """
    if not all(count in range(1, MOST_ITEMS + 1) for count in counts):
        raise ZscError(f"counts must be whole numbers from 1 to {MOST_ITEMS}, not {list(counts)}")
    total = len(counts) * len(sizes) * len(spacings) * per_cell
    if not 0 < total <= MAX_IMAGES:
        raise ZscError(f"dot images are drawn 1 to {MAX_IMAGES:,} at a time, not {total:,}")
    cells = [
        (int(count), size, spacing, *_radii(count, size, spacing))
        for count, size, spacing in itertools.product(counts, sizes, spacings)
    ]
    rng = np.random.default_rng(seed)
    images, rows = np.zeros((total, SIZE, SIZE), np.float32), []
    repeated = (cell for cell in cells for _ in range(per_cell))
    for image, (count, size, spacing, item, field) in zip(images, repeated, strict=True):
        centres = _place(count, item, field, rng)
        for centre in centres:
            paint(image, centre, item, "circle", rng)
        image[:] = BACKGROUND + (1 - BACKGROUND) * image
        rows.append(
            {"count": count, "size": size, "spacing": spacing} | _cues(centres, item, field)
        )
    return Dots(images, pd.DataFrame(rows))


def _radii(count: float, size: float, spacing: float) -> tuple[float, float]:
    """Of an item and of the field."""
    more = count / MIDDLE_COUNT
    item = ITEM_RADIUS * (np.exp2(size) / more) ** 0.25
    field = FIELD_RADIUS * (np.exp2(spacing) * more) ** 0.25
    faults = {
        f"its items' radius would be {item:.2g} pixels, under {SMALLEST_RADIUS}; raise the size": (
            not item >= SMALLEST_RADIUS
        ),
        f"its field would be {2 * field:.0f} pixels across, over the image's {SIZE - 4}; lower "
        "the spacing": not field <= SIZE / 2 - 2,
        "its items would not fit apart in their field; lower the size, or raise the spacing": (
            count * (item + GAP / 2) ** 2 > DENSEST * field**2
        ),
    }
    for fault in filter(faults.get, faults):
        raise ZscError(
            f"cannot draw {count:g} items at size {size:g}, spacing {spacing:g}: {fault}"
        )
    return item, field


def _place(count: int, item: float, field: float, rng: np.random.Generator) -> np.ndarray:
    """Centres of items that lie wholly in the field, each clear of the earlier ones."""
    centres, tries = np.empty((0, 2)), 100
    for _ in range(100 * count):
        distance = (field - item) * np.sqrt(rng.random(tries))
        options = from_centre(distance, rng.uniform(0, 2 * np.pi, tries))
        clear = (cdist(options, centres) >= 2 * item + GAP).all(axis=1)
        centres = np.vstack([centres, options[clear][:1]])
        if len(centres) == count:
            return centres
    raise ZscError(f"{count} items did not fit apart; lower the size, or raise the spacing")


def _cues(centres: np.ndarray, item: float, field: float) -> dict[str, float]:
    count, item_area, field_area = len(centres), np.pi * item**2, np.pi * field**2
    outlines = centres[:, None] + from_centre(np.full(64, item), np.arange(64) * np.pi / 32)
    return {
        "item_area": item_area,
        "total_area": count * item_area,
        "perimeter": count * 2 * np.pi * item,
        "field_area": field_area,
        "hull": ConvexHull(outlines.reshape(-1, 2)).volume,
        "density": count / field_area,
        "sparsity": field_area / count,
        "coverage": count * item_area / field_area,
        "closeness": item_area * field_area / count,
    }
