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
