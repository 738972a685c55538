"""Studies: the tables of their conditions' results."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from zsc.analysis.comparisons import summary_table, tests_table
from zsc.analysis.exposure import exposure
from zsc.analysis.published import comparable, comparable_figures
from zsc.errors import ZscError
from zsc.runs.files import FORMAT, write_csv, write_json
from zsc.runs.run import Run
from zsc.runs.study_file import StudyFile
from zsc.runs.sweep import Job
from zsc.storage import require_writable, writable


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


def check_folder(folder: Path) -> None:
    """Refuse a folder where the tables would replace files that no study wrote."""
    if folder.exists() and not folder.is_dir():
        raise ZscError(f"{folder} is a file; choose a folder with --out")
    if not (folder / "study.json").exists():
        require_writable(folder)
    for path in (folder / f"{name}.csv" for name in ("seeds", "summary", "tests")):
        if path.exists() and not (folder / "study.json").exists():
            raise ZscError(f"{path} is not from a study; move it, or choose another --out")


def seed_rows(runs: Mapping[str, Run]) -> pd.DataFrame:
    """The final metrics of each condition, seed and split, with what is needed to judge them."""
    finals = {}
    for name, run in runs.items():
        config, final = run.config, run.final
        finals[name, config.task, config.model_name, config.recipe] = final.assign(
            scenes=np.where(final.split == "train", config.data.train_size, config.data.test_size),
            seen=[exposure(config, split) for split in final.split],
            comparable=comparable(config),
        )
    keys = ["condition", "task", "model", "recipe"]
    return pd.concat(finals, names=keys).reset_index(keys).reset_index(drop=True)


def tabulate(study: StudyFile, jobs: list[Job], folder: Path) -> Study:
    """Write the tables of finished jobs into `folder`."""
    names = [condition.name for condition in study.conditions]
    runs = {name: Run(job.folder.path, job.seeds) for name, job in zip(names, jobs, strict=True)}
    seeds = seed_rows(runs)
    summary = summary_table(seeds)
    figures = {name: comparable_figures(run.config) for name, run in runs.items()}
    rows = zip(summary.condition, summary.split, strict=True)
    summary["published"] = pd.Series([figures[c].get(split) for c, split in rows], dtype=float)
    tables = {"seeds": seeds, "summary": summary, "tests": tests_table(seeds, study.contrasts)}
    conditions = [
        {"name": name, "run": os.path.relpath(run.folder, folder), "seeds": run.seeds}
        for name, run in runs.items()
    ]
    manifest = {"format": FORMAT, "title": study.title, "conditions": conditions}
    if writable(folder):  # or else `check_folder` has found a finished study there
        write_json(folder / "study.json", manifest, indent=1)
        for name, table in tables.items():
            write_csv(folder / f"{name}.csv", table, float_format="%.6g")
    return Study(folder.absolute(), study.title, runs, **tables)
