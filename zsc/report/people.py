"""People's counting under free and fixed gaze, beside the networks'."""

import pandas as pd

from zsc import analysis
from zsc.report import accuracy
from zsc.report.claims import probability
from zsc.report.page import Claim, Picture, Report, Section, Table

CHANCE = 1 / 4  # answers are 3, 4, 5 or 6
PUBLISHED_COSTS = {"distracters": "16.6 points, p < 0.001", "simple": "3.3 points, p = 0.69"}


def people_report(trials: pd.DataFrame, models: dict[str, pd.DataFrame]) -> Report:
    """The tests on `read_trials`' table; `models` are named tables of task, gaze and accuracy."""
    scores = analysis.participant_accuracy(trials)
    anova, costs = analysis.gaze_anova(scores), analysis.gaze_costs(scores)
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
    section = Section("Task and gaze", blocks=blocks, claims=_claims(anova, costs))
    tables = {"participants": scores, "anova": anova, "gaze_costs": costs}
    return Report("Counting under free and fixed gaze", summary, [section], tables)


def _claims(anova: pd.DataFrame, costs: pd.DataFrame) -> list[Claim]:
    cost = costs.set_index("task")
    larger = cost.cost["distracters"] > cost.cost["simple"]
    tests = anova[anova.effect == "task × gaze"]
    claims = [
        Claim(
            "Fixing the gaze costs more with distracters",
            "F(1, 92) = 10.23, p < 0.01",
            "; ".join(
                f"{row.test}: F({row.df}, {row.df_error}) = {row.F:.2f}, {probability(row.p)}"
                for row in tests.itertuples()
            ),
            bool(larger) if (tests.p < 0.05).all() else None,
        )
    ]
    statements = {
        "distracters": "Fixed gaze impairs counting among distracters",
        "simple": "Fixed gaze has no detectable effect on simple counting",
    }
    for task, statement in statements.items():
        row = cost.loc[task]
        detected = bool(row.p_tukey < 0.05)
        impaired = bool(row.cost > 0) if detected else None
        measured = (
            f"{100 * row.cost:.1f} points [{100 * row.low:.1f}, {100 * row.high:.1f}], "
            f"Tukey {probability(row.p_tukey)}, paired {probability(row.p_paired)}"
        )
        agreed = not detected if detected == (row.p_paired < 0.05) else None
        holds = impaired if task == "distracters" else agreed
        claims.append(Claim(statement, PUBLISHED_COSTS[task], measured, holds))
    return claims
