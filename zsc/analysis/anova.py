"""Which units are selective for number: one ANOVA a unit, all units at once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import linalg, special

from zsc.analysis.recording import BLOCK, Recording, group_means
from zsc.errors import ZscError

ALPHA = 0.01
ROUNDING = 1e-12  # a sum of squares below this share of the total is rounding error


def selectivity(recording: Recording, alpha: float = ALPHA) -> pd.DataFrame:
    """A count × set ANOVA on each unit's time-averaged response; one-way for a single set.

    Sums of squares are type III, so cells may differ in size: for cell means m, cell sizes n
    and an effect's contrasts C, SS = (Cm)ᵀ (C diag(1/n) Cᵀ)⁻¹ (Cm).

    A row a unit. `selective`: p_count < alpha, and neither p_set nor p_interaction is (they are
    NaN for a single set). `preferred`: the count with the largest mean, sets weighing alike.
    `omega2`: the partial ω² of count, which is near 0 for noise at any sample size.
    A `silent` unit never varies: it has p = 1 and no preferred count.
    """
    sizes = recording.cell_sizes(1, "the ANOVA")
    trials, units = recording.responses.shape
    freedom = trials - sizes.size
    if freedom < 1:
        raise ZscError("too few trials: the ANOVA needs a second trial of some count and set")
    means, error, total = _cell_statistics(recording, sizes.size)
    table = pd.DataFrame(
        np.nan, pd.RangeIndex(units, name="unit"), ["p_count", "p_set", "p_interaction"]
    )
    floor = np.maximum(ROUNDING * total, np.finfo(float).tiny)
    ratios = {}
    for effect, contrasts in _contrasts(*sizes.shape).items():
        estimate = contrasts @ means
        squares = (estimate * linalg.solve(contrasts / sizes.ravel() @ contrasts.T, estimate)).sum(
            0
        )
        squares[squares < floor] = 0
        ratios[effect] = squares / len(contrasts) / (np.maximum(error, floor) / freedom)
        table[f"p_{effect}"] = special.fdtrc(len(contrasts), freedom, ratios[effect])
    confounded = (table.p_set <= alpha) | (table.p_interaction <= alpha)
    peak = means.reshape(*sizes.shape, units).mean(axis=1).argmax(axis=0)
    excess = (len(sizes) - 1) * (ratios["count"] - 1)
    return table.assign(
        selective=(table.p_count < alpha) & ~confounded,
        preferred=pd.arrays.IntegerArray(recording.counts[peak], mask=total == 0),
        omega2=np.where(total == 0, 0, excess / (excess + trials)),
        silent=total == 0,
    )


def preferences(units: pd.DataFrame, counts: np.ndarray) -> pd.DataFrame:
    """How many of the selective units in a `selectivity` table prefer each count."""
    tally = np.array([(units.preferred[units.selective] == count).sum() for count in counts])
    return pd.DataFrame({"count": counts, "units": tally, "share": tally / (tally.sum() or np.nan)})


def selective_share(
    recording: Recording,
    sizes: Sequence[int] | None = None,
    repeats: int = 3,
    alpha: float = ALPHA,
    seed: int = 0,
) -> pd.DataFrame:
    """The share of selective units against trials a cell, beside that with shuffled counts.

    Sizes default to 5, 10, 20, … up to the smallest cell; each is sampled `repeats` times.
    """
    smallest = int(recording.cell_sizes(max(sizes or [2]), "the selective share").min())
    sizes = sizes or [*(5 * 2**k for k in range(32) if 5 * 2**k < smallest), smallest]
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(repeats):
        places = recording.draw(rng)
        for size in sizes:
            sample = recording.averaged(places < size)
            real, null = (selectivity(r, alpha).selective for r in (sample, sample.shuffled(rng)))
            rows.append({"per_cell": size, "share": real.mean(), "shuffled": null.mean()})
    return pd.DataFrame(rows).groupby("per_cell", as_index=False).mean()


def _contrasts(counts: int, sets: int) -> dict[str, np.ndarray]:
    by_count, by_set = linalg.helmert(counts), linalg.helmert(sets)
    contrasts = {"count": np.kron(by_count, np.ones((1, sets)))}
    if sets > 1:
        contrasts["set"] = np.kron(np.ones((1, counts)), by_set)
        contrasts["interaction"] = np.kron(by_count, by_set)
    return contrasts


def _cell_statistics(recording: Recording, cells: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cell means, residual and total sums of squares, a block of units at a time."""
    responses = recording.responses
    means = np.empty((cells, responses.shape[1]))
    error, total = np.empty((2, responses.shape[1]))
    step = max(1, BLOCK // len(responses))
    for start in range(0, responses.shape[1], step):
        units = slice(start, start + step)
        # Measured from the first trial, a constant unit is exactly zero.
        block = np.subtract(responses[:, units], responses[0, units], dtype=float)
        block -= block.mean(axis=0)
        total[units] = np.einsum("tu,tu->u", block, block)
        means[:, units] = group_means(block, recording.cells, cells)
        block -= means[recording.cells, units]
        error[units] = np.einsum("tu,tu->u", block, block)
    return means, error, total
