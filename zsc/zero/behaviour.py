"""Behaviour read out from units: matching two counts, naming a count, and silencing units."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from zsc.analysis.recording import Recording
from zsc.errors import ZscError

MATCHING_C, CATEGORISING_C = 1.0, 0.5
Features = Float[np.ndarray, "example feature"]


class Classifier(NamedTuple):
    """scikit-learn's default RBF SVM, with its kernel computed by BLAS instead of pair by pair."""

    examples: Features
    gamma: float
    machine: SVC

    def predict(self, features: Features) -> np.ndarray:
        return self.machine.predict(rbf_kernel(features, self.examples, self.gamma))


def fit_classifier(examples: Features, labels: np.ndarray, c: float) -> Classifier:
    """Train on `examples`, with gamma = 1 / (features × their variance)."""
    gamma = 1 / (examples.shape[1] * float(examples.var()) or 1)
    kernel = rbf_kernel(examples, gamma=gamma)
    return Classifier(examples, gamma, SVC(C=c, kernel="precomputed").fit(kernel, labels))


def draw_pairs(pool: Recording, rng: np.random.Generator) -> pd.DataFrame:
    """Deal a pool's images into trials, using none twice. A row a trial.

    Both images come from one set. For every set and `sample` count half the trials match, and the
    rest are spread evenly over the other `test` counts. `first` and `second` are rows of the pool.
    """
    counts, sets = pool.counts, pool.sets.categories
    others = len(counts) - 1
    each = pool.cell_sizes(4 * others, "matching").min() // (4 * others)
    decks = {
        (name, count): list(rng.permutation(np.flatnonzero(pool.cells == i * len(sets) + j)))
        for i, count in enumerate(counts)
        for j, name in enumerate(sets)
    }
    rows = [
        (name, sample, test, decks[name, sample].pop(), decks[name, test].pop())
        for name, sample in decks
        for test in counts
        for _ in range(each * (others if test == sample else 1))
    ]
    pairs = pd.DataFrame(rows, columns=["set", "sample", "test", "first", "second"])
    return pairs.assign(match=pairs["sample"] == pairs["test"])


def match_counts(train: Recording, test: Recording, seed: int | list[int] = 0) -> pd.DataFrame:
    """Learn "same number?" from differences of responses, and answer on trials from `test`.

    Returns the test trials of `draw_pairs` with the answer, `same`. A seed always deals the same
    trials from pools of the same design, whatever their activity.
    """
    rng = np.random.default_rng(seed)
    lessons, trials = draw_pairs(train, rng), draw_pairs(test, rng)

    def differences(pool: Recording, pairs: pd.DataFrame) -> Features:
        return pool.responses[pairs["first"]] - pool.responses[pairs["second"]]

    judge = fit_classifier(differences(train, lessons), lessons.match.to_numpy(), MATCHING_C)
    return trials.assign(same=judge.predict(differences(test, trials)))


def categorise(
    pool: Recording,
    trials: pd.DataFrame,
    preferred: Int[np.ndarray, " unit"],
    seed: int | list[int] = 0,
) -> pd.DataFrame:
    """Learn counts from both images of half the correct `trials`, and name those of other images.

    A row a tested image and `condition`, with its true `count` and the `answer`:

    correct    the other half of the correct trials
    error      the trials that were matched wrongly
    silenced   as correct, with the units that prefer `target` set to 0
    control    as correct, with as many other units set to 0

    The last two are absent for a count that no unit prefers, and the control also where more than
    half the units prefer it, since there are then too few others.
    """
    rng = np.random.default_rng(seed)
    images = trials[["first", "second"]].to_numpy()
    right = (trials.same == trials.match).to_numpy()
    lessons, unseen = (half.ravel() for half in np.array_split(rng.permutation(images[right]), 2))
    counts = pool.trials["count"].to_numpy()
    if len(np.unique(counts[lessons])) < 2 or not len(unseen):
        raise ZscError("too few correct matching trials to learn counts from")
    judge = fit_classifier(pool.responses[lessons], counts[lessons], CATEGORISING_C)

    def test(condition: str, rows: np.ndarray, silent: np.ndarray, target: float) -> pd.DataFrame:
        responses = pool.responses[rows]
        responses[:, silent] = 0
        answers = {"count": counts[rows], "answer": judge.predict(responses)}
        return pd.DataFrame({"condition": condition, "target": target, **answers})

    nobody = np.array([], int)
    tables = [test("correct", unseen, nobody, np.nan)]
    if not right.all():
        tables.append(test("error", images[~right].ravel(), nobody, np.nan))
    for target in np.unique(preferred):
        own, others = np.flatnonzero(preferred == target), np.flatnonzero(preferred != target)
        tables.append(test("silenced", unseen, own, target))
        if len(others) >= len(own):
            control = rng.choice(others, len(own), replace=False)
            tables.append(test("control", unseen, control, target))
    return pd.concat(tables, ignore_index=True)
