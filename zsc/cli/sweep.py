"""`zsc sweep`, `zsc resume`, `zsc study`, `zsc settings` and `zsc cache`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from zsc import deadline, memory
from zsc.counting.presets import MODELS, TASKS
from zsc.errors import ZscError, choose
from zsc.store.space import cache_folder
from zsc.store.user_code import names_a_file
from zsc.training.sbatch import parse_options

app = typer.Typer()

Task = Annotated[str, typer.Argument(help=", ".join(TASKS))]
Model = Annotated[str, typer.Option(help=f"{', '.join(MODELS)}, or your own FILE.py:Class.")]
Recipe = Annotated[
    str, typer.Option(help="quick, paper, or auto: paper on a fast accelerator, or else quick.")
]
Seeds = Annotated[
    int | None, typer.Option(help="How many. By default 20 on an accelerator, 4 on a CPU.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting; `zsc settings` lists them."),
]
Grid = Annotated[
    list[str] | None, typer.Option(metavar="KEY=A,B,C", help="Sweep a setting as well as seeds.")
]
TimeLimit = Annotated[
    float | None,
    typer.Option(metavar="MINUTES", help="Save and stop within this time; repeat to go on."),
]


@contextmanager
def working(minutes: float | None) -> Iterator[None]:
    """Start JAX, to work for so many minutes at most."""
    memory.require_libraries(jax=True)
    with deadline.limit(minutes, hard=True):
        from zsc.devices import keep_freed_memory

        keep_freed_memory()
        yield


def _pairs(texts: list[str] | None) -> dict[str, str]:
    for text in texts or []:
        if "=" not in text:
            raise ZscError(f"expected KEY=VALUE, such as train.epochs=10, not {text!r}")
    return dict(text.split("=", 1) for text in texts or [])


def listed_values(texts: list[str] | None) -> dict[str, list[str]]:
    """From `KEY=A,B,C`. A key that is repeated gets the values of each."""
    values: dict[str, list[str]] = {}
    for text in texts or []:
        ((key, listed),) = _pairs([text]).items()
        values.setdefault(key, []).extend(listed.strip(",").split(","))
    return values


@app.command()
def sweep(
    task: Task,
    model: Model = "dual-stream",
    recipe: Recipe = "auto",
    seeds: Seeds = None,
    first_seed: Annotated[int, typer.Option(help="The number of the first seed.")] = 0,
    out: Annotated[Path | None, typer.Option(help="The run folder; by default in runs/.")] = None,
    overrides: Overrides = None,
    grid: Grid = None,
    time_limit: TimeLimit = None,
) -> None:
    """Train one model on one task over many seeds. The same command again resumes."""
    task, settings, values = choose("task", task, TASKS), _pairs(overrides), listed_values(grid)
    if not names_a_file(model):  # refuse a misspelling before JAX has started
        choose("model", model, MODELS)

    with working(time_limit):
        from zsc.counting import api
        from zsc.counting.sweeps.planning import chosen_seeds

        numbers = chosen_seeds(seeds, first_seed)
        if values:
            api.grid(task, values, model, recipe, numbers, out, settings)
        else:
            api.sweep(task, model, recipe, numbers, out, settings)


@app.command()
def resume(
    folder: Annotated[Path, typer.Argument(help="A run folder.")],
    seeds: Annotated[
        int | None, typer.Option(help="How many. By default those that it was asked for.")
    ] = None,
    time_limit: TimeLimit = None,
) -> None:
    """Finish a run, or add seeds to it, with the settings that it was begun with."""
    with working(time_limit):
        from zsc.counting import api

        api.resume(folder, seeds)


@app.command()
def study(
    source: Annotated[
        str, typer.Argument(metavar="FILE_OR_NAME", help="A TOML file, or a name such as fig2.")
    ],
    recipe: Recipe = "auto",
    seeds: Seeds = None,
    out: Annotated[Path | None, typer.Option(help="A folder for its runs and tables.")] = None,
    overrides: Overrides = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Train in a SLURM job array.")] = False,
    sbatch: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="An option of sbatch, such as gpus=1 or time=2:00:00."
        ),
    ] = None,
    seeds_per_job: Annotated[
        int | None, typer.Option(help="By default 20 with a GPU, 4 without.")
    ] = None,
    time_limit: TimeLimit = None,
) -> None:
    """Run every condition of a study that is not yet done, and write its tables."""
    if not slurm and (sbatch or seeds_per_job is not None):
        raise ZscError("--sbatch and --seeds-per-job go with --slurm")
    options = parse_options(sbatch or [])

    with working(time_limit):
        from zsc.counting import api

        cluster = api.Slurm(options, seeds_per_job) if slurm else None
        api.study(source, recipe, seeds, out, _pairs(overrides), slurm=cluster)


@app.command()
def settings(
    task: Task = "simple",
    model: Model = "dual-stream",
    recipe: Annotated[str, typer.Option(help="quick or paper.")] = "quick",
) -> None:
    """List every setting of a task, model and recipe, with the values that it may take."""
    from zsc.config.values import KEYS
    from zsc.counting.settings import resolve

    for key, value in resolve(task, model, recipe).settings().items():
        typer.echo(f"{key:<25}{value!s:<18}{KEYS[key].metadata['valid']}")


@app.command()
def cache(
    clear: Annotated[
        bool, typer.Option("--clear", help="Delete it; runs are not touched.")
    ] = False,
) -> None:
    """Show the cache of stimuli, ventral networks and analyses. ZSC_CACHE moves it."""
    for folder in map(cache_folder, ("stimuli", "ventral", "analyses", "speed")):
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        if clear and folder.exists():
            shutil.rmtree(folder)
        typer.echo(f"{size / 1e9:6.2f} GB {'cleared from' if clear else 'in'} {folder}")
