"""Studies: the jobs that a study file asks for, and the tables of their results."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from zsc.analysis.comparisons import summary_table, tests_table
from zsc.analysis.published import published
from zsc.runs.folder import FORMAT, RunFolder, default_name
from zsc.runs.run import Run
from zsc.runs.study_file import StudyFile
from zsc.runs.sweep import Job
from zsc.storage import atomic


@dataclass(frozen=True, eq=False)
class Study:
    """A finished study. Each table is also a CSV file of the same name in `folder`."""

    folder: Path
    title: str
    runs: dict[str, Run]  # by condition
    seeds: pd.DataFrame  # the final metrics of each condition, seed and split
    summary: pd.DataFrame  # means and intervals, beside the published figure
    tests: pd.DataFrame

    def __repr__(self) -> str:
        return f"Study({self.title!r}, {len(self.runs)} conditions, in {self.folder})"


def study_jobs(study: StudyFile, seeds: list[int], root: Path) -> list[Job]:
    """A job for each condition. Folders are named by config, so studies share what is done."""
    configs = (condition.config for condition in study.conditions)
    return [Job(config, RunFolder(root / default_name(config)), seeds) for config in configs]


def tabulate(study: StudyFile, jobs: list[Job], folder: Path) -> Study:
    """Write the tables of finished jobs into `folder`."""
    names = [condition.name for condition in study.conditions]
    runs = {name: Run(job.folder.path, job.seeds) for name, job in zip(names, jobs, strict=True)}
    finals = {
        (name, run.config.task, run.config.model_name, run.config.recipe): run.final
        for name, run in runs.items()
    }
    keys = ["condition", "task", "model", "recipe"]
    seeds = pd.concat(finals, names=keys).reset_index(keys).reset_index(drop=True)
    summary = summary_table(seeds)
    figures = {
        c.name: published(c.config.task, c.config.model_name) if c.as_published else {}
        for c in study.conditions
    }
    rows = zip(summary.condition, summary.split, strict=True)
    summary["published"] = pd.Series([figures[c].get(split) for c, split in rows], dtype=float)
    tables = {"seeds": seeds, "summary": summary, "tests": tests_table(seeds, study.contrasts)}
    for name, table in tables.items():
        with atomic(folder / f"{name}.csv") as scratch:
            table.to_csv(scratch, index=False, float_format="%.6g")

    conditions = [
        {"name": name, "run": os.path.relpath(run.folder, folder), "seeds": run.seeds}
        for name, run in runs.items()
    ]
    with atomic(folder / "study.json") as scratch:
        manifest = {"format": FORMAT, "title": study.title, "conditions": conditions}
        scratch.write_text(json.dumps(manifest, indent=1) + "\n")
    return Study(folder.absolute(), study.title, runs, **tables)
