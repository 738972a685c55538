"""Set finished runs side by side."""

import itertools
import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from zsc.analysis.statistics import rank_test
from zsc.config.values import labels
from zsc.counting.claims import BEATS, accuracies
from zsc.counting.runs.run import Run, load
from zsc.counting.studies.study import seed_rows, summary_of
from zsc.errors import ZscError
from zsc.report.verdicts import judge

MOST_RUNS = 20
_TESTS = ["within", "first", "second", "difference", "low", "high", "verdict", "pairs", "p"]


@dataclass(frozen=True, eq=False)
class Comparison:
    runs: dict[str, Run]  # by the part of their paths that tells them apart
    settings: pd.DataFrame  # a row for each setting that differs, and a column a run
    summary: pd.DataFrame  # a row for each run and split, with 95% intervals
    tests: pd.DataFrame  # a row for each pair of runs and each test split that they share

    def __repr__(self) -> str:
        return f"Comparison({', '.join(self.runs)})"


def compare(runs: Iterable[Run | str | os.PathLike]) -> Comparison:
    """The settings that differ between runs or run folders, their accuracy, and paired tests."""
    given = [] if isinstance(runs, str | os.PathLike) else list(runs)
    if not 2 <= len(given) <= MOST_RUNS:
        raise ZscError(f"give a list of 2 to {MOST_RUNS} runs to compare")
    opened = [run if isinstance(run, Run) else load(run) for run in given]
    for run in opened:
        _ = run.metrics  # which a lesioned run refuses, with what to do instead
    root = os.path.commonpath([run.folder.parent for run in opened])
    named = {os.path.relpath(run.folder, root): run for run in opened}
    if len(named) < len(opened):
        raise ZscError("one run is given twice")
    return Comparison(named, _differing(named), summary_of(named), _tests(seed_rows(named)))


def _differing(runs: dict[str, Run]) -> pd.DataFrame:
    columns = {}
    for name, run in runs.items():
        config = run.config
        names = {"task": config.task, "model": config.model_name, "recipe": config.recipe}
        columns[name] = pd.Series(names | labels(config.settings()), dtype=object)
    table = pd.concat(columns, axis=1).rename_axis("setting")
    return table[table.nunique(axis=1, dropna=False) > 1]


def _tests(seeds: pd.DataFrame) -> pd.DataFrame:
    """The better of each pair comes first, so Wilcoxon's p, on the seeds they share, is doubled."""
    rows = []
    for split, tested in seeds[seeds.split != "train"].groupby("split", sort=False):
        estimates = accuracies(tested, "condition")
        by_seed = tested.pivot(index="seed", columns="condition", values="accuracy")
        ranked = sorted(estimates, key=lambda name: -estimates[name].value)
        for first, second in itertools.combinations(ranked, 2):
            verdict = judge(BEATS, estimates[first].minus(estimates[second]))
            pairs = by_seed[[first, second]].dropna()
            _, p, _ = rank_test(pairs[first], pairs[second], paired=True)
            p = min(1, 2 * p) if len(pairs) else np.nan
            rows.append(
                (split, first, second, *verdict.estimate[:3], verdict.outcome, len(pairs), p)
            )
    tests = pd.DataFrame(rows, columns=_TESTS)
    return tests.assign(p_bonferroni=np.minimum(1, tests.p * len(tests)))
