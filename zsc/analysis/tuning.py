"""Tuning curves that cannot make their own peak: preference and curve come from other trials."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from jaxtyping import Bool, Float, Int

from zsc.analysis.anova import ALPHA, selectivity
from zsc.analysis.gaussians import unit_range
from zsc.analysis.held_out import FOLDS, Halves
from zsc.analysis.recording import Recording
from zsc.errors import ZscError

PEAK_ERRORS = 3  # standard errors by which a peak must stand above both ends


class HeldOut(NamedTuple):
    """What `tuning_curves` knows of each unit besides its curve."""

    versions: Float[np.ndarray, "version unit count"]  # the curve, then without each fold
    chosen: Float[np.ndarray, "unit count"]  # the curve on the choosing trials, as are:
    spread: Float[np.ndarray, " unit"]  # the SD of its responses
    peaked: Bool[np.ndarray, " unit"]  # whether it clearly falls off on both sides


class Tuning(NamedTuple):
    """Units' mean responses to each count, and the count that each prefers."""

    counts: Int[np.ndarray, " count"]
    units: Int[np.ndarray, " unit"]  # their numbers in the recording
    preferred: Int[np.ndarray, " unit"]
    curves: Float[np.ndarray, "unit count"]
    p_replicates: float = np.nan  # that the preferences hold in the held-out trials
    held_out: HeldOut | None = None
    trials: int = 0  # held out, of the rarest count

    @property
    def places(self) -> Int[np.ndarray, " unit"]:
        """Of each unit's preferred count, in `counts`."""
        return np.searchsorted(self.counts, self.preferred)

    def preferring(self, *counts: int) -> "Tuning":
        """Only the units that prefer one of `counts`."""
        keep = np.isin(self.preferred, counts)
        held = self.held_out
        if held:
            held = HeldOut(held.versions[:, keep], *(values[keep] for values in held[1:]))
        units, preferred, curves = self.units[keep], self.preferred[keep], self.curves[keep]
        return Tuning(self.counts, units, preferred, curves, np.nan, held, self.trials)


def tuning_curves(
    recording: Recording, *, held_out: bool = True, alpha: float = ALPHA, seed: int = 0
) -> Tuning:
    """The selective units' tuning curves, with no baseline subtracted.

    Units and their preferred counts are chosen on half of each cell's trials, and the curves
    drawn from the other half. With `held_out=False` all trials serve for both, as in the papers;
    then even noise peaks at its preferred count.
    """
    if held_out:
        return held_out_tuning(Halves.of(recording, seed), alpha)
    units = selectivity(recording, alpha).query("selective")
    curves = recording.count_means()[:, units.index].T
    return Tuning(recording.counts, units.index.to_numpy(), units.preferred.to_numpy(int), curves)


def held_out_tuning(halves: Halves, alpha: float = ALPHA) -> Tuning:
    """`tuning_curves` for given halves. A unit with too few trials in either is left out."""
    recording = halves.recording
    units = np.flatnonzero(selectivity(recording.averaged(halves.choosing), alpha).selective)
    chosen, versions = halves.count_means(recording.time_means, units)
    squares, _ = halves.count_means(recording.time_means, units, power=2)
    whole = np.isfinite(versions).all(axis=(0, 2)) & np.isfinite(chosen).all(axis=1)
    units, chosen, squares, versions = (
        units[whole],
        chosen[whole],
        squares[whole],
        versions[:, whole],
    )

    within = np.maximum(squares - chosen**2, 0)
    errors = within / (np.bincount(recording.count_index[halves.choosing]) - 1)
    places, rows = chosen.argmax(axis=1), np.arange(len(units))
    fall = chosen.max(axis=1)[:, None] - chosen[:, [0, -1]]
    fall_error = np.sqrt(errors[rows, places][:, None] + errors[:, [0, -1]])
    peaked = (fall > PEAK_ERRORS * fall_error).all(axis=1)
    held = HeldOut(versions, chosen, np.sqrt(within.mean(axis=1) + chosen.var(axis=1)), peaked)

    trials = int(np.bincount(recording.count_index[~halves.choosing]).min())
    counts = recording.counts
    return Tuning(counts, units, counts[places], versions[0], _replication(held), held, trials)


def preference_strength(held: HeldOut) -> Float[np.ndarray, "version unit"]:
    """The held-out response to the preferred count less that to the others, in the unit's SDs."""
    units, counts = held.chosen.shape
    peak = held.versions[:, np.arange(units), held.chosen.argmax(axis=1)]
    return (peak - held.versions.mean(axis=2)) * counts / (counts - 1) / held.spread


def peak_height(held: HeldOut) -> Float[np.ndarray, "version unit"]:
    """The held-out response to the preferred count less that to the higher end, over the range."""
    rows = np.arange(len(held.chosen))
    end = np.where(held.chosen[:, 0] >= held.chosen[:, -1], 0, -1)
    peak = held.versions[:, rows, held.chosen.argmax(axis=1)]
    return (peak - held.versions[:, rows, end]) / np.ptp(held.chosen, axis=1)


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

    Distance is in steps along the sampled counts: among 1, 2, 4, 6, the neighbours of 4 are at 1.
    `p_next` is a one-sided Wilcoxon test, over units, that the response at this distance exceeds
    that at the next. For one group's effect pass `tuning.preferring(0)`.
    """
    distances = np.abs(np.arange(len(tuning.counts)) - tuning.places[:, None])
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
        r[varies], p[varies] = scipy.stats.pearsonr(first[varies], second[varies], axis=1)
    return r, p


def signed_rank(differences: np.ndarray, alternative: str = "two-sided") -> float:
    """Wilcoxon's p for paired differences, leaving out NaNs; NaN if none differs from zero."""
    differences = differences[np.isfinite(differences) & (differences != 0)]
    if not len(differences):
        return np.nan
    return float(scipy.stats.wilcoxon(differences, alternative=alternative).pvalue)


def _replication(held: HeldOut) -> float:
    """Are units more active in trials of their own count? A one-sided t-test over folds of trials.

    A test over units would not do: they share their noise, and so agree by chance.
    """
    if not len(held.chosen):
        return 1.0
    whole, *parts = preference_strength(held).mean(axis=1)
    error = np.std(parts) * np.sqrt(FOLDS - 1)
    return float(scipy.stats.t.sf(whole / max(error, 1e-12), FOLDS - 1))
