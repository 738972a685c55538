"""The human experiment's statistics: task × gaze, both within participants."""

import itertools

import numpy as np
import pandas as pd
from scipy import stats

from zsc.analysis.statistics import mean_interval
from zsc.analysis.trial_files import GAZES, TASKS
from zsc.errors import ZscError

CONDITIONS = list(itertools.product(TASKS.values(), GAZES.values()))
EFFECTS = ("task", "gaze", "task × gaze")


def participant_accuracy(trials: pd.DataFrame) -> pd.DataFrame:
    """A row a participant, task and gaze: answered `trials`, and `accuracy` on them in 0–1."""
    answered = trials[trials.status == "answered"]
    if answered.empty:
        raise ZscError("no trial was answered: all are aborted, timed out or practice")
    groups = answered.groupby(["participant", "task", "gaze"], sort=False).correct
    table = groups.agg(trials="size", accuracy="mean")
    everyone = [(who, *both) for who in answered.participant.unique() for both in CONDITIONS]
    for who, task, gaze in everyone:
        if (who, task, gaze) not in table.index:
            raise ZscError(
                f"participant {who} has no answered trial of the {task} task under {gaze} gaze; "
                "the tests need all four conditions, so complete or leave out that file"
            )
    return table.loc[everyone].reset_index()


def gaze_anova(accuracy: pd.DataFrame) -> pd.DataFrame:
    """The task × gaze ANOVA of `participant_accuracy`, twice; a row a `test` and `effect`.

    "between" is the paper's type III ANOVA, which treats a person's four scores as independent.
    "repeated" is the repeated-measures ANOVA that the design calls for. `eta2` is partial η².
    """
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import AnovaRM, anova_lm

    _require_variation(accuracy)
    with np.errstate(divide="ignore", invalid="ignore"):
        between = anova_lm(ols("accuracy ~ C(task, Sum) * C(gaze, Sum)", accuracy).fit(), typ=3)
        within = AnovaRM(accuracy, "accuracy", "participant", ["task", "gaze"]).fit().anova_table
    rows: list[tuple] = []
    for k, effect in enumerate(EFFECTS):
        row = between.iloc[k + 1]
        rows.append(("between", effect, row.F, row.df, between.df["Residual"], row["PR(>F)"]))
    for k, effect in enumerate(EFFECTS):
        rows.append(
            ("repeated", effect, *within.iloc[k][["F Value", "Num DF", "Den DF", "Pr > F"]])
        )
    table = pd.DataFrame(rows, columns=["test", "effect", "F", "df", "df_error", "p"])
    table = table.astype({"df": int, "df_error": int})
    return table.assign(eta2=table.F * table.df / (table.F * table.df + table.df_error))


def gaze_costs(accuracy: pd.DataFrame) -> pd.DataFrame:
    """A row a task: the accuracy lost under fixed gaze, with its 95% interval.

    `p_tukey` is the paper's test, among all four conditions; `p_paired` is a paired t-test,
    Bonferroni-corrected for the two tasks.
    """
    _require_variation(accuracy)
    scores = accuracy.pivot(index="participant", columns=["task", "gaze"], values="accuracy")
    tukey = stats.tukey_hsd(*(scores[condition] for condition in CONDITIONS)).pvalue
    rows = []
    for task in TASKS.values():
        free, fixed = (CONDITIONS.index((task, gaze)) for gaze in GAZES.values())
        cost = scores[task, "free"] - scores[task, "fixed"]
        paired = stats.ttest_1samp(cost, 0).pvalue if np.ptp(cost) > 1e-12 else np.nan
        low, high = map(float, mean_interval(cost))
        rows.append((task, cost.mean(), low, high, tukey[free, fixed], np.minimum(2 * paired, 1)))
    return pd.DataFrame(rows, columns=["task", "cost", "low", "high", "p_tukey", "p_paired"])


def _require_variation(accuracy: pd.DataFrame) -> None:
    if accuracy.participant.nunique() < 2:
        raise ZscError("too few participants: the tests need two or more, and there is one")
    if (accuracy.groupby(["task", "gaze"]).accuracy.nunique() == 1).all():
        raise ZscError("the tests are undefined: every participant has the same four scores")
