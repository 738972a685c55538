"""The page for a study."""

from pathlib import Path

import pandas as pd

from zsc.report import accuracy, behaviour, learning
from zsc.report.claims import estimate
from zsc.report.page import Claim, Picture, Report, Section, Table
from zsc.report.run_page import (
    PRETRAINING,
    describe,
    final_accuracy,
    saw_test_letters,
    stimuli_section,
    unit_claims,
)
from zsc.report.sections import RULE, SCOPE, battery_sections, measures_section
from zsc.runs import analyze
from zsc.runs.run import Run


def study_report(
    folder: Path, split: str | None = None, splits: int = 1000, progress: analyze.Progress = print
) -> Report:
    """Every condition's accuracy; stimuli and units for the first dual-stream condition."""
    title, runs = analyze.open_study(folder)
    lead = next((name for name, run in runs.items() if _is(run, "dual-stream")), next(iter(runs)))
    task = runs[lead].config.task
    split = analyze.chosen_split(runs[lead], split)
    final = pd.concat(
        [
            final_accuracy(run).assign(condition=name, task=run.config.task)
            for name, run in runs.items()
        ],
        ignore_index=True,
    )
    rivals = [name for name, run in runs.items() if _is(run, "cnn") and run.config.task == task]
    growth = {
        name: analyze.development_tables(runs[name]) for name in dict.fromkeys([lead, *rivals[:1]])
    }
    tables = {"accuracy": final[final.condition == lead], **growth[lead]}
    tables |= analyze.unit_tables(runs[lead], split, splits, progress)

    claims = _accuracy_claims(final, runs)
    claims += [behaviour.development_claim(n, runs[n], t["learned"]) for n, t in growth.items()]
    sections = [
        Section("Published claims", f"{SCOPE} {RULE}", claims=[*claims, *unit_claims(tables)]),
        stimuli_section(runs[lead], split),
        _accuracy_section(final, runs, folder),
        *behaviour.gaze_sections(analyze.gaze_accuracy(runs.values())),
        Section("Development", blocks=learning.pictures(growth)),
    ]
    solved = {
        n: analyze.integration_table(r, split) for n, r in runs.items() if analyze.solvable(r)
    }
    if solved:
        sections.append(behaviour.solver_section(solved))
        tables["integration"] = pd.concat(solved, names=["condition"]).reset_index("condition")
    sections += [*battery_sections(tables), measures_section(tables)]
    summary = (
        f"{len(runs)} conditions. Stimuli and units are those of {lead}, on {split}. "
        f"{describe(runs[lead])}"
    )
    return Report(title, summary, sections, tables | {"accuracy": final})


def _is(run: Run, model: str) -> bool:
    return run.config.model_name == model


def _accuracy_claims(final: pd.DataFrame, runs: dict[str, Run]) -> list[Claim]:
    """Each published OOD-both accuracy, and the dual stream's lead over each control."""
    known = final.query("split == 'ood-both'").dropna(subset="published")
    rows = dict(list(known.groupby("condition", sort=False)))
    claims = [behaviour.accuracy_claim(f"{name}, ood-both", table) for name, table in rows.items()]
    for name, ours in rows.items():
        for other, control in rows.items():
            same_task = runs[name].config.task == runs[other].config.task
            if same_task and _is(runs[name], "dual-stream") and not _is(runs[other], "dual-stream"):
                paper = f"{ours.published.iloc[0]:.1%} against {control.published.iloc[0]:.1%}"
                statement = f"{name} beats {other} on ood-both"
                claims.append(
                    behaviour.contrast_claim(statement, paper, ours.accuracy, control.accuracy)
                )
    return claims


def _accuracy_section(final: pd.DataFrame, runs: dict[str, Run], folder: Path) -> Section:
    blocks: list[Picture | Table] = [
        Picture(accuracy.conditions(rows), f"Figs. 2, 3 and S1. {accuracy.KEY}", f"accuracy-{task}")
        for task, rows in final.groupby("task", sort=False)
    ]
    rows = [
        {
            "condition": name,
            "recipe": runs[name].config.recipe,
            "seeds": len(table),
            "diverged": len(runs[name].diverged),
            "split": split,
            "accuracy": estimate(table.accuracy, ".1%"),
            "published": estimate(table.published, ".1%").replace("undefined", "–"),
            "over − under": estimate(table.bias, "+z.1%"),
        }
        for (name, split), table in final.groupby(["condition", "split"], sort=False)
    ]
    blocks.append(Table(pd.DataFrame(rows), "Means over seeds, with 95% intervals."))
    if (folder / "tests.csv").exists():
        caption = "The study's one-sided rank tests that the first is above the second."
        blocks.append(Table(pd.read_csv(folder / "tests.csv"), caption))
    pretrained = ", ".join(name for name, run in runs.items() if saw_test_letters(run))
    return Section(
        "Accuracy", f"{PRETRAINING} That concerns: {pretrained}." if pretrained else "", blocks
    )
