"""The top-level functions. The command line calls these too."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from zsc import deadline, devices
from zsc.config import resolve_grid
from zsc.report.terminal import Terminal, spread
from zsc.runs import cluster
from zsc.runs import sweep as sweeps
from zsc.runs.cluster import Slurm
from zsc.runs.folder import RunFolder
from zsc.runs.forecast import forecast
from zsc.runs.naming import passed_over
from zsc.runs.planning import (
    RUNS,
    Folder,
    Seeds,
    chosen_recipe,
    chosen_seeds,
    grid_points,
    jobs_in,
    sweep_job,
)
from zsc.runs.run import Run
from zsc.runs.study import Study, check_folder, tabulate
from zsc.runs.study_file import read_study
from zsc.runs.sweep import Job, checked_seeds
from zsc.storage import atomic, writable

_ADVICE = " Choose otherwise with --recipe quick|paper and --seeds N (RECIPE= and SEEDS= for make)."


def sweep(
    task: str,
    model: str = "dual-stream",
    recipe: str = "auto",
    seeds: Seeds = None,
    out: Folder = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    time_limit: float | None = None,
    quiet: bool = False,
) -> Run:
    """Train one model on one task over many seeds, or resume, and open the whole run.

    `seeds` is how many, or which. `out` is the run folder; by default one under `runs/`, named
    after the settings. `overrides` maps keys such as `train.epochs` to values; `data.gaze` also
    takes a function `(rng, items, glimpses) -> points`. After `time_limit` minutes, or on
    SIGTERM, it saves and raises `OutOfTime`; the same call goes on from there.
    """
    with deadline.limit(time_limit):
        job = sweep_job(task, model, recipe, chosen_seeds(seeds), out, overrides or {})
        return _sweep(job, Terminal(quiet))


def resume(
    folder: str | PathLike,
    seeds: Seeds = None,
    *,
    time_limit: float | None = None,
    quiet: bool = False,
) -> Run:
    """Finish a run with the settings in its own manifest, whatever its recipe has since become.

    `seeds` is how many, or which; by default those that the run was asked for.
    """
    with deadline.limit(time_limit):
        files = RunFolder(Path(folder).expanduser())
        numbers = checked_seeds(files.seeds() if seeds is None else seeds)
        return _sweep(Job(files.read()[0], files, numbers), Terminal(quiet), advice="")


def grid(
    task: str,
    values: Mapping[str, Iterable[Any]],
    model: str = "dual-stream",
    recipe: str = "auto",
    seeds: Seeds = None,
    out: Folder = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    time_limit: float | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Sweep every combination of `values`, each into a run folder of its own inside `out`.

    Returns the metrics of all, with a column for each key and one for the run folder.
    """
    with deadline.limit(time_limit):
        points, seeds = grid_points(values), chosen_seeds(seeds)
        recipe = chosen_recipe(recipe, out=out)
        configs = resolve_grid(task, model, recipe, overrides or {}, points)
        title = configs[0].task, configs[0].model_name
        root = Path(out).expanduser() if out else RUNS / "-".join([*title, recipe, "grid"])
        jobs = jobs_in(root, configs, seeds)
        terminal = Terminal(quiet)
        _finish(jobs, f"{', '.join(title)}, {len(jobs)} settings", terminal)

    tables, rows = [], []
    for point, job in zip(points, jobs, strict=True):
        run = Run(job.folder.path, seeds)
        labels = {key: str(v) if isinstance(v, tuple) else v for key, v in point.items()}
        tables.append(run.metrics.assign(**labels, run=str(job.folder.path)))
        summary = run.summary()
        rows.append(labels | dict(summary["mean"].combine(summary["std"], spread)))
        terminal.faults(run)
    table = pd.concat(tables, ignore_index=True)
    if writable(root):
        with atomic(root / "grid.parquet") as scratch:
            table.to_parquet(scratch)
    terminal.table(pd.DataFrame(rows, dtype=object))
    terminal.say(f"% correct, mean ± SD. Every epoch and seed is in {root / 'grid.parquet'}.")
    return table


def study(
    source: str | PathLike,
    recipe: str = "auto",
    seeds: Seeds = None,
    out: Folder = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    slurm: Slurm | None = None,
    time_limit: float | None = None,
    quiet: bool = False,
) -> Study:
    """Run what is missing of a study, given as a TOML file or a shipped name, and tabulate it.

    The runs and tables go inside `out`. By default the runs go under `runs/`, where sweeps and
    other studies share them, and the tables into `runs/<name>-<recipe>`.
    """
    with deadline.limit(time_limit):
        recipe = chosen_recipe(recipe, slurm, out)
        file = read_study(source, recipe, overrides or {})
        root = Path(out).expanduser() if out else RUNS
        folder = root if out else RUNS / f"{file.name}-{recipe}"
        seeds = chosen_seeds(file.seeds if seeds is None else seeds, slurm=slurm)
        check_folder(folder)
        jobs = jobs_in(root, (condition.config for condition in file.conditions), seeds)
        terminal = Terminal(quiet)
        if slurm:
            _explain_new_folders(jobs, terminal)
            for job in jobs:
                job.folder.check(job.config, job.gaze)
            cluster.train(jobs, slurm, folder / "slurm", terminal)
        _finish(jobs, f"{file.name}, {len(jobs)} condition{'s' * (len(jobs) > 1)}", terminal)
        result = tabulate(file, jobs, folder)
    terminal.study(result)
    terminal.say(f"Saved in {folder}: summary.csv, tests.csv and seeds.csv.")
    return result


def _sweep(job: Job, terminal: Terminal, advice: str = _ADVICE) -> Run:
    (run,) = _finish([job], f"{job.config.task}, {job.config.model_name}", terminal, advice)
    terminal.run(run)
    terminal.say(f"Saved in {job.folder.path}; the learning curves are in curves.png there.")
    return run


def _explain_new_folders(jobs: list[Job], terminal: Terminal) -> None:
    for note in passed_over({job.folder: job.config for job in jobs}):
        terminal.say(note)


def _finish(jobs: list[Job], title: str, terminal: Terminal, advice: str = _ADVICE) -> list[Run]:
    """Check all the jobs, say what is about to run, and run it."""
    sweeps.check(jobs)
    count = len(jobs[0].seeds)
    terminal.say(
        f"{title}: {jobs[0].config.recipe} recipe, {count} seed{'s' * (count > 1)}, on "
        f"{devices.describe()}.{advice}"
    )
    _explain_new_folders(jobs, terminal)
    if expected := forecast(jobs):
        terminal.say(expected)
    runs = sweeps.train(jobs, terminal)
    from zsc.report.curves import save_curves  # Matplotlib is slow to import: see `Terminal`

    for run in runs:
        if writable(run.folder):
            save_curves(run)
    return runs
