"""Figures with their 95% intervals, and the papers' rank tests."""

import math
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy import special

UPPER = 0.975  # the quantile at the top of a 95% interval
Z = float(special.ndtri(UPPER))
PERMUTATIONS = 9999


class Estimate(NamedTuple):
    """A figure, its 95% interval, and how many seeds, units or people it rests on."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    sample: int = 0

    def widened(self, below: float, above: float | None = None) -> "Estimate":
        """With the margin of a second, independent source of error added in quadrature."""
        low = self.value - np.hypot(self.value - self.low, below)
        high = self.value + np.hypot(self.high - self.value, below if above is None else above)
        return self._replace(low=float(low), high=float(high))

    def within(self, least: float, most: float) -> "Estimate":
        """With the interval cut to the values that the figure can take."""
        low, high = np.clip([self.low, self.high], least, most).tolist()
        return self._replace(low=low, high=high)

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference. Its interval is too wide, never too narrow, if they err together."""
        shift = other.value
        sample = min(self.sample, other.sample)
        moved = Estimate(self.value - shift, self.low - shift, self.high - shift, sample)
        return moved.widened(other.high - shift, shift - other.low)


def margin(values: ArrayLike) -> np.ndarray:
    """Half the width of Student's interval for the mean over the first axis; NaN for one value."""
    sample = np.asarray(values, float)
    if len(sample) < 2:
        return np.full(sample.shape[1:], np.nan)
    error = sample.std(axis=0, ddof=1) / np.sqrt(len(sample))
    return special.stdtrit(len(sample) - 1, UPPER) * error


def jackknife_margin(replicates: Float[np.ndarray, " fold"]) -> float:
    """The same for any statistic, from its values with each fold of the data left out in turn."""
    return float(margin(replicates) * (len(replicates) - 1))


def mean_interval(values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Student's interval for the mean over the first axis; NaN for a single value."""
    sample = np.asarray(values, float)
    mean, half = sample.sum(axis=0) / (len(sample) or np.nan), margin(sample)
    return mean - half, mean + half


def mean_estimate(values: ArrayLike) -> Estimate:
    """The mean of independent values, such as one a seed. NaNs are left out."""
    sample = np.asarray(values, float)
    sample = sample[np.isfinite(sample)]
    if not len(sample):
        return Estimate()
    low, high = mean_interval(sample)
    return Estimate(float(sample.mean()), float(low), float(high), len(sample))


def one_more(values: ArrayLike) -> Estimate:
    """The mean, with the interval in which one more value would fall. NaNs are left out."""
    mean = mean_estimate(values)
    return mean.widened((mean.high - mean.value) * np.sqrt(mean.sample))


def accuracy_estimate(accuracies: ArrayLike, scenes: int) -> Estimate:
    """The mean accuracy of seeds that were all tested on the same `scenes` scenes.

    More seeds do not shrink the error of having drawn those scenes. It is taken at its largest,
    where all seeds fail on the same scenes: Clopper and Pearson's interval for one of them.
    """
    over_seeds = mean_estimate(accuracies)
    mean = over_seeds.value
    right, wrong = mean * scenes, (1 - mean) * scenes
    low = special.betaincinv(right, wrong + 1, 1 - UPPER) if right > 0 else 0
    high = special.betaincinv(right + 1, wrong, UPPER) if wrong > 0 else 1
    return over_seeds.widened(mean - low, high - mean).within(0, 1)


def rank_test(first: ArrayLike, second: ArrayLike, paired: bool) -> tuple[float, float, float]:
    """A one-sided test that `first` is larger: its statistic, its p, and the least p it could give.

    Wilcoxon's signed-rank test where the samples are the same seeds, otherwise Mann–Whitney's.
    With ties or without, p comes from permutations: all of them, or 9,999 if there are more.
    """
    first, second = np.asarray(first, float), np.asarray(second, float)
    orders = 2 ** len(first) if paired else math.comb(len(first) + len(second), len(first))
    least = 1 / min(orders, PERMUTATIONS + 1)
    # Rounding keeps equal differences of accuracies tied, where floating point would part them.
    if paired:
        differences = (first - second).round(12)
        differences = differences[differences != 0]
        if len(differences) < 2:  # which SciPy cannot permute
            above = float((differences > 0).sum())
            return above, 1 - above / 2, least
        result = scipy.stats.wilcoxon(differences, alternative="greater", method=_permutations())
    elif min(len(first), len(second)) < 2:
        return np.nan, np.nan, least
    else:
        samples = first.round(12), second.round(12)
        result = scipy.stats.mannwhitneyu(*samples, alternative="greater", method=_permutations())
    return float(result.statistic), float(result.pvalue), least


def _permutations() -> "scipy.stats.PermutationMethod":
    return scipy.stats.PermutationMethod(PERMUTATIONS, batch=1000, rng=np.random.default_rng(0))
