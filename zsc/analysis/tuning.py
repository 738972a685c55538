"""Tuning curves that cannot make their own peak: preference and curve come from other trials."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy import stats

from zsc.analysis.anova import ALPHA, selectivity
from zsc.analysis.gaussians import unit_range
from zsc.analysis.recording import Recording, group_means
from zsc.errors import ZscError


class Tuning(NamedTuple):
    """Units' mean responses to each count, and the count that each prefers."""

    counts: Int[np.ndarray, " count"]
    units: Int[np.ndarray, " unit"]  # their numbers in the recording
    preferred: Int[np.ndarray, " unit"]
    curves: Float[np.ndarray, "unit count"]
    p_replicates: float = np.nan  # that the preferences hold in the held-out trials

    def preferring(self, *counts: int) -> "Tuning":
        """Only the units that prefer one of `counts`."""
        keep = np.isin(self.preferred, counts)
        return Tuning(self.counts, self.units[keep], self.preferred[keep], self.curves[keep])


def tuning_curves(
    recording: Recording, *, held_out: bool = True, alpha: float = ALPHA, seed: int = 0
) -> Tuning:
    """The selective units' tuning curves, with no baseline subtracted.

    Units and their preferred counts are chosen on half of each cell's trials, and the curves
    drawn from the other half. With `held_out=False` all trials serve for both, as in the papers;
    then even noise peaks at its preferred count.
    """
    choosing = drawing = recording
    if held_out:
        recording.cell_sizes(4, "held-out tuning")
        first = recording.draw(np.random.default_rng(seed)) % 2 == 0
        choosing, drawing = recording.averaged(first), recording.averaged(~first)
    units = selectivity(choosing, alpha).query("selective")
    curves = drawing.count_means(drawing.responses)[:, units.index].T
    tuning = Tuning(recording.counts, units.index.to_numpy(), units.preferred.to_numpy(int), curves)
    return tuning._replace(p_replicates=_replication(tuning, drawing)) if held_out else tuning


def population_curves(tuning: Tuning) -> pd.DataFrame:
    """The mean curve of the units that prefer each count.

    `response` is in the recording's units; `scaled` runs from 0 to 1, and `sem` is its standard
    error over units, each taken about its own mean.
    """
    rows = []
    for preferred in np.unique(tuning.preferred):
        curves = tuning.preferring(preferred).curves
        mean = curves.mean(axis=0)
        sem = pd.DataFrame(curves - curves.mean(axis=1, keepdims=True)).sem() / (np.ptp(mean) or 1)
        for values in zip(tuning.counts, mean, unit_range(mean), sem, strict=True):
            rows.append((preferred, len(curves), *values))
    return pd.DataFrame(rows, columns=["preferred", "units", "count", "response", "scaled", "sem"])


def distance_effect(tuning: Tuning) -> pd.DataFrame:
    """Each unit's curve, scaled to 0–1, against distance from its preferred count.

    `p_next` is a one-sided Wilcoxon test, over units, that the response at this distance exceeds
    that at the next. For one group's effect pass `tuning.preferring(0)`.
    """
    distances = np.abs(tuning.counts - tuning.preferred[:, None])
    scaled = unit_range(tuning.curves)
    levels = np.unique(distances)
    by_unit = np.full((len(scaled), len(levels) + 1), np.nan)
    rows = []
    for k, level in enumerate(levels):
        there = distances == level
        by_unit[:, k] = (scaled * there).sum(1) / np.where(there.any(1), there.sum(1), np.nan)
    for k, level in enumerate(levels):
        values = pd.Series(by_unit[:, k])
        drop = signed_rank(by_unit[:, k] - by_unit[:, k + 1], "greater")
        rows.append((level, values.count(), values.mean(), values.sem(), drop))
    return pd.DataFrame(rows, columns=["distance", "units", "response", "sem", "p_next"])


def time_courses(recording: Recording) -> Float[np.ndarray, "unit count time"]:
    """Each unit's mean response to each count at each time."""
    if recording.activity.ndim != 3 or recording.activity.shape[1] < 2:
        raise ZscError("time courses need activity of [trial, time, unit], with two times or more")
    return recording.count_means(recording.activity).transpose(2, 0, 1)


def ramping(courses: Float[np.ndarray, "unit count time"], counts: np.ndarray) -> pd.DataFrame:
    """A row a unit and count: its time course's least-squares `slope`, with its `r` and `p`."""
    time = np.arange(courses.shape[-1]) - (courses.shape[-1] - 1) / 2
    index = pd.MultiIndex.from_product([range(len(courses)), counts], names=["unit", "count"])
    flat = courses.reshape(-1, len(time))
    r, p = row_correlations(flat, np.broadcast_to(time, flat.shape))
    return pd.DataFrame({"slope": flat @ time / (time @ time), "r": r, "p": p}, index).reset_index()


def row_correlations(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's r and its two-sided p for each pair of rows; NaN where either is constant."""
    r, p = np.full((2, len(first)), np.nan)
    first, second = unit_range(first), unit_range(second)
    varies = first.any(axis=1) & second.any(axis=1)
    if varies.any():
        r[varies], p[varies] = stats.pearsonr(first[varies], second[varies], axis=1)
    return r, p


def signed_rank(differences: np.ndarray, alternative: str = "two-sided") -> float:
    """Wilcoxon's p for paired differences, leaving out NaNs; NaN if none differs from zero."""
    differences = differences[np.isfinite(differences) & (differences != 0)]
    if not len(differences):
        return np.nan
    return float(stats.wilcoxon(differences, alternative=alternative).pvalue)


def _replication(tuning: Tuning, recording: Recording) -> float:
    """Are units more active in trials of their own count? A one-sided t-test over trials.

    A test over units would not do: they share their noise, and so agree by chance.
    """
    if not len(tuning.units):
        return 1.0
    responses = recording.responses[:, tuning.units]
    sets = recording.sets.codes
    centred = responses - group_means(responses, sets, len(recording.sets.categories))[sets]
    spread = centred.std(axis=0)
    own = (recording.trials["count"].to_numpy()[:, None] == tuning.preferred) - 1 / len(
        tuning.counts
    )
    evidence = (centred * own / np.where(spread > 0, spread, np.inf)).sum(axis=1)
    t = evidence.mean() / max(stats.sem(evidence), 1e-12)
    return float(stats.t.sf(t, len(evidence) - 1))
