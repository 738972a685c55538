"""Pool a log-polar glimpse into a few cells, which widen away from the fixation.

The pooling is fixed and linear, so it is a low-rank factor on whatever layer comes next. It takes
out the glimpse's mean luminance, which would otherwise dwarf the letters.
"""

from functools import cache

import numpy as np
from jaxtyping import Float, Int

from zsc.stimuli.retina import radii

FOVEA = 8  # pixels from the fixation at which cells are twice as wide as at its centre
GAIN = 3  # with it, training is fastest on the development split


@cache
def pooling(shape: tuple[int, int], cells: int) -> Float[np.ndarray, "angle_ring cell"]:
    """The matrix from a flat glimpse to `cells` values. A few cells are left empty."""
    layouts = (_layout(shape, width) for width in np.geomspace(0.02, 200, 900))
    finest = next(layout for layout in layouts if layout.max() < cells)
    members = np.eye(cells, dtype=np.float32)[finest.ravel()]
    matrix = members / np.sqrt(members.sum(axis=0).clip(min=1))
    return GAIN * (matrix - matrix.mean(axis=0))


def _layout(shape: tuple[int, int], central_width: float) -> Int[np.ndarray, "angle ring"]:
    """Each sample's cell. Rings are grouped into bands, and bands cut into near-square cells."""
    angles, rings = shape[0], radii(shape)
    layout = np.empty(shape, int)
    first_ring = first_cell = 0
    while first_ring < len(rings):
        inner = rings[first_ring]
        width = max(1, central_width * (1 + (inner / FOVEA) ** 2))
        band = (rings >= inner) & (rings < inner + 0.85 * width)
        sectors = np.clip(round(2 * np.pi * rings[band].mean() / width), 1, angles)
        layout[:, band] = first_cell + (np.arange(angles) * sectors // angles)[:, None]
        first_ring += band.sum()
        first_cell += sectors
    return layout
