"""The human experiment's statistics: task × gaze, both within participants."""

import itertools

import numpy as np
import pandas as pd
import scipy

from zsc.analysis.statistics import mean_interval
from zsc.errors import ZscError

TASKS = {1: "simple", 0: "distracters"}  # by the trial files' codes
GAZES = {0: "free", 1: "fixed"}
CONDITIONS = list(itertools.product(TASKS.values(), GAZES.values()))
# Each effect's weights on the conditions.
EFFECTS = {"task": (1, 1, -1, -1), "gaze": (1, -1, 1, -1), "task × gaze": (1, -1, -1, 1)}


def participant_accuracy(trials: pd.DataFrame) -> pd.DataFrame:
    """A row a participant, task and gaze: answered `trials`, and `accuracy` on them in 0–1."""
    answered = trials[trials.status == "answered"]
    if answered.empty:
        raise ZscError("no trial was answered: all are aborted, timed out, unscored or practice")
    groups = answered.groupby(["participant", "task", "gaze"], sort=False).correct
    everyone = [(who, *both) for who in answered.participant.unique() for both in CONDITIONS]
    table = groups.agg(trials="size", accuracy="mean").reindex(everyone)
    _require_every_condition(table.accuracy)
    return table.reset_index()


def gaze_anova(accuracy: pd.DataFrame) -> pd.DataFrame:
    """The task × gaze ANOVA of `participant_accuracy`, twice; a row a `test` and `effect`.

    "between" is the paper's type III ANOVA, which treats a person's four scores as independent.
    "repeated" is the repeated-measures ANOVA that the design calls for. `eta2` is partial η².
    Each effect is one contrast c of a person's four scores, so with n people
    F = n·mean(c)² / var(c). The paper's test takes var(c) as the sum of the conditions' variances.
    """
    scores = _scores(accuracy).to_numpy()
    people = len(scores)
    contrasts = scores @ np.transpose(list(EFFECTS.values()))
    varies = np.ptp(contrasts, axis=0) > 1e-12
    errors = {
        "between": (scores.var(axis=0, ddof=1).sum(), 4 * (people - 1)),
        "repeated": (np.where(varies, contrasts.var(axis=0, ddof=1), np.nan), people - 1),
    }
    rows = []
    for test, (variance, freedom) in errors.items():
        ratios = people * contrasts.mean(axis=0) ** 2 / variance
        for effect, ratio in zip(EFFECTS, ratios, strict=True):
            rows.append((test, effect, ratio, 1, freedom, scipy.stats.f.sf(ratio, 1, freedom)))
    table = pd.DataFrame(rows, columns=["test", "effect", "F", "df", "df_error", "p"])
    return table.assign(eta2=table.F * table.df / (table.F * table.df + table.df_error))


def gaze_costs(accuracy: pd.DataFrame) -> pd.DataFrame:
    """A row a task: the accuracy lost under fixed gaze, with its 95% interval.

    `p_tukey` is the paper's test, among all four conditions; `p_paired` is a paired t-test,
    Bonferroni-corrected for the two tasks.
    """
    scores = _scores(accuracy)
    tukey = scipy.stats.tukey_hsd(*(scores[condition] for condition in CONDITIONS)).pvalue
    rows = []
    for task in TASKS.values():
        free, fixed = (CONDITIONS.index((task, gaze)) for gaze in GAZES.values())
        cost = scores[task, "free"] - scores[task, "fixed"]
        paired = scipy.stats.ttest_1samp(cost, 0).pvalue if np.ptp(cost) > 1e-12 else np.nan
        low, high = map(float, mean_interval(cost))
        rows.append((task, cost.mean(), low, high, tukey[free, fixed], np.minimum(2 * paired, 1)))
    return pd.DataFrame(rows, columns=["task", "cost", "low", "high", "p_tukey", "p_paired"])


def _scores(accuracy: pd.DataFrame) -> pd.DataFrame:
    """A row a participant, and a column for each of `CONDITIONS`."""
    scores = accuracy.pivot(index="participant", columns=["task", "gaze"], values="accuracy")
    scores = scores.reindex(columns=CONDITIONS)
    _require_every_condition(scores.stack(["task", "gaze"]))
    if len(scores) < 2:
        raise ZscError("too few participants: the tests need two or more, and there is one")
    if (scores.nunique() == 1).all():
        raise ZscError("the tests are undefined: every participant has the same four scores")
    return scores


def _require_every_condition(accuracy: pd.Series) -> None:
    if accuracy.isna().any():
        who, task, gaze = accuracy.isna().idxmax()
        raise ZscError(
            f"participant {who} has no answered trial of the {task} task under {gaze} gaze; "
            "the tests need all four conditions, so complete or leave out that file"
        )
