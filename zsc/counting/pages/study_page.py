"""The page for a study."""

from pathlib import Path

import pandas as pd

from zsc.counting import analyze, claims
from zsc.counting.pages import accuracy, behaviour, learning
from zsc.counting.pages.run_page import (
    describe,
    development_claim,
    final_accuracy,
    stimuli_section,
    unit_claims,
)
from zsc.counting.runs.run import Run
from zsc.counting.studies.study import open_study
from zsc.report.page import Picture, Report, Section, Table
from zsc.report.progress import Progress
from zsc.report.sections import battery_sections, claims_section, measures_section
from zsc.stimuli import chosen_split


def study_report(folder: Path, split: str | None, halvings: int, progress: Progress) -> Report:
    """Every condition's accuracy; stimuli and units for the first dual-stream condition."""
    title, runs = open_study(folder)
    lead = next((name for name, run in runs.items() if _is(run, "dual-stream")), next(iter(runs)))
    task = runs[lead].config.task
    split = chosen_split(runs[lead].config.data, split)
    final = final_accuracy(runs)
    rivals = [name for name, run in runs.items() if _is(run, "cnn") and run.config.task == task]
    growth = {
        name: analyze.development_tables(runs[name]) for name in dict.fromkeys([lead, *rivals[:1]])
    }
    tables = {"accuracy": final[final.condition == lead], **growth[lead]}
    tables |= analyze.unit_tables(runs[lead], split, halvings, progress)

    verdicts = claims.of_accuracy(final)
    for name, found in growth.items():
        verdicts.append(development_claim(final[final.condition == name], found["learned"]))
    sections = [
        claims_section([*verdicts, *unit_claims(runs[lead], tables)]),
        stimuli_section(runs[lead], split),
        _accuracy_section(final, folder),
        *behaviour.gaze_sections(analyze.gaze_accuracy(runs.values())),
        Section("Development", blocks=learning.pictures(growth)),
    ]
    solved = {
        n: analyze.integration_table(r, split) for n, r in runs.items() if analyze.solvable(r)
    }
    if solved:
        sections.append(behaviour.solver_section(solved, final))
        tables["integration"] = pd.concat(solved, names=["condition"]).reset_index("condition")
    sections += [*battery_sections(tables), measures_section(tables)]
    summary = (
        f"{len(runs)} conditions. Stimuli and units are those of {lead}, on {split}. "
        f"{describe(runs[lead])}"
    )
    return Report(title, summary, sections, tables | {"accuracy": final})


def _is(run: Run, model: str) -> bool:
    return run.config.model_name == model


def _accuracy_section(final: pd.DataFrame, folder: Path) -> Section:
    blocks: list[Picture | Table] = [
        Picture(accuracy.conditions(rows), f"Figs. 2, 3 and S1. {accuracy.KEY}", f"accuracy-{task}")
        for task, rows in final.groupby("task", sort=False)
    ]
    blocks.append(accuracy.table(final))
    if (folder / "tests.csv").exists():
        caption = (
            "Whether the first is above the second, with the paper's one-sided rank tests. "
            "With these seeds, p cannot go below p_least."
        )
        blocks.append(Table(pd.read_csv(folder / "tests.csv"), caption))
    return Section("Accuracy", blocks=blocks)
