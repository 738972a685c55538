"""From what a user asks for to the jobs that would provide it."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax

from zsc import devices
from zsc.config import Config
from zsc.counting.presets import RECIPES
from zsc.counting.runs.folder import RunFolder
from zsc.counting.runs.naming import default_folders
from zsc.counting.settings import resolve
from zsc.counting.sweeps.jobs import Job, checked_seeds
from zsc.errors import ZscError, choose
from zsc.stimuli import split_scenes, splits
from zsc.stimuli.gaze import scene_by_scene
from zsc.store.folders import RUN
from zsc.training import speed
from zsc.training.cluster import Slurm

RUNS = Path("runs")
Seeds = int | Iterable[int] | None
Folder = str | os.PathLike | None


def _accelerated(slurm: Slurm | None) -> bool:
    if slurm:
        if "cpu" not in (jax.config.jax_platforms or "cpu"):
            devices.require_gpu("; or set JAX_PLATFORMS=cuda,cpu where you submit jobs")
        return slurm.gpu
    devices.refuse_fallback()
    return not devices.on_cpu()


def _named(recipe: str) -> str:
    return choose("recipe", recipe, ["auto", *RECIPES])


def chosen_recipe(recipe: str, slurm: Slurm | None = None, out: Folder = None) -> str:
    """`auto` is the recipe that `out` holds; or else `paper` on a fast accelerator, or `quick`.

    A cluster's GPUs cannot be measured from here, and count as fast.
    """
    recipe = _named(recipe)
    accelerated = _accelerated(slurm)
    if recipe != "auto":
        return recipe
    if out and len(held := _recipes_in(Path(out).expanduser())) == 1:
        return held.pop()
    if slurm:
        return "paper" if accelerated else "quick"
    return speed.affordable_recipe()


def _recipes_in(folder: Path) -> set[str]:
    """Of the run in a folder, or of the runs that a grid or a study has put there."""
    recipes = set()
    for manifest in (*folder.glob(RUN.file), *folder.glob(f"*/{RUN.file}")):
        with suppress(ZscError):  # not a run, or a damaged one, which is refused if it is needed
            recipes.add(RunFolder(manifest.parent).read()[0].recipe)
    return recipes & RECIPES.keys()


def chosen_seeds(seeds: Seeds, first: int = 0, slurm: Slurm | None = None) -> list[int]:
    return checked_seeds(default_seeds(slurm) if seeds is None else seeds, first)


def default_seeds(slurm: Slurm | None) -> int:
    return 20 if _accelerated(slurm) else 4


def sweep_job(
    task: str,
    model: str,
    recipe: str,
    seeds: list[int],
    out: Folder,
    overrides: Mapping[str, Any],
) -> Job:
    """A sweep's job. `auto` goes on with what it began on a faster card, or on a slower one."""
    chosen = chosen_recipe(recipe, out=out)
    job = _sweep_job(task, model, chosen, seeds, out, overrides)
    if out or _named(recipe) != "auto" or devices.on_cpu() or job.folder.path.exists():
        return job
    with suppress(ZscError):  # there is no such run
        other = "quick" if chosen == "paper" else "paper"
        begun = _sweep_job(task, model, other, seeds, out, overrides)
        if set(begun.missing) & set(begun.folder.read()[1]["seeds"]):
            return begun
    return job


def _sweep_job(
    task: str, model: str, recipe: str, seeds: list[int], out: Folder, overrides: Mapping[str, Any]
) -> Job:
    policy = overrides.get("data.gaze")
    custom = {"data.gaze": "custom"} if callable(policy) else {}
    config = resolve(task, model, recipe, {**overrides, **custom})
    data = config.data
    gaze = {}
    if callable(policy):
        look = scene_by_scene(policy)
        gaze = {name: split_scenes(data, name, look).points for name in splits(data)}
    folder = RunFolder(Path(out).expanduser()) if out else default_folders(RUNS, [config], gaze)[0]
    return Job(config, folder, seeds, gaze)


def jobs_in(
    root: Path, configs: Iterable[Config], seeds: list[int], keys: Iterable[str] = ()
) -> list[Job]:
    """A job for each config. Folders are found by config, so that callers share what is done.

    A new folder's name spells out its values of `keys`.
    """
    configs = list(configs)
    folders = default_folders(root, configs, {}, list(keys))
    return [Job(config, folder, seeds) for config, folder in zip(configs, folders, strict=True)]
