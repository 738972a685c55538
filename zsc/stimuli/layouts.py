"""Which bitmap lies where: letters on the paper's grid, or shapes anywhere in the image."""

from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Bool, Float, Int

from zsc.config import DataConfig
from zsc.config.schema import DISTRACTER, GLYPHS, LARGEST_ITEM, LETTER_HEIGHT
from zsc.errors import ZscError
from zsc.stimuli import gaze, shapes
from zsc.stimuli.shapes import Bitmaps

GAP = 2  # empty pixels between the boxes of any two scattered shapes
_TRIES = 30


class Layout(NamedTuple):
    """Each slot's item. Bitmap 0 is blank, and stands for none."""

    bitmaps: Bitmaps
    which: Int[np.ndarray, "scene slot"]
    corners: Int[np.ndarray, "scene slot 2"]  # (x, y) of each bitmap's top left pixel

    def ink(self, rows: slice, shape: tuple[int, int]) -> Bool[np.ndarray, "scene y x"]:
        which = self.which[rows]
        scene, slot = np.nonzero(which)
        item, down, across = np.nonzero(self.bitmaps[which[scene, slot]])
        left, top = self.corners[rows][scene, slot][item].T
        ink = np.zeros((len(which), *shape), bool)
        ink[scene[item], top + down, left + across] = True
        return ink

    def centres(self) -> Float[np.ndarray, "scene slot 2"]:
        """In pixels."""
        half = (shapes.extents(self.bitmaps).astype(np.float32) - 1) / 2
        return self.corners + half[self.which]


def on_grid(
    letters: Int[np.ndarray, "scene slot"], data: DataConfig, rng: np.random.Generator
) -> Layout:
    """Letters in their slots. `data.item_size` grows or shrinks each about its middle."""
    sizes = np.array(data.item_size, np.int16)
    bitmaps = [shapes.glyph(rows, size) for rows in GLYPHS.values() for size in data.item_size]
    first = np.zeros(128, np.int16)
    first[[*map(ord, GLYPHS)]] = 1 + len(sizes) * np.arange(len(GLYPHS))
    size = rng.integers(len(sizes), size=letters.shape, dtype=np.int16) * (letters > 0)
    columns_rows = np.indices((data.grid, data.grid), np.int16).reshape(2, -1).T
    growth = (sizes[size] - LETTER_HEIGHT) // 2
    corners = 4 + columns_rows * np.array([6, 7], np.int16) - growth[..., None]
    return Layout(_after_a_blank(shapes.padded(bitmaps)), first[letters] + size, corners)


def with_glyphs(
    layout: Layout,
    letters: Int[np.ndarray, "scene slot"],
    glyphs: Bitmaps,
    rng: np.random.Generator,
) -> Layout:
    """Each target replaced by one of `glyphs`, drawn afresh."""
    targets = (letters > 0) & (letters != ord(DISTRACTER))
    drawn = len(layout.bitmaps) + rng.integers(len(glyphs), size=letters.shape, dtype=np.int16)
    bitmaps = np.concatenate([layout.bitmaps, glyphs])
    return Layout(bitmaps, np.where(targets, drawn, layout.which), layout.corners)


def scattered(
    count: Int[np.ndarray, " scene"], data: DataConfig, rng: np.random.Generator
) -> Layout:
    """Shapes of `data.family` anywhere in the image, each filed under a slot of its own."""
    by_size = [shapes.family(data.family, size, rng) for size in data.item_size]
    bitmaps = _after_a_blank(np.concatenate(by_size))
    chances = np.concatenate([np.full(len(each), 1 / len(each)) for each in by_size])
    which = 1 + rng.choice(len(chances), (len(count), data.max_count), p=chances / len(by_size))
    # Half the scenes repeat one shape, or a network could take a new look for a new item.
    which = np.where(rng.random((len(count), 1)) < 0.5, which[:, :1], which)
    which *= np.arange(data.max_count) < count[:, None]
    items = Layout(bitmaps, which, _place(shapes.extents(bitmaps)[which], data.shape, rng))

    scene, item = np.nonzero(which)
    slot = _nearest_slots(items.centres(), count, data.grid)[scene, item]
    by_slot = np.zeros((len(count), data.slots), np.int32)
    corners = np.zeros((*by_slot.shape, 2), np.int16)
    by_slot[scene, slot], corners[scene, slot] = which[scene, item], items.corners[scene, item]
    return Layout(bitmaps, by_slot, corners)


def _after_a_blank(bitmaps: Bitmaps) -> Bitmaps:
    return np.concatenate([np.zeros((1, LARGEST_ITEM, LARGEST_ITEM), bool), bitmaps])


def _place(
    extents: Int[np.ndarray, "scene item 2"], shape: tuple[int, int], rng: np.random.Generator
) -> Int[np.ndarray, "scene item 2"]:
    """Corners, drawn item by item until each is clear of the earlier ones.

    A scene that has no room for an item is begun again.
    """
    corners = np.zeros_like(extents)
    waiting = np.arange(len(extents))
    for _ in range(_TRIES):
        stuck = np.zeros(len(extents), bool)
        for item in range(extents.shape[1]):
            rows = waiting[(extents[waiting, item, 0] > 0) & ~stuck[waiting]]
            for _ in range(_TRIES):
                size = extents[rows, item, None]
                corner = rng.integers(np.array(shape[::-1]) - size + 1)
                earlier, their_size = corners[rows, :item], extents[rows, :item]
                apart = (corner >= earlier + their_size + GAP) | (earlier >= corner + size + GAP)
                corners[rows, item] = corner[:, 0]
                rows = rows[~apart.any(axis=-1).all(axis=-1)]
            stuck[rows] = True
        waiting = np.flatnonzero(stuck)
        if not len(waiting):
            return corners
    raise ZscError(
        f"{extents.shape[1]} shapes do not fit apart in an image: raise data.grid, or lower "
        "data.max_count or data.item_size"
    )


def _nearest_slots(
    centres: Float[np.ndarray, "scene item 2"], count: Int[np.ndarray, " scene"], grid: int
) -> Int[np.ndarray, "scene item"]:
    """Items that are nearest to one slot share out its neighbours, so the map sums to the count."""
    slots = gaze.to_pixels(gaze.slot_centres(grid), grid)
    chosen = np.zeros(centres.shape[:2], int)
    for row, points, items in zip(chosen, centres, count, strict=True):
        distances = ((points[:items, None] - slots) ** 2).sum(axis=-1)
        _, row[:items] = scipy.optimize.linear_sum_assignment(distances)
    return chosen
