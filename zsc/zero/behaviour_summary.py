"""The measures of Nasr and Nieder's Fig. 4, from tallies of trials over repetitions.

`matching` has a row a repetition, set, sample and test count: its `trials`, and how many were
answered `same`. `naming` has a row a repetition, condition, target, count and answer: its `images`.
"""

import pandas as pd

from zsc.analysis.scaling import SCALES, fit_scales


def tally_matching(trials: pd.DataFrame) -> pd.DataFrame:
    """Sum up one repetition of `match_counts`."""
    groups = trials.groupby(["set", "sample", "test"], as_index=False)
    return groups.agg(trials=("same", "size"), same=("same", "sum"))


def tally_naming(answers: pd.DataFrame) -> pd.DataFrame:
    """Sum up one repetition of `categorise`."""
    return answers.value_counts(dropna=False, sort=False).rename("images").reset_index()


def measures(matching: pd.DataFrame, naming: pd.DataFrame) -> pd.DataFrame:
    """A row a repetition, with balanced accuracies. `matching` has `features`: units and pixels."""
    columns = {}
    for features, rows in matching.groupby("features"):
        for prefix, with_zero in ((features, False), (f"{features}_zero", True)):
            for name, values in matching_accuracy(rows, with_zero=with_zero).items():
                columns[f"matching_{prefix}_{name}"] = values
    for name in ("correct", "error"):
        columns[f"naming_{name}"] = naming_accuracy(condition(naming, name))
    for count in sorted(matching["sample"].unique()):
        columns[f"intact_{count}"] = naming_accuracy(condition(naming, "correct"), count)
        for name in ("silenced", "control"):
            columns[f"{name}_{count}"] = naming_accuracy(condition(naming, name, count), count)
    return pd.DataFrame(columns).reset_index()


def matching_accuracy(matching: pd.DataFrame, *, with_zero: bool = False) -> pd.DataFrame:
    """Balanced accuracy: a row a repetition; a column for "all" and for each set.

    `with_zero` keeps the trials in which either image is empty. Only a third of those match, so
    plain accuracy would reward a constant "different".
    """
    if with_zero:
        matching = matching[(matching["sample"] == 0) | (matching["test"] == 0)]
    match = matching["sample"] == matching["test"]
    right = matching.same.where(match, matching.trials - matching.same)
    scored = matching.assign(match=match, right=right)
    scored = pd.concat([scored.assign(set="all"), scored])
    sums = scored.groupby(["repetition", "set", "match"])[["right", "trials"]].sum()
    return (sums.right / sums.trials).groupby(["repetition", "set"]).mean().unstack()


def performance_functions(matching: pd.DataFrame) -> pd.DataFrame:
    """The share of "same" answers: a row a test count and repetition, a column a sample count."""
    sums = matching.groupby(["test", "repetition", "sample"])[["same", "trials"]].sum()
    return (sums.same / sums.trials).unstack()


def performance_fits(matching: pd.DataFrame) -> pd.DataFrame:
    """A row a test count and repetition: its function's Gaussian `r2_…` and `width_…` by scale."""
    functions = performance_functions(matching)
    fits = fit_scales(functions.columns.to_numpy(), functions.to_numpy())
    columns = {f"r2_{scale}": fits[scale].r2 for scale in SCALES}
    columns |= {f"width_{scale}": fits[scale].width for scale in SCALES}
    return pd.DataFrame(columns, functions.index).reset_index()


def condition(naming: pd.DataFrame, name: str, target: int | None = None) -> pd.DataFrame:
    """The rows of one condition of `categorise`."""
    rows = naming[naming.condition == name]
    return rows if target is None else rows[rows.target == target]


def recall(naming: pd.DataFrame) -> pd.DataFrame:
    """The share of images named rightly: a row a repetition, a column a true count."""
    right = naming.images.where(naming["count"] == naming.answer, 0)
    sums = naming.assign(right=right).groupby(["repetition", "count"])[["right", "images"]].sum()
    return (sums.right / sums.images).unstack()


def naming_accuracy(naming: pd.DataFrame, count: int | None = None) -> pd.Series:
    """For each repetition, the `recall` of one true `count`, or its mean over the counts."""
    return recall(naming if count is None else naming[naming["count"] == count]).mean(axis=1)


def detection(naming: pd.DataFrame, count: int) -> pd.Series:
    """For each repetition, the balanced accuracy of telling `count` from the other counts."""
    return naming_accuracy(
        naming.assign(count=naming["count"] == count, answer=naming.answer == count)
    )


def confusion(naming: pd.DataFrame, counts: list[int]) -> pd.DataFrame:
    """Shares of each answer (columns) to each true count (rows), over all repetitions."""
    sums = naming.groupby(["count", "answer"]).images.sum().unstack(fill_value=0)
    sums = sums.reindex(index=counts, columns=counts, fill_value=0)
    return sums.div(sums.sum(axis=1), axis=0)
