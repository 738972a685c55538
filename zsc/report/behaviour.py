"""Claims and sections about what networks answer, shared by the pages of runs and studies."""

import pandas as pd

from zsc.analysis.scaling import correlate
from zsc.analysis.statistics import rank_test
from zsc.report import accuracy, learning
from zsc.report.claims import estimate, judged, probability
from zsc.report.page import Claim, Picture, Section
from zsc.runs.run import Run

TOLERANCE = 0.02  # within which an accuracy counts as the published one
ORDERED = 0.8  # the rank correlation from which counts are learned in order


def accuracy_claim(name: str, rows: pd.DataFrame) -> Claim:
    """One split's rows, a seed each, against the figure in their `published` column."""
    figure = rows.published.iloc[0]
    return Claim(
        f"Accuracy, {name} (to within {100 * TOLERANCE:.0f} points)",
        f"{figure:.1%}",
        estimate(rows.accuracy, ".1%"),
        bool(abs(rows.accuracy.mean() - figure) <= TOLERANCE),
    )


def contrast_claim(statement: str, published: str, first: pd.Series, second: pd.Series) -> Claim:
    """That `first` is above `second`, by one-sided Mann–Whitney tests each way."""
    above, below = (rank_test(a, b, paired=False)[1] for a, b in ((first, second), (second, first)))
    measured = f"{first.mean():.1%} against {second.mean():.1%}, uncorrected {probability(above)}"
    return Claim(
        statement,
        published,
        measured,
        None if round(min(above, below), 9) >= 0.05 else above < below,
    )


def development_claim(name: str, run: Run, learned: pd.DataFrame) -> Claim:
    """The paper's recurrent network learns small counts first, and its CNN does not.

    The largest count is left out of the verdict: a network that answers it for anything it
    cannot count is right on it early, without knowing it.
    """
    ranks = learned.pivot(index="seed", columns="count", values="step").rank(
        axis=1, na_option="bottom"
    )
    every, smaller = (
        table.apply(lambda row: correlate(row.index, row.rank()).r, axis=1)
        for table in (ranks, ranks.iloc[:, :-1])
    )
    recurrent = run.config.model.kind == "rnn"
    statement = f"{name} {'learns' if recurrent else 'does not learn'} smaller counts first"
    published = "the dual stream does; the CNN does not"
    if smaller.isna().all() or learned.step.isna().mean() >= 0.5:
        return Claim(statement, published, "too few counts were learned to tell")
    measured = (
        f"rank correlation of count and time to stay above 75%: {estimate(smaller)}, or "
        f"{estimate(every)} with the largest count, which doubles as “many”"
    )
    return judged(statement, published, measured, (smaller.round(6) >= ORDERED) == recurrent)


def gaze_sections(models: dict[str, pd.DataFrame]) -> list[Section]:
    """Figs. 4D to 4F for `gaze_accuracy`'s tables, if there are any."""
    claims = []
    for name, table in models.items():
        scores = table.pivot(index=["task", "seed"], columns="gaze", values="accuracy")
        if "fixed" in scores and table.task.nunique() == 2:
            cost = scores["free"] - scores["fixed"]
            claims.append(_gaze_claim(name, cost["distracters"], cost["simple"]))
    if not models:
        return []
    caption = "Figs. 4D to 4F. A dot for each seed. A network that sees whole images has one bar."
    return [
        Section("Gaze", blocks=[Picture(accuracy.gaze(models), caption, "gaze")], claims=claims)
    ]


def solver_section(tables: dict[str, pd.DataFrame]) -> Section:
    """Fig. S3 for named `integration_table`s."""
    claims = []
    for name, table in tables.items():
        if "positions-only" in name and table.score.nunique() > 1:
            slopes = pd.Series({seed: _slope(rows) for seed, rows in table.groupby("seed")})
            statement = f"Without contents, accuracy falls as the integration score rises ({name})"
            measured = f"{estimate(100 * slopes, '.1f')} points for each step of the score"
            claims.append(judged(statement, "yes", measured, slopes < 0))
    caption = (
        "Fig. S3. The score is one more than the number of glimpses whose contents a symbolic "
        "solver had to ask for, because their positions were ambiguous."
    )
    picture = Picture(learning.integration(tables), caption, "integration")
    return Section("Integrating the two streams", blocks=[picture], claims=claims)


def _gaze_claim(name: str, distracters: pd.Series, simple: pd.Series) -> Claim:
    statement = f"Fixing the gaze costs more with distracters ({name})"
    claim = contrast_claim(statement, "yes, p < 0.001", distracters, simple)
    if "no covert" not in name:
        return claim
    holds = None if claim.holds is None else not claim.holds
    return Claim(
        statement.replace("more", "no more"), "yes; for more, p = 0.99", claim.measured, holds
    )


def _slope(rows: pd.DataFrame) -> float:
    """Of correctness on score, over scenes."""
    centred = rows.score - (rows.score * rows.scenes).sum() / rows.scenes.sum()
    return (rows.scenes * centred * rows.accuracy).sum() / (rows.scenes * centred**2).sum()
