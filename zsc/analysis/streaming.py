"""The ANOVA of `selectivity`, on responses that stream by and are not kept."""

import numpy as np
from jaxtyping import Float, Int
from scipy import special

from zsc.analysis.anova import ALPHA, contrasts_of, f_ratios
from zsc.analysis.recording import slices


class CellSums:
    """A number for each unit and cell of a count × set design, whatever the number of trials.

    Cells are numbered count first. Give all of one cell's trials before any of the next cell's.
    """

    def __init__(self, counts: int, sets: int, units: int) -> None:
        self.design = counts, sets
        self.means = np.zeros((counts * sets, units), np.float32)
        self.sizes = np.zeros((counts * sets, 1))
        self.error = np.zeros(units, np.float32)
        # Sums are taken from the cell's first trial, so that a constant unit's are exactly zero.
        self._first, self._sum = np.zeros((2, units), np.float32)

    def add(self, cell: int, responses: Float[np.ndarray, "trial unit"]) -> None:
        before, after = self.sizes[cell, 0], self.sizes[cell, 0] + len(responses)
        if not before:
            self._first[:], self._sum[:] = responses[0], 0
        for units in slices(len(self.error), 16 * len(responses)):  # small enough for the cache
            shifted, earlier = responses[:, units] - self._first[units], self._sum[units]
            total = earlier + shifted.sum(axis=0)
            between = total**2 / np.float32(after) - earlier**2 / np.float32(before or 1)
            self.error[units] += np.einsum("tu,tu->u", shifted, shifted) - between
            self.means[cell, units] = self._first[units] + total / np.float32(after)
            self._sum[units] = total
        self.sizes[cell] = after

    def preferences(self) -> Int[np.ndarray, " count"]:
        """How many units are selective and prefer each count, as in `anova.preferences`."""
        contrasts = contrasts_of(*self.design)
        freedom = self.sizes.sum() - len(self.sizes)
        critical = {key: special.fdtri(len(c), freedom, 1 - ALPHA) for key, c in contrasts.items()}
        tally = np.zeros(self.design[0], int)
        for units in slices(len(self.error), 8 * len(self.means)):
            means = (self.means[:, units] - self.means[0, units]).astype(float)
            error = self.error[units].clip(min=0).astype(float)
            ratios = f_ratios(means, self.sizes, error, freedom, contrasts)
            effects = {key: ratio > critical[key] for key, ratio in ratios.items()}
            selective = effects.pop("count") & ~np.any([*effects.values()], axis=0)
            peak = means[:, selective].reshape(*self.design, -1).mean(axis=1).argmax(axis=0)
            tally += np.bincount(peak, minlength=len(tally))
        return tally
