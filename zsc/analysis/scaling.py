"""Is number coded on a linear or a logarithmic axis, and do curves widen with count?"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from zsc.analysis.anova import ALPHA
from zsc.analysis.gaussians import Gaussians, fit_gaussians, unit_range
from zsc.analysis.held_out import mean_over_units
from zsc.analysis.tuning import Tuning, peak_height, population_curves, signed_rank
from zsc.errors import ZscError

SCALES = ("linear", "log")
PARAMETERS = 3  # of a Gaussian: amplitude, centre and width
FEWEST_TRIALS = 10  # held out for each count, to find no code
FEWEST_PEAKED = 5  # units, to name their scale
FEWEST_RAMPS = 20  # units, to find that none peaks
MOST_FITS = 2048  # units, drawn at random, whose every held-out version is fitted
FLAT = 0.02  # the mean `peak_height` below which none does


class Correlation(NamedTuple):
    r: float
    p: float
    n: int


class ScaleComparison(NamedTuple):
    """Gaussians on n against Gaussians on log n. See `compare_scales`."""

    code: str
    r2_linear: float  # means over units
    r2_log: float
    p_units: float  # two-sided Wilcoxon test of the units' r²
    f: float  # population curves: residual squares on n over those on log n
    freedom: int  # of each of those two sums
    p_population: float  # two-sided


def number_axis(values: ArrayLike, scale: str, counts: np.ndarray) -> np.ndarray:
    """`values` on a scale: n, or log2(n), which is log2(n + 1) where zero is among `counts`."""
    numbers = np.asarray(values, float)
    return numbers if scale == "linear" else np.log2(numbers + (counts.min() == 0))


def fit_scales(counts: np.ndarray, curves: np.ndarray) -> dict[str, Gaussians]:
    """Gaussians on each scale for curves [curve, count], which are fitted as they come."""
    if len(counts) <= PARAMETERS:
        raise ZscError(f"Gaussian fits need four counts or more; there are {len(counts)}")
    return {scale: fit_gaussians(number_axis(counts, scale, counts), curves) for scale in SCALES}


def advantage_and_width(counts: np.ndarray, curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For curves [..., count]: the Gaussian's r² on log n less that on n, and its σ on n."""
    fits = fit_scales(counts, curves.reshape(-1, len(counts)))
    advantage = fits["log"].r2 - fits["linear"].r2
    return advantage.reshape(curves.shape[:-1]), fits["linear"].width.reshape(curves.shape[:-1])


def to_fit(wanted: np.ndarray) -> np.ndarray:
    """The places of the units that a mask wants, or of as many of them as are worth fitting."""
    return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(wanted))[:MOST_FITS])


def unit_fits(tuning: Tuning) -> pd.DataFrame:
    """A row a unit: fits to its curve, scaled to 0–1, on each scale.

    For `linear` and `log`: the Gaussian's `r2_…`, `centre_…` and `width_…` (σ), in that axis's
    units, and a straight line's `line_r2_…`.
    """
    curves = unit_range(tuning.curves)
    table = pd.DataFrame({"unit": tuning.units, "preferred": tuning.preferred})
    for scale, fit in fit_scales(tuning.counts, curves).items():
        table[f"r2_{scale}"] = fit.r2
        table[f"centre_{scale}"] = fit.centre[:, 0]
        table[f"width_{scale}"] = fit.width
        table[f"line_r2_{scale}"] = line_r2(tuning.counts, curves, scale)
    return table


def population_fits(tuning: Tuning) -> pd.DataFrame:
    """A row a preferred count and scale: the Gaussian through that group's mean curve."""
    curves = population_curves(tuning).pivot(index="preferred", columns="count", values="scaled")
    fits = fit_scales(tuning.counts, curves.to_numpy(float).reshape(-1, len(tuning.counts)))
    tables = [
        pd.DataFrame(
            {"preferred": curves.index, "scale": scale, **fit._asdict(), "centre": fit.centre[:, 0]}
        )
        for scale, fit in fits.items()
    ]
    return pd.concat(tables, ignore_index=True)


def compare_scales(tuning: Tuning, alpha: float = ALPHA) -> ScaleComparison:
    """Both papers' comparisons of n with log n, and a verdict that guards against their traps.

    Either scale leaves counts − 3 degrees of freedom a population curve, and neither model
    nests the other, so their F is a plain ratio of residuals.

    One scale or the other always fits better, even for noise or for ramps that have no peak. So
    `code` is "none" if the preferences fail on the held-out trials; "log" or "linear" from the
    fits of the units that peak, if they peak there too; and "monotonic" if units clearly have no
    peaks. With too little data for any of these, or curves not held out, it is "undecided".
    """
    fits = unit_fits(tuning)
    advantage = (fits.r2_log - fits.r2_linear).to_numpy()
    errors = population_fits(tuning).groupby("scale").error.sum().reindex(SCALES)
    freedom = len(np.unique(tuning.preferred)) * (len(tuning.counts) - PARAMETERS)
    f = errors["linear"] / max(errors["log"], np.finfo(float).eps)
    return ScaleComparison(
        code=_code(tuning, alpha),
        r2_linear=float(fits.r2_linear.mean()),
        r2_log=float(fits.r2_log.mean()),
        p_units=signed_rank(advantage),
        f=float(f),
        freedom=freedom,
        p_population=float(
            2 * min(scipy.stats.f.sf(f, freedom, freedom), scipy.stats.f.cdf(f, freedom, freedom))
        ),
    )


def width_against_count(fits: pd.DataFrame) -> Correlation:
    """The size effect in a `unit_fits` table: preferred count against σ on the linear axis."""
    return correlate(fits.preferred, fits.width_linear)


def correlate(first: ArrayLike, second: ArrayLike) -> Correlation:
    """Pearson's r; NaN for fewer than three pairs or a constant."""
    x, y = np.asarray(first, float), np.asarray(second, float)
    if len(x) < 3 or np.allclose(x, x[0]) or np.allclose(y, y[0]):
        return Correlation(np.nan, np.nan, len(x))
    result = scipy.stats.pearsonr(x, y)
    return Correlation(float(result.statistic), float(result.pvalue), len(x))


def line_r2(counts: np.ndarray, curves: np.ndarray, scale: str) -> np.ndarray:
    """Of a straight line through each of the curves [..., count], which run from 0 to 1."""
    axis = scipy.stats.zscore(number_axis(counts, scale, counts))
    variance = np.where(curves.any(axis=-1), curves.var(axis=-1), np.nan)
    return (curves @ axis / len(axis)) ** 2 / variance


def _code(tuning: Tuning, alpha: float) -> str:
    held = tuning.held_out
    if held is None:
        return "undecided"
    if tuning.p_replicates >= alpha:
        return "none" if tuning.trials >= FEWEST_TRIALS else "undecided"
    heights = peak_height(held)
    peaks = mean_over_units(heights[:, held.peaked]).estimate
    if peaks.sample >= FEWEST_PEAKED and peaks.low > 0:
        curves = unit_range(held.versions[:, to_fit(held.peaked)])
        advantage, _ = advantage_and_width(tuning.counts, curves)
        _, low, high, _ = mean_over_units(advantage).estimate
        return "log" if low > 0 else "linear" if high < 0 else "undecided"
    everyone = mean_over_units(heights).estimate
    return "monotonic" if everyone.sample >= FEWEST_RAMPS and everyone.high < FLAT else "undecided"
