"""Where in the image a unit responds, and where fixations fall."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from zsc.analysis.anova import ALPHA
from zsc.analysis.gaussians import Gaussians, fit_gaussians, unit_range
from zsc.analysis.recording import Recording, group_means, slices
from zsc.analysis.scaling import Correlation, correlate
from zsc.analysis.tuning import row_correlations
from zsc.errors import ZscError

BORDER = 0.05
FEWEST_TILES = 16


class Fields(NamedTuple):
    """Mean responses by the tile that was fixated. Tiles never fixated are left out."""

    tiles: Float[np.ndarray, "tile 2"]  # their centres (x, y), in 0–1 of the image
    maps: Float[np.ndarray, "unit tile"]
    reliability: Float[np.ndarray, " unit"]  # r between the maps of two halves of the trials
    p: Float[np.ndarray, " unit"]  # one-sided, of that r


def fixated_tiles(
    recording: Recording, tiles: int = 21
) -> tuple[Int[np.ndarray, "trial time"], Float[np.ndarray, "tile 2"]]:
    """Each fixation's tile, which is `tiles`² outside the grid; and the tiles' centres."""
    if recording.fixations is None:
        raise ZscError("spatial fields need fixations, and the recording has none")
    if recording.gaps.any():
        raise ZscError("spatial fields need activity with no missing values")
    size = (1 - 2 * BORDER) / tiles
    place = np.floor((recording.fixations - BORDER) / size).astype(int)
    inside = ((place >= 0) & (place < tiles)).all(axis=-1)
    rows, columns = np.divmod(np.arange(tiles**2), tiles)
    centres = BORDER + (np.column_stack([columns, rows]) + 0.5) * size
    return np.where(inside, place[..., 1] * tiles + place[..., 0], tiles**2), centres


def response_fields(recording: Recording, tiles: int = 21, seed: int = 0) -> Fields:
    """Each unit's mean response on a `tiles` × `tiles` grid of fixations, over 0.05–0.95."""
    tile, centres = fixated_tiles(recording, tiles)
    outside = len(centres)
    half = np.random.default_rng(seed).permutation(len(tile)) % 2
    labels = (2 * tile + half[:, None]).ravel()
    visits = np.bincount(labels, minlength=2 * outside + 2).reshape(-1, 2)[:outside]
    seen, twice = visits.any(axis=1), visits.all(axis=1)
    if twice.sum() < FEWEST_TILES:
        raise ZscError(
            f"too few trials or too little gaze: spatial fields need {FEWEST_TILES} tiles "
            f"fixated in both halves of the trials, and there are {twice.sum()}"
        )
    weights = visits[seen] / visits[seen].sum(axis=1, keepdims=True)
    maps = np.empty((recording.unit_count, seen.sum()))
    r, p = np.empty((2, recording.unit_count))
    for units in slices(recording.unit_count, max(len(labels), 2 * outside)):
        activity = recording.activity[..., units].reshape(len(labels), -1)
        halves = group_means(activity, labels, 2 * outside + 2).reshape(outside + 1, 2, -1)[:-1]
        maps[units] = np.nansum(halves[seen] * weights[..., None], axis=1).T
        r[units], p[units] = row_correlations(halves[twice, 0].T, halves[twice, 1].T)
    return Fields(centres[seen], maps, r, np.where(r > 0, p / 2, 1 - p / 2))


def field_fits(fields: Fields, alpha: float = ALPHA) -> pd.DataFrame:
    """A row a unit that varies: an isotropic Gaussian through its field, scaled to 0–1.

    `eccentricity` is the centre's distance from the image's, and `width` is σ. A field is
    `peaked` if it replicates across trials, is centred inside the sampled area, and has r² > 0.5.
    A gradient is not: its fit is wide and on the edge, which by itself ties σ to eccentricity.
    """
    scaled = unit_range(fields.maps)
    units = np.flatnonzero(scaled.any(axis=1))
    fit = fit_gaussians(fields.tiles, scaled[units])
    return pd.DataFrame(
        {
            "unit": units,
            "x": fit.centre[:, 0],
            "y": fit.centre[:, 1],
            "eccentricity": np.linalg.norm(fit.centre - 0.5, axis=1),
            "width": fit.width,
            "r2": fit.r2,
            "reliability": fields.reliability[units],
            "peaked": (fields.p[units] < alpha) & has_peak(fit, fields.tiles),
        }
    )


def has_peak(fit: Gaussians, tiles: Float[np.ndarray, "tile 2"]) -> Bool[np.ndarray, " curve"]:
    """Whether each Gaussian is centred inside the sampled area, and has r² > 0.5."""
    within = (fit.centre > tiles.min(axis=0)) & (fit.centre < tiles.max(axis=0))
    return within.all(axis=1) & (fit.r2 > 0.5)


def width_against_eccentricity(fits: pd.DataFrame) -> Correlation:
    """Pearson's r over the rows of a `field_fits` table; the paper's is 0.20."""
    return correlate(fits.eccentricity, fits.width)


def fixation_offsets(
    fixations: Float[np.ndarray, "scene glimpse 2"],
    slots: Float[np.ndarray, "*scene slot 2"],
    occupied: Bool[np.ndarray, "scene slot"],
) -> Float[np.ndarray, "fixation 2"]:
    """Each fixation less the position of its nearest item (Fig. S2). Empty scenes are left out."""
    filled = occupied.any(axis=1)
    slots = np.broadcast_to(slots, (*occupied.shape, 2))
    offsets = fixations[filled, :, None] - slots[filled, None]
    distances = np.where(occupied[filled, None], np.linalg.norm(offsets, axis=-1), np.inf)
    nearest = distances.argmin(axis=-1)[..., None, None]
    return np.take_along_axis(offsets, nearest, axis=2).reshape(-1, 2)
