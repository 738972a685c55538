"""Intervals and rank tests over seeds."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


def bootstrap_interval(values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The 95% percentile interval of the mean over the first axis; NaN for a single value."""
    sample = np.asarray(values, float)
    if len(sample) < 2:
        return np.full(sample.shape[1:], np.nan), np.full(sample.shape[1:], np.nan)
    result = stats.bootstrap(
        (sample,), np.mean, n_resamples=10_000, batch=1000, method="percentile", rng=0
    )
    return result.confidence_interval.low, result.confidence_interval.high


def p_above(first: ArrayLike, second: ArrayLike, paired: bool) -> tuple[float, float]:
    """The statistic and p of a one-sided test that `first` is larger.

    Wilcoxon's signed-rank test where the samples are the same seeds, otherwise Mann–Whitney's.
    """
    first, second = np.asarray(first, float), np.asarray(second, float)
    # Rounding keeps equal differences of accuracies tied, where floating point would part them.
    if not paired:
        result = stats.mannwhitneyu(first.round(12), second.round(12), alternative="greater")
    elif (differences := (first - second).round(12)).any():
        result = stats.wilcoxon(differences, alternative="greater")
    else:
        return 0.0, 1.0
    return float(result.statistic), float(result.pvalue)
