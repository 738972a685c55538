"""A study's two tables, from the final metrics of every seed in every condition."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from zsc.analysis.statistics import Z, accuracy_estimate, mean_estimate, rank_test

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
        )
    return pd.DataFrame(rows)


def tests_table(seeds: pd.DataFrame, contrasts: Iterable[Contrast]) -> pd.DataFrame:
    """One-sided rank tests, Bonferroni-corrected within each of the two kinds.

    Within every condition, validation is tested against each OOD split and free against fixed
    gaze (Wilcoxon). Between conditions, `contrasts` are tested (Mann–Whitney).
    """
    accuracy = {
        name: group.pivot(index="seed", columns="split", values="accuracy")
        for name, group in seeds.groupby("condition", sort=False)
    }
    rows = []

    def test(kind: str, labels: tuple[str, str, str], first: pd.Series, second: pd.Series) -> None:
        result = rank_test(first, second, paired=kind == "wilcoxon")
        rows.append((kind, *labels, first.mean() - second.mean(), *result))

    for name, table in accuracy.items():
        for a, b in _PAIRS:
            if a in table and b in table:
                test("wilcoxon", (str(name), a, b), table[a], table[b])
    for name, other, (split, *minus) in contrasts:
        first, second = (accuracy[c][split] - accuracy[c][minus].sum(axis=1) for c in (name, other))
        test("mann-whitney", (" - ".join([split, *minus]), name, other), first, second)

    columns = ["test", "within", "first", "second", "difference", "statistic", "p", "p_least"]
    tests = pd.DataFrame(rows, columns=columns)
    tests["p_bonferroni"] = np.minimum(1, tests.p * tests.groupby("test").p.transform("size"))
    return tests
