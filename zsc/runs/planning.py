"""From what a user asks for to the jobs that would provide it."""

import itertools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from zsc import devices
from zsc.config import RECIPES, Config, resolve
from zsc.config.values import KEYS, parse
from zsc.errors import ZscError, choose
from zsc.runs.cluster import Slurm
from zsc.runs.folder import RunFolder, default_name
from zsc.runs.sweep import Job, checked_seeds
from zsc.stimuli import split_scenes, splits

RUNS = Path("runs")
MAX_GRID = 1_000
Seeds = int | Iterable[int] | None
Folder = str | os.PathLike | None


def _accelerated(slurm: Slurm | None) -> bool:
    return slurm.gpu if slurm else not devices.on_cpu()


def chosen_recipe(recipe: str, slurm: Slurm | None = None) -> str:
    """`auto` is `paper` on an accelerator and `quick` on a CPU."""
    recipe = choose("recipe", recipe, ["auto", *RECIPES])
    return recipe if recipe != "auto" else "paper" if _accelerated(slurm) else "quick"


def chosen_seeds(seeds: Seeds, first: int = 0, slurm: Slurm | None = None) -> list[int]:
    """By default, 20 on an accelerator and 4 on a CPU."""
    return checked_seeds((20 if _accelerated(slurm) else 4) if seeds is None else seeds, first)


def sweep_job(
    task: str,
    model: str,
    recipe: str,
    seeds: list[int],
    out: Folder,
    overrides: Mapping[str, Any],
) -> Job:
    policy = overrides.get("data.gaze")
    custom = {"data.gaze": "custom"} if callable(policy) else {}
    config = resolve(task, model, chosen_recipe(recipe), {**overrides, **custom})
    data = config.data
    gaze = {name: split_scenes(data, name, policy).points for name in splits(data) if custom}
    path = Path(out).expanduser() if out else RUNS / default_name(config, gaze)
    return Job(config, RunFolder(path), seeds, gaze)


def jobs_in(root: Path, configs: Iterable[Config], seeds: list[int]) -> list[Job]:
    """A job for each config. Folders are named by config, so that callers share what is done."""
    return [Job(config, RunFolder(root / default_name(config)), seeds) for config in configs]


def grid_points(grid: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """Every combination of the values listed under each key."""
    axes: dict[str, list[Any]] = {}
    for typed, values in grid.items():
        key = choose("key", typed, KEYS)
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ZscError(f"the grid needs a list of values for {key}, not {values!r}")
        axes[key] = list(dict.fromkeys(parse({key: value})[key] for value in values))
    points = list(itertools.islice(itertools.product(*axes.values()), MAX_GRID + 1))
    if not axes or not 0 < len(points) <= MAX_GRID:
        raise ZscError(f"a grid needs from 1 to {MAX_GRID:,} combinations of values")
    return [dict(zip(axes, point, strict=True)) for point in points]
