"""Thompson and colleagues' claims about what counting networks answer."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from zsc.analysis.scaling import correlate
from zsc.analysis.statistics import Estimate, Z, accuracy_estimate, mean_estimate
from zsc.counting.published import published_estimates
from zsc.report.verdicts import CORRELATION, POINTS, Claim, Verdict, describe, judge

SEEDS = (3, "seeds")
LITTLE = 0.05  # a smaller loss of accuracy is no failure
CLOSE = 0.02  # an accuracy this near the published one matches it
ORDERED = 0.5  # the rank correlation from which counts are learned in order
WHOLE_IMAGE = ("cnn", "whole-image-rnn")
CONTROLS = (*WHOLE_IMAGE, "positions-only", "contents-only", "no-map", "no-pretraining")
UNCLAIMED = ("misaligned", "cnn-map", "mlp", "mlp-map")  # nobody says that these generalise

LEARNS = Claim(
    "learns",
    "The network counts most familiar scenes rightly",
    "validation accuracy, under free gaze",
    "a constant answer",
    SEEDS,
    above=0.5,
    form=POINTS,
)
GENERALISES = Claim(
    "generalises",
    "The network counts almost as well with the test letters and luminances",
    "accuracy on validation less that on OOD both",
    "a network that fails on them",
    SEEDS,
    above=-math.inf,
    below=LITTLE,
    given=LEARNS,
    form=POINTS,
)
FAILS = Claim(
    "fails",
    "A network that sees whole images fails out of distribution",
    "accuracy on validation less that on the split",
    "a network that generalises",
    SEEDS,
    above=LITTLE,
    given=LEARNS,
    form=POINTS,
)
MATCHES = Claim(
    "matches",
    "Accuracy is the published one",
    "ours less the paper's, with the error of both",
    "another accuracy",
    SEEDS,
    above=-CLOSE,
    below=CLOSE,
    form=POINTS,
)
BEATS = Claim(
    "beats",
    "The first is above the second",
    "the difference in accuracy",
    "equal accuracy",
    SEEDS,
    form=POINTS,
)
GAZE = Claim(
    "gaze",
    "With covert attention, fixing the gaze costs more with distracters",
    "accuracy lost with distracters less that lost without",
    "equal costs",
    SEEDS,
    given=LEARNS,
    form=POINTS,
)
NO_COVERT = Claim(
    "no_covert",
    "Without covert attention, fixing the gaze costs both tasks about the same",
    GAZE.statistic,
    "unequal costs",
    SEEDS,
    above=-LITTLE,
    below=LITTLE,
    given=LEARNS,
    form=POINTS,
)
SMALL_FIRST = Claim(
    "small_first",
    "Smaller counts are learned first",
    "rank correlation of count and the time to stay above 75%, without the largest count",
    "counts learned in any order",
    SEEDS,
    above=ORDERED,
    given=LEARNS,
    limits=CORRELATION,
)
ANY_ORDER = Claim(
    "any_order",
    "The CNN does not learn smaller counts first",
    SMALL_FIRST.statistic,
    "smaller counts first",
    SEEDS,
    above=-math.inf,
    below=ORDERED,
    given=LEARNS,
    limits=CORRELATION,
)
NEEDS_CONTENTS = Claim(
    "needs_contents",
    "Without contents, accuracy falls as the integration score rises",
    "accuracy lost for each step of the score",
    "errors that ignore the score",
    SEEDS,
    given=LEARNS,
    form=POINTS,
)


def accuracies(rows: pd.DataFrame, by: str = "split") -> dict[str, Estimate]:
    """One condition's accuracy on each split, from a row a seed and split."""
    return {
        str(name): accuracy_estimate(group.accuracy, group.scenes.iloc[0])
        for name, group in rows.groupby(by, sort=False)
    }


def learns(rows: pd.DataFrame) -> Verdict:
    """Whether one condition has learned its task, on which most other claims rest."""
    scores = accuracies(rows)
    return judge(LEARNS, scores.get("free") or scores["validation"], subject=rows.condition.iloc[0])


def of_accuracy(seeds: pd.DataFrame) -> list[Verdict]:
    """Verdicts on each condition, then on each dual stream against its task's controls.

    `seeds` is a study's table: a row a `condition`, `split` and seed, with its `task`, `model`,
    `accuracy`, number of `scenes`, what was `seen`, and whether it is `comparable` with the paper.
    """
    conditions = [rows for _, rows in seeds.groupby("condition", sort=False)]
    verdicts = [verdict for rows in conditions for verdict in _of_condition(rows)]
    tested = [rows[rows.split == "ood-both"] for rows in conditions]
    tested = [rows for rows in tested if len(rows)]
    for ours in (rows for rows in tested if rows.model.iloc[0] == "dual-stream"):
        for control in (rows for rows in tested if rows.model.iloc[0] in CONTROLS):
            if ours.task.iloc[0] == control.task.iloc[0]:
                verdicts.append(_beats(ours, control))
    return verdicts


def of_gaze(scores: pd.DataFrame, *, covert: bool, subject: str = "") -> Verdict:
    """`scores` has a row a `task` (simple, distracters), `gaze` (free, fixed) and seed."""
    tasks = {task: accuracies(rows, "gaze") for task, rows in scores.groupby("task")}
    cost = {task: found["free"].minus(found["fixed"]) for task, found in tasks.items()}
    weaker = min((found["free"] for found in tasks.values()), key=lambda score: score.low)
    return judge(
        GAZE if covert else NO_COVERT,
        cost["distracters"].minus(cost["simple"]),
        judge(LEARNS, weaker),
        subject=subject,
        note=f"{cost['distracters'].value:.1%} against {cost['simple'].value:.1%}",
    )


def of_development(learned: pd.DataFrame, model: str, premise: Verdict) -> Verdict:
    """`learned` has each `seed` and `count`'s `step`; `premise` is from `learns`.

    The largest count is left out: a network that answers it for anything it cannot count is right
    on it early, without knowing it. So is a seed that learned under half of the counts.
    """
    steps = learned.pivot(index="seed", columns="count", values="step")
    steps = steps[steps.notna().mean(axis=1) > 0.5]
    ranks = steps.iloc[:, :-1].rank(axis=1, na_option="bottom")
    order = mean_estimate([correlate(ranks.columns, row).r for row in ranks.to_numpy()])
    claim = ANY_ORDER if model == "cnn" else SMALL_FIRST
    return judge(claim, order, premise, subject=premise.subject)


def of_integration(table: pd.DataFrame, premise: Verdict) -> Verdict:
    """`table` has each `seed` and `score`'s `scenes` and `accuracy`; `premise` is from `learns`."""
    accuracy = table.pivot(index="seed", columns="score", values="accuracy")
    scenes = table.groupby("score").scenes.first()
    centred = scenes.index.to_numpy() - np.average(scenes.index, weights=scenes)
    weights = -scenes * centred / ((scenes * centred**2).sum() or np.nan)  # of least squares
    mean = accuracy.mean()
    scene_error = np.sqrt((weights**2 * mean * (1 - mean) / scenes).sum())
    fall = mean_estimate(accuracy @ weights).widened(Z * scene_error)
    return judge(NEEDS_CONTENTS, fall, premise, subject=premise.subject)


def _of_condition(rows: pd.DataFrame) -> list[Verdict]:
    name, model = rows.condition.iloc[0], rows.model.iloc[0]
    scores, premise, paper = accuracies(rows), learns(rows), _published(rows)
    seen = dict(zip(rows.split, rows.seen.fillna(""), strict=True))
    verdicts = [premise]

    def add(claim: Claim, split: str, estimate: Estimate, published: str) -> None:
        note = "; ".join(filter(None, (f"{describe(scores[split], POINTS)} correct", seen[split])))
        labels = {"subject": f"{name}, {split}", "published": published, "note": note}
        verdicts.append(judge(claim, estimate, premise, **labels))

    if model in WHOLE_IMAGE:
        drops = {"ood-shape": FAILS, "ood-luminance": FAILS}
    else:
        drops = {} if model in (*CONTROLS, *UNCLAIMED) else {"ood-both": GENERALISES}
    for split, claim in drops.items():
        if split in scores:
            drop = scores["validation"].minus(scores[split])
            add(claim, split, drop, _gap(paper.get("validation"), paper.get(split)))
    for split, figure in paper.items():
        add(MATCHES, split, scores[split].minus(figure), f"{figure.value:.1%}")
    return verdicts


def _beats(ours: pd.DataFrame, control: pd.DataFrame) -> Verdict:
    first, second = (accuracies(rows)["ood-both"] for rows in (ours, control))
    note = " against ".join(
        f"{rows.accuracy.mean():.1%} ({rows.seen.iloc[0]})" for rows in (ours, control)
    )
    return judge(
        BEATS,
        first.minus(second),
        subject=f"{ours.condition.iloc[0]} and {control.condition.iloc[0]}, ood-both",
        published=_gap(*(_published(rows).get("ood-both") for rows in (ours, control))),
        note=note,
    )


def _published(rows: pd.DataFrame) -> Mapping[str, Estimate]:
    first = rows.iloc[0]
    return published_estimates(first.task, first.model) if first.comparable else {}


def _gap(first: Estimate | None, second: Estimate | None) -> str:
    return f"{first.value:.1%} against {second.value:.1%}" if first and second else ""
