"""Studies: the tables of their conditions' results."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from zsc.counting.exposure import exposure
from zsc.counting.published import comparable, comparable_figures
from zsc.counting.runs.folder import RunFolder
from zsc.counting.runs.run import Run
from zsc.counting.studies.comparisons import summary_table, tests_table
from zsc.counting.studies.study_file import StudyFile
from zsc.counting.sweeps.jobs import Job
from zsc.errors import ZscError
from zsc.store.files import write_csv
from zsc.store.folders import STUDY
from zsc.store.space import writable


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
    STUDY.check(folder, ["seeds.csv", "summary.csv", "tests.csv"])


def open_study(folder: Path) -> tuple[str, dict[str, Run]]:
    """A study's title, and its runs by condition."""
    manifest = STUDY.read(folder)
    try:
        held = {c["name"]: (folder / c["run"], c["seeds"]) for c in manifest["conditions"]}
    except (KeyError, TypeError) as error:
        raise ZscError(f"{folder / STUDY.file} is damaged; run the study again") from error
    return manifest["title"], {name: Run(*where) for name, where in held.items()}


def runs_in(folder: Path) -> list[Run]:
    """Of a study's folder, or of a run's."""
    if STUDY.is_in(folder):
        return list(open_study(folder)[1].values())
    return [Run(folder, RunFolder(folder).seeds())]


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


def summary_of(runs: Mapping[str, Run]) -> pd.DataFrame:
    """The `summary_table`, with any `published` figure that applies."""
    summary = summary_table(seed_rows(runs))
    return summary.assign(published=published(runs, summary))


def published(runs: Mapping[str, Run], rows: pd.DataFrame) -> list[float]:
    """For each row's `condition` and `split`, the paper's accuracy, or NaN."""
    figures = {name: comparable_figures(run.config) for name, run in runs.items()}
    pairs = zip(rows.condition, rows.split, strict=True)
    return [figures[condition].get(split, np.nan) for condition, split in pairs]


def tabulate(study: StudyFile, jobs: list[Job], folder: Path) -> Study:
    """Write the tables of finished jobs into `folder`."""
    names = [condition.name for condition in study.conditions]
    runs = {name: Run(job.folder.path, job.seeds) for name, job in zip(names, jobs, strict=True)}
    seeds = seed_rows(runs)
    tables = {
        "seeds": seeds,
        "summary": summary_of(runs),
        "tests": tests_table(seeds, study.contrasts),
    }
    conditions = [
        {"name": name, "run": os.path.relpath(run.folder, folder), "seeds": run.seeds}
        for name, run in runs.items()
    ]
    if writable(folder):  # or else `check_folder` has found a finished study there
        STUDY.write(folder, {"title": study.title, "conditions": conditions})
        for name, table in tables.items():
            write_csv(folder / f"{name}.csv", table, float_format="%.6g")
    return Study(folder.absolute(), study.title, runs, **tables)
