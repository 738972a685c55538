"""Does a read-out of the count transfer to stimuli that it was not trained on?"""

import itertools
import math
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from zsc.analysis import linear
from zsc.analysis.held_out import Evidence
from zsc.analysis.recording import Recording, group_means
from zsc.analysis.statistics import UPPER
from zsc.errors import ZscError

SHRINKAGE = 0.3  # of the covariance of standardised units
RELABELLINGS = 5040  # all of those of seven counts; a sample of as many beyond
MOST_LEVELS = 100
Confusion = Float[np.ndarray, "true answered"]


def decode(recording: Recording, across: str = "set", seed: int = 0) -> pd.DataFrame:
    """Train a linear discriminant on all but one level of a column, and test it on that one.

    A row a held-out level: balanced `accuracy`, `chance`, and `p`, the share of the ways to
    relabel the counts that score as well. Shuffling trials instead would pass a set with a code
    of its own whenever two of its counts happen to fall on the right side. With k counts, p is at
    least 1 / k! (`p_least`); `p_trials` is that weaker test, which two or three counts can pass.
    """
    rng, rows = np.random.default_rng(seed), []
    for level, (truth, answers) in _answers(recording, across, seed).items():
        confusion = _confusion(truth, answers, len(recording.counts))
        null = _relabelled(confusion, seed)
        weights = 1 / (np.bincount(truth) * len(confusion))[truth]
        shuffled = np.array([weights @ (truth == rng.permutation(answers)) for _ in range(999)])
        accuracy = null[0]
        rows.append(
            {across: level, "trials": len(truth), "accuracy": accuracy}
            | {"chance": 1 / len(confusion), "p": np.mean(null >= accuracy - 1e-12)}
            | {"p_least": 1 / len(null), "p_trials": (1 + sum(shuffled >= accuracy - 1e-12)) / 1000}
        )
    return pd.DataFrame(rows)


def transfer(recording: Recording, across: str = "set", seed: int = 0) -> Evidence:
    """Mean accuracy over the held-out levels, less chance. Its margin is that of relabelling."""
    counts = len(recording.counts)
    held_out = _answers(recording, across, seed).values()
    confusions = np.array([_confusion(truth, answers, counts) for truth, answers in held_out])
    null = _relabelled(confusions.mean(axis=0), seed)
    margin = np.quantile(null, UPPER, method="higher") - 1 / counts
    return Evidence(null[0] - 1 / counts, 0, margin, counts)


def _answers(recording: Recording, across: str, seed: int) -> dict[Any, tuple[Any, Any]]:
    """For each held-out level, its trials' places among the counts, and the answers to them."""
    if across == "count" or across not in recording.trials:
        others = ", ".join(str(name) for name in recording.trials if name != "count") or "none"
        raise ZscError(f"cannot decode across {across!r}; the trials' other columns: {others}")
    counts, recording = recording.counts, recording.complete()
    labels, truth = recording.trials[across], np.searchsorted(counts, recording.trials["count"])
    if labels.isna().any() or not 2 <= labels.nunique() <= MOST_LEVELS or len(counts) < 2:
        raise ZscError(
            f"decoding needs two counts or more, and 2 to {MOST_LEVELS} levels of {across}, "
            "with one for every trial"
        )
    responses, found = linear.features(recording, seed), {}
    for level in labels.unique():
        test = (labels == level).to_numpy()
        if lacking := set(range(len(counts))) - (set(truth[test]) & set(truth[~test])):
            raise ZscError(
                f"decoding needs every count both in {across} {level} and outside it, "
                f"and {counts[min(lacking)]} is not"
            )
        means = group_means(responses[~test], truth[~test], len(counts))
        weights = linear.solve(responses[~test] - means[truth[~test]], means.T, SHRINKAGE)
        scores = responses[test] @ weights - np.vecdot(means, weights.T) / 2
        found[level] = truth[test], scores.argmax(axis=1)
    return found


def _confusion(truth: Int[np.ndarray, " trial"], answers: np.ndarray, counts: int) -> Confusion:
    return group_means(np.eye(counts)[answers], truth, counts)


def _relabelled(confusion: Confusion, seed: int) -> np.ndarray:
    """Balanced accuracy under each order of the counts' labels, the true order first."""
    places = np.arange(len(confusion))
    if math.factorial(len(places)) <= RELABELLINGS:
        orders = np.array(list(itertools.permutations(places)))
    else:
        orders = np.tile(places, (RELABELLINGS, 1))
        orders[1:] = np.random.default_rng(seed).permuted(orders[1:], axis=1)
    return confusion[places, orders].mean(axis=1)
