"""The top-level functions. The command line calls these too."""

from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from zsc import deadline, devices
from zsc.config.values import combinations, labels
from zsc.counting.own_files import reopen
from zsc.counting.runs.folder import RunFolder
from zsc.counting.runs.naming import passed_over
from zsc.counting.runs.run import Run
from zsc.counting.settings import resolve_grid
from zsc.counting.studies.study import Study, check_folder, tabulate
from zsc.counting.studies.study_file import read_study
from zsc.counting.sweeps import planning
from zsc.counting.sweeps.forecast import forecast
from zsc.counting.sweeps.jobs import Job, check_jobs, checked_seeds, in_blocks, train_jobs
from zsc.counting.sweeps.planning import RUNS, Folder, Seeds
from zsc.counting.terminal import show_accuracy, show_faults, show_tests, spread
from zsc.errors import ZscError
from zsc.models import KINDS
from zsc.report.progress import Progress
from zsc.store.files import atomic
from zsc.store.space import writable
from zsc.training import cluster
from zsc.training.cluster import Slurm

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
    devices.keep_freed_memory()
    with deadline.limit(time_limit):
        job = planning.sweep_job(
            task, model, recipe, planning.chosen_seeds(seeds), out, overrides or {}
        )
        return _sweep(job, Progress(quiet))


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
    devices.keep_freed_memory()
    with deadline.limit(time_limit):
        files = RunFolder(Path(folder).expanduser())
        files.load_network()
        numbers = checked_seeds(files.seeds() if seeds is None else seeds)
        return _sweep(Job(files.read()[0], files, numbers), Progress(quiet), advice="")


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
    devices.keep_freed_memory()
    from zsc.counting.pages.variations import GRID, grid_report  # Matplotlib is slow to import
    from zsc.report.page import check_page, write_html

    with deadline.limit(time_limit):
        points, seeds = combinations(values), planning.chosen_seeds(seeds)
        recipe = planning.chosen_recipe(recipe, out=out)
        configs = resolve_grid(task, model, recipe, overrides or {}, points)
        title = configs[0].task, configs[0].model_name
        root = Path(out).expanduser() if out else RUNS / "-".join([*title, recipe, "grid"])
        jobs = planning.jobs_in(root, configs, seeds, points[0])
        if writable(root):
            check_page(root / "report.html")
        progress = Progress(quiet)
        _finish(jobs, f"{', '.join(title)}, {len(jobs)} settings", progress)

    tables, rows = [], []
    for point, job in zip(points, jobs, strict=True):
        run = Run(job.folder.path, seeds)
        tables.append(run.metrics.assign(**labels(point), run=str(job.folder.path)))
        summary = run.summary()
        rows.append(labels(point) | dict(summary["mean"].combine(summary["std"], spread)))
        show_faults(run, progress)
    table = pd.concat(tables, ignore_index=True)
    table = table.astype({key: str for key in points[0] if table[key].dtype == object})
    if writable(root):
        with atomic(root / GRID) as scratch:
            table.to_parquet(scratch)
        page = grid_report(root)
        write_html(root / "report.html", page.title, page.summary, page.sections)
    progress.table(pd.DataFrame(rows, dtype=object))
    progress.say(f"% correct, mean ± SD. Saved in {root}: grid.parquet and report.html.")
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
    devices.keep_freed_memory()
    with deadline.limit(time_limit):
        recipe = planning.chosen_recipe(recipe, slurm, out)
        file = read_study(source, recipe, overrides or {})
        root = Path(out).expanduser() if out else RUNS
        folder = root if out else RUNS / f"{file.name}-{recipe}"
        seeds = planning.chosen_seeds(file.seeds if seeds is None else seeds, slurm=slurm)
        check_folder(folder)
        jobs = planning.jobs_in(root, (condition.config for condition in file.conditions), seeds)
        progress = Progress(quiet)
        if slurm:
            _on_cluster(jobs, slurm, folder / "slurm", progress)
        _finish(jobs, f"{file.name}, {len(jobs)} condition{'s' * (len(jobs) > 1)}", progress)
        result = tabulate(file, jobs, folder)
    show_accuracy(result.runs, progress)
    show_tests(result.tests, progress)
    progress.say(f"Saved in {folder}: summary.csv, tests.csv and seeds.csv.")
    return result


def _sweep(job: Job, progress: Progress, advice: str = _ADVICE) -> Run:
    (run,) = _finish([job], f"{job.config.task}, {job.config.model_name}", progress, advice)
    show_accuracy({job.config.model_name: run}, progress)
    progress.say(f"Saved in {job.folder.path}; the learning curves are in curves.png there.")
    return run


def _on_cluster(jobs: list[Job], slurm: Slurm, logs: Path, progress: Progress) -> None:
    size = planning.default_seeds(slurm) if slurm.seeds_per_job is None else slurm.seeds_per_job
    if size < 1:
        raise ZscError(f"the seeds per job must be at least 1, not {size}")
    _explain_new_folders(jobs, progress)
    for job in jobs:
        job.folder.check(job.config, job.gaze)

    def missing() -> list[cluster.Work]:
        return [partial(_on_node, job) for job in in_blocks(jobs, size)]

    cluster.submit(missing, slurm, logs, progress)


def _on_node(job: Job) -> None:
    devices.keep_freed_memory()
    if job.config.model.kind not in KINDS:
        reopen(job.config.model.kind)
    _finish([job], f"Seeds {job.seeds} of {job.folder.path}", Progress(), advice="")


def _explain_new_folders(jobs: list[Job], progress: Progress) -> None:
    for note in passed_over({job.folder: job.config for job in jobs}):
        progress.say(note)


def _finish(jobs: list[Job], title: str, progress: Progress, advice: str = _ADVICE) -> list[Run]:
    """Check all the jobs, say what is about to run, and run it."""
    check_jobs(jobs)
    count = len(jobs[0].seeds)
    progress.say(
        f"{title}: {jobs[0].config.recipe} recipe, {count} seed{'s' * (count > 1)}, on "
        f"{devices.describe()}.{advice}"
    )
    _explain_new_folders(jobs, progress)
    if expected := forecast(jobs):
        progress.say(expected)
    runs = train_jobs(jobs, progress)
    from zsc.counting.pages.curves import save_curves  # Matplotlib is slow to import
    from zsc.report.fonts import MissingFont

    for run in runs:
        if writable(run.folder):
            try:
                save_curves(run)
            except MissingFont as error:  # the training is worth more than its picture
                progress.say(f"curves.png is left out: {error}.")
    return runs
