"""A study's two tables, from the final metrics of every seed in every condition."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from zsc.analysis.statistics import Estimate, Z, accuracy_estimate, mean_estimate, rank_test
from zsc.counting.claims import BEATS, accuracies
from zsc.report.verdicts import judge

_PAIRS = [("validation", f"ood-{what}") for what in ("shape", "luminance", "both")]
_PAIRS += [("free", "fixed")]


class Contrast(NamedTuple):
    """The claim that one condition is above another on a split, or on a difference of two."""

    condition: str
    above: str
    splits: tuple[str, ...]


def summary_table(seeds: pd.DataFrame) -> pd.DataFrame:
    """A row for each condition and split, with 95% intervals over seeds and `scenes`."""
    keys, rows = ["condition", "task", "model", "recipe", "split"], []
    for names, group in seeds.groupby(keys, sort=False):
        scenes = group.scenes.iloc[0]
        accuracy = accuracy_estimate(group.accuracy, scenes)
        # Each wrong answer adds ±1 to the bias, so its variance is at most the share of those.
        bias = mean_estimate(group.bias).widened(Z * np.sqrt((1 - accuracy.value) / scenes))
        rows.append(
            dict(zip(keys, names, strict=True))
            | {"seeds": len(group), "diverged": int((~np.isfinite(group.loss)).sum())}
            | {"mean": group.accuracy.mean(), "sd": group.accuracy.std()}
            | {"low": accuracy.low, "high": accuracy.high}
            | {"bias": bias.value, "bias_low": bias.low, "bias_high": bias.high}
            | {"seen": group.seen.iloc[0]}
        )
    return pd.DataFrame(rows)


def tests_table(seeds: pd.DataFrame, contrasts: Iterable[Contrast]) -> pd.DataFrame:
    """Whether the first is above the second: a `verdict` by the interval, and the paper's test.

    Within every condition, validation is set against each OOD split and free against fixed gaze
    (Wilcoxon). Between conditions, `contrasts` are tested (Mann–Whitney). Those tests are
    one-sided, and Bonferroni-corrected within each kind; few seeds keep p above `p_least`.
    """
    conditions = dict(list(seeds.groupby("condition", sort=False)))
    rows = []

    def measure(name: str, split: str, *minus: str) -> tuple[pd.Series, Estimate]:
        table = conditions[name].pivot(index="seed", columns="split", values="accuracy")
        estimates = accuracies(conditions[name])
        estimate = reduce(Estimate.minus, (estimates[other] for other in minus), estimates[split])
        return table[split] - table[list(minus)].sum(axis=1), estimate

    def test(kind: str, labels: tuple[str, str, str], *sides: tuple[pd.Series, Estimate]) -> None:
        (first, ours), (second, theirs) = sides
        verdict = judge(BEATS, ours.minus(theirs))
        result = rank_test(first, second, paired=kind == "wilcoxon")
        rows.append((kind, *labels, *verdict.estimate[:3], verdict.outcome, *result))

    for name, table in conditions.items():
        for a, b in _PAIRS:
            if {a, b} <= set(table.split):
                test("wilcoxon", (name, a, b), measure(name, a), measure(name, b))
    for name, other, splits in contrasts:
        sides = measure(name, *splits), measure(other, *splits)
        test("mann-whitney", (" - ".join(splits), name, other), *sides)

    columns = ["test", "within", "first", "second", "difference", "low", "high", "verdict"]
    tests = pd.DataFrame(rows, columns=[*columns, "statistic", "p", "p_least"])
    tests["p_bonferroni"] = np.minimum(1, tests.p * tests.groupby("test").p.transform("size"))
    return tests
