"""Which units are selective for number: one ANOVA a unit, all units at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, special

from zsc.analysis.recording import Recording, group_sums, slices
from zsc.errors import ZscError

Contrasts = dict[str, np.ndarray]  # by effect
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
    Each unit is tested on its own `trials`, those where it is not NaN.
    """
    sizes = recording.cell_sizes(1, "the ANOVA")
    if len(recording.trials) <= sizes.size:
        raise ZscError("too few trials: the ANOVA needs a second trial of some count and set")
    contrasts = contrasts_of(*sizes.shape)
    # With gaps, each unit has a matrix of its own for every effect.
    values_each = max(len(recording.trials), sizes.size**2 if recording.gaps.any() else 0)
    pieces = [
        _anova(recording.block(units=units), recording.cells, sizes.shape, contrasts)
        for units in slices(recording.unit_count, values_each)
    ]
    found = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    table = pd.DataFrame(
        {name: found.get(name, np.nan) for name in ("p_count", "p_set", "p_interaction")}
    ).rename_axis("unit")
    confounded = (table.p_set <= alpha) | (table.p_interaction <= alpha)
    no_peak = found["silent"] | np.isnan(found["p_count"])
    return table.assign(
        selective=(table.p_count < alpha) & ~confounded,
        preferred=pd.arrays.IntegerArray(recording.counts[found["peak"]], mask=no_peak),
        omega2=found["omega2"],
        silent=found["silent"],
        trials=found["trials"],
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


def contrasts_of(counts: int, sets: int) -> Contrasts:
    by_count, by_set = linalg.helmert(counts), linalg.helmert(sets)
    contrasts = {"count": np.kron(by_count, np.ones((1, sets)))}
    if sets > 1:
        contrasts["set"] = np.kron(np.ones((1, counts)), by_set)
        contrasts["interaction"] = np.kron(by_count, by_set)
    return contrasts


def f_ratios(
    means: np.ndarray, sizes: np.ndarray, error: np.ndarray, freedom: Any, contrasts: Contrasts
) -> dict[str, np.ndarray]:
    """Each effect's F, from cell means [cell, unit], their sizes, and the residual squares."""
    centred = means - (sizes * means).sum(axis=0) / np.maximum(sizes.sum(axis=0), 1)
    total = error + (sizes * centred**2).sum(axis=0)
    floor = np.maximum(ROUNDING * total, np.finfo(float).tiny)
    ratios = {}
    for effect, weights in contrasts.items():
        estimate = (weights @ means).T
        precision = np.linalg.inv(weights / np.maximum(sizes.T[:, None], 1) @ weights.T)
        shared = len(precision) == 1  # by all units, and then one product serves them
        weighted = estimate @ precision[0] if shared else np.matvec(precision, estimate)
        squares = np.vecdot(estimate, weighted)
        squares[squares < floor] = 0
        ratios[effect] = squares / len(weights) / (np.maximum(error, floor) / freedom)
    return ratios


def _anova(
    block: np.ndarray, cells: np.ndarray, design: tuple[int, ...], contrasts: Contrasts
) -> dict[str, np.ndarray]:
    """Columns of `selectivity` for one block of responses [trial, unit], which is overwritten."""
    means, sizes, error, total = _cell_statistics(block, cells, design[0] * design[1])
    trials = sizes.sum(axis=0)
    # A sample of the trials can leave a unit with gaps too few of its own: its p is then NaN.
    freedom = np.where(sizes.all(axis=0) & (trials > len(sizes)), trials - len(sizes), np.nan)
    ratios = f_ratios(means, sizes, error, freedom, contrasts)
    columns = {
        f"p_{effect}": special.fdtrc(len(contrasts[effect]), freedom, ratio)
        for effect, ratio in ratios.items()
    }
    excess = (design[0] - 1) * (ratios["count"] - 1)
    return columns | {
        "peak": means.reshape(*design, -1).mean(axis=1).argmax(axis=0),
        "omega2": np.where(total == 0, 0, excess / (excess + trials)),
        "silent": total == 0,
        "trials": np.broadcast_to(trials, total.shape).astype(int),
    }


def _cell_statistics(block: np.ndarray, cells: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """Cell means and sizes, and residual and total sums of squares.

    Sizes are [cell, unit], or [cell, 1] where no value is missing.
    """
    missing = np.isnan(block)
    sizes = group_sums(~missing if missing.any() else np.ones((len(block), 1)), cells, count)
    block -= np.fmin.reduce(block)  # a constant unit is now exactly zero
    block[missing] = 0
    means = group_sums(block, cells, count) / np.maximum(sizes, 1)
    block -= means[cells]
    block[missing] = 0
    error = np.einsum("tu,tu->u", block, block)
    means -= (sizes * means).sum(axis=0) / np.maximum(sizes.sum(axis=0), 1)
    return means, sizes, error, error + (sizes * means**2).sum(axis=0)
