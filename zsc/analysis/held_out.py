"""Choose on half of the trials and measure on the rest, with the error of having drawn them.

A measurement is made on all the held-out trials, and again with each tenth of them left out: its
`version`s. Their spread is the jackknife's error, which is right even where units share noise.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int
from scipy import sparse

from zsc.analysis.recording import BLOCK, Recording
from zsc.analysis.statistics import Estimate, jackknife_margin, margin, mean_estimate

FOLDS = 10
CHOOSING = FOLDS  # the fold of the trials that choose


class Evidence(NamedTuple):
    """A statistic of one network's units, with its 95% margins from sampling units and trials."""

    value: float = np.nan
    unit_margin: float = np.nan
    trial_margin: float = np.nan
    units: int = 0

    @property
    def estimate(self) -> Estimate:
        low, high = self.value - self.unit_margin, self.value + self.unit_margin
        return Estimate(self.value, low, high, self.units).widened(self.trial_margin)


def evidence_table(evidence: Mapping[str, Evidence]) -> pd.DataFrame:
    """A row a `statistic`."""
    rows = [(name, *found) for name, found in evidence.items()]
    return pd.DataFrame(rows, columns=["statistic", *Evidence._fields])


def pooled(table: pd.DataFrame, *, same_trials: bool = True) -> dict[str, Estimate]:
    """An estimate of each statistic in the stacked `evidence_table`s of one network or more.

    The spread of several networks stands for the error of sampling units, and for that of
    sampling trials too, unless all were shown the `same_trials`.
    """
    estimates = {}
    for name in dict.fromkeys(table["statistic"]):
        rows = table[list(Evidence._fields)].to_numpy(float)[table["statistic"] == name]
        values, unit_margins, trial_margins, units = rows[np.isfinite(rows[:, 0])].T
        sample = int(units.sum())
        if len(values) == 1:
            estimate = Evidence(values[0], unit_margins[0], trial_margins[0], sample).estimate
        else:
            estimate = mean_estimate(values)._replace(sample=sample)
            if same_trials and len(values):
                estimate = estimate.widened(np.sqrt(np.mean(trial_margins**2)))
        estimates[name] = estimate
    return estimates


def mean_over_units(values: Float[np.ndarray, "version unit"]) -> Evidence:
    """The mean of a value that each unit has. Units that lack it are left out."""
    values = values[:, np.isfinite(values).all(axis=0)]
    if not values.size:
        return Evidence()
    whole, *parts = values.mean(axis=1)
    return Evidence(
        float(whole), float(margin(values[0])), jackknife_margin(np.array(parts)), values.shape[1]
    )


def correlation_over_units(
    first: Float[np.ndarray, "*version unit"], second: Float[np.ndarray, "version unit"]
) -> Evidence:
    """Pearson's r. Each unit's value is r plus its influence on r, so their mean is r."""
    both = np.stack(np.broadcast_arrays(first, second))
    if not both.size or both.std(axis=-1).min() < 1e-9:
        return Evidence(units=both.shape[-1])
    x, y = (both - both.mean(axis=-1, keepdims=True)) / both.std(axis=-1, keepdims=True)
    r = (x * y).mean(axis=-1, keepdims=True)
    return mean_over_units(r + x * y - r * (x**2 + y**2) / 2)


@dataclass(frozen=True)
class Halves:
    """A recording's trials, dealt evenly within each cell: half choose, and the rest form folds."""

    recording: Recording
    folds: Int[np.ndarray, " trial"]

    @classmethod
    def of(cls, recording: Recording, seed: int = 0) -> "Halves":
        recording.cell_sizes(4, "held-out tuning")
        places = recording.draw(np.random.default_rng(seed))
        order = np.lexsort((places, recording.cells))
        held = order[places[order] % 2 == 1]
        folds = np.full(len(places), CHOOSING)
        folds[held] = np.arange(len(held)) % FOLDS
        return cls(recording, folds)

    @property
    def choosing(self) -> Bool[np.ndarray, " trial"]:
        return self.folds == CHOOSING

    def count_means(
        self, values: Float[np.ndarray, "trial *time unit"], units: np.ndarray, power: int = 1
    ) -> tuple[
        Float[np.ndarray, "unit count *time"], Float[np.ndarray, "version unit count *time"]
    ]:
        """Means of `values` ** `power` for each count, on the choosing trials and held out."""
        recording = self.recording
        design = len(recording.counts), len(recording.sets.categories)
        return fold_means(values, units, recording.cells, self.folds, design, power)


def fold_means(
    values: Float[np.ndarray, "row *time unit"],
    units: np.ndarray,
    cells: Int[np.ndarray, " row"],
    folds: Int[np.ndarray, " row"],
    design: tuple[int, int],
    power: int = 1,
) -> tuple[Float[np.ndarray, "unit level *time"], Float[np.ndarray, "version unit level *time"]]:
    """The `units`' means on the choosing rows, and held out. NaNs are left out.

    `cells` number a `design` of levels × sets, level first. A level's sets weigh alike.
    """
    size, rows = design[0] * design[1], np.arange(len(values))
    members = sparse.csr_array(
        (np.ones(len(rows)), (folds * size + cells, rows)), shape=((FOLDS + 1) * size, len(rows))
    )

    def totals(terms: np.ndarray) -> np.ndarray:
        sums = members @ terms.reshape(len(terms), -1)
        sums = sums.reshape(FOLDS + 1, *design, *terms.shape[1:])
        held = sums[:FOLDS].sum(axis=0, keepdims=True)
        return np.concatenate([sums[CHOOSING:], held, held - sums[:FOLDS]])

    means = np.empty((2 + FOLDS, len(units), design[0], *values.shape[1:-1]))
    step = max(1, BLOCK // 4 // (max(members.shape) * values[0, ..., 0].size))
    for start in range(0, len(units), step):
        block = values[..., units[start : start + step]].astype(float) ** power
        recorded = np.isfinite(block)
        sizes = totals(recorded)
        by_cell = totals(np.where(recorded, block, 0)) / np.where(sizes, sizes, np.nan)
        means[:, start : start + step] = np.moveaxis(by_cell.mean(axis=2), -1, 1)
    return means[0], means[1:]
