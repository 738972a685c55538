"""People's counting under free and fixed gaze, beside the networks'."""

import pandas as pd

from zsc import human
from zsc.counting.pages import accuracy
from zsc.human.claims import IMPAIRED, INTERACTION, SPARED, of_people
from zsc.report.page import Picture, Report, Section, Table
from zsc.report.verdicts import RULE

CHANCE = 1 / 4  # answers are 3, 4, 5 or 6


def people_report(trials: pd.DataFrame, models: dict[str, pd.DataFrame]) -> Report:
    """The tests on `read_trials`' table; `models` are named tables of task, gaze and accuracy."""
    scores = human.participant_accuracy(trials)
    anova, costs = human.gaze_anova(scores), human.gaze_costs(scores)
    statuses = trials.status.value_counts()
    left_out = ", ".join(f"{n:,} {status}" for status, n in statuses.drop("answered").items())
    summary = (
        f"{scores.participant.nunique()} participants answered {statuses['answered']:,} trials. "
        f"Left out: {left_out or 'none'}."
    )
    figure = accuracy.gaze({"Participants": scores.assign(chance=CHANCE), **models})
    blocks: list[Picture | Table] = [
        Picture(
            figure,
            "Figs. 4C to 4F. A dot for each participant or seed, with the 95% "
            "interval of the mean. The dotted line is chance.",
            "gaze",
        ),
        Table(
            anova,
            "The paper's between-subject type III ANOVA, and the repeated-measures ANOVA that "
            "suits the design. eta2 is partial η².",
        ),
        Table(
            costs,
            "Accuracy lost under fixed gaze, with its 95% interval, the paper's Tukey test, and a "
            "Bonferroni-corrected paired t-test.",
        ),
    ]
    section = Section("Task and gaze", RULE, blocks, of_people(scores, _tests(anova, costs)))
    tables = {"participants": scores, "anova": anova, "gaze_costs": costs}
    return Report("Counting under free and fixed gaze", summary, [section], tables)


def _tests(anova: pd.DataFrame, costs: pd.DataFrame) -> dict[str, str]:
    """The paper's tests and their paired versions, as a note for each claim."""
    notes = {
        INTERACTION.name: "; ".join(
            f"{row.test}: F({row.df}, {row.df_error}) = {row.F:.2f}, {_p(row.p)}"
            for row in anova[anova.effect == "task × gaze"].itertuples()
        )
    }
    for row in costs.itertuples():
        claim = IMPAIRED if row.task == "distracters" else SPARED
        notes[claim.name] = f"Tukey {_p(row.p_tukey)}, paired {_p(row.p_paired)}"
    return notes


def _p(p: float) -> str:
    return "p undefined" if pd.isna(p) else "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
