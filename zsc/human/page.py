"""People's counting under free and fixed gaze, beside the networks'."""

from pathlib import Path

import pandas as pd

from zsc import human
from zsc.counting.pages import accuracy
from zsc.errors import ZscError
from zsc.human import replay
from zsc.human.claims import IMPAIRED, INTERACTION, SPARED, of_people
from zsc.report.page import Picture, Report, Section, Table
from zsc.report.verdicts import RULE

CHANCE = 1 / 4  # answers are 3, 4, 5 or 6


def networks_beside(recorded: pd.DataFrame, folders: list[Path]) -> dict[str, pd.DataFrame]:
    """Each network on the people's `recorded` gaze, if there is any, and on simulated gaze."""
    from zsc.counting.analyze import gaze_accuracy, gaze_runs  # these need JAX
    from zsc.counting.studies.study import runs_in

    runs = [run for folder in dict.fromkeys(folders) for run in runs_in(folder)]
    simulated, tables = gaze_accuracy(runs), {}
    if not simulated:
        raise ZscError("--model needs a run on the gaze-simple or gaze-distracters task")
    for name, by_task in gaze_runs(runs).items():
        looking = [run for run in by_task.values() if run.config.model.contents != "image"]
        if len(recorded) and len(replayed := replay.replayed(recorded, looking)):
            tables[f"{name}, on their gaze"] = replayed
            tables[f"{name}, on simulated gaze"] = simulated[name]
        else:
            tables[name] = simulated[name]
    return tables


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
    if models:
        tables["networks"] = pd.concat(models, names=["network"]).reset_index("network")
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
