"""Sections about what networks answer, shared by the pages of runs and studies."""

from collections.abc import Mapping

import pandas as pd

from zsc.counting import claims
from zsc.counting.pages import accuracy, learning
from zsc.report.page import Picture, Section


def gaze_sections(models: Mapping[str, pd.DataFrame]) -> list[Section]:
    """Figs. 4D to 4F for `gaze_accuracy`'s tables, if there are any."""
    if not models:
        return []
    verdicts = [
        claims.of_gaze(table, covert=table.covert.iloc[0], subject=name)
        for name, table in models.items()
        if (table.gaze == "fixed").any() and table.task.nunique() == 2
    ]
    caption = "Figs. 4D to 4F. A dot for each seed. A network that sees whole images has one bar."
    picture = Picture(accuracy.gaze(dict(models)), caption, "gaze")
    return [Section("Gaze", blocks=[picture], claims=verdicts)]


def solver_section(tables: dict[str, pd.DataFrame], seeds: pd.DataFrame) -> Section:
    """Fig. S3 for the `integration_table`s of some conditions in `seeds`."""
    verdicts = [
        claims.of_integration(tables[name], claims.learns(rows))
        for name, rows in seeds[seeds.model == "positions-only"].groupby("condition", sort=False)
        if name in tables
    ]
    caption = (
        "Fig. S3. The score is one more than the number of glimpses whose contents a symbolic "
        "solver had to ask for, because their positions were ambiguous."
    )
    picture = Picture(learning.integration(tables), caption, "integration")
    return Section("Integrating the two streams", blocks=[picture], claims=verdicts)
