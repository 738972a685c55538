"""The counting sweeps of the GPU queue: which they are, and training as many seeds as fit."""

import math
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import zsc
from benchmarks import seed_rows
from benchmarks.timing import row
from zsc import devices
from zsc.config import Config
from zsc.counting.runs.folder import RunFolder, default_name
from zsc.counting.settings import changes, resolve
from zsc.counting.studies.study_file import read_study
from zsc.training import speed

H100_RATE = 7e14  # `speed.matrix_rate()`
PROCESS_BYTES = 7e9  # of the GPU's memory, for one quick sweep
# What a piece costs on an H100, in seconds: to start, and for each seed.
QUICK_COST = (60, 2)
PAPER_VENTRAL_COST = 200
PAPER_SEED_COSTS = {"cnn": 100, "cnn-map": 100, "no-pretraining": 450}
PAPER_COST = (50, 26)


@dataclass(frozen=True)
class Sweep:
    """A condition, and how many of its seeds are wanted."""

    config: Config
    seeds: int

    def missing(self) -> list[int]:
        return sorted(set(range(self.seeds)) - seed_rows.recorded(self.config))

    def seeds_within(self, seconds: float, rate: float) -> int:
        """How many seeds should finish in so long, on a device of this matrix rate."""
        start, each = QUICK_COST if self.config.recipe == "quick" else PAPER_COST
        if self.config.recipe == "paper":
            each = PAPER_SEED_COSTS.get(self.config.model_name, each)
            start += PAPER_VENTRAL_COST * bool(self.config.pretrain)
        return max(0, math.floor((seconds * rate / H100_RATE - start) / each))


def of_studies(names: list[str], recipe: str, seeds: int) -> list[Sweep]:
    """The conditions of shipped studies, each once."""
    files = [read_study(name, recipe, {}) for name in names]
    configs = [condition.config for file in files for condition in file.conditions]
    return [Sweep(config, seeds) for config in dict.fromkeys(configs)]


def of_task(task: str, model: str, seeds: int) -> list[Sweep]:
    return [Sweep(resolve(task, model, "paper"), seeds)]


def train(sweeps: list[Sweep], end: float, runs: Path) -> list[dict[str, Any]]:
    """Train what fits before the time `end`. Returns the timings of sweeps that had the device.

    A quick sweep spends most of its time compiling, so several share the device.
    """
    sweeps = [sweep for sweep in sweeps if sweep.missing()]
    piece = partial(_piece, end=end, runs=runs, rate=speed.matrix_rate())
    workers = min(len(sweeps), devices.cores() // 2, int(devices.free_memory() / PROCESS_BYTES))
    if workers < 2 or devices.on_cpu() or sweeps[0].config.recipe == "paper":
        return [timing for sweep in sweeps for timing in piece(sweep)]
    fresh = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, fresh, max_tasks_per_child=1) as pool:
        list(pool.map(piece, sweeps))
    return []


def _piece(sweep: Sweep, end: float, runs: Path, rate: float) -> list[dict[str, Any]]:
    """Finish the seeds that were begun here, or else begin as many as fit; then record them."""
    config, began = sweep.config, time.time()
    folder, missing = runs / default_name(config), sweep.missing()
    enrolled = RunFolder(folder).read()[1]["seeds"] if folder.exists() else []
    begun = [seed for seed in missing if seed in enrolled]
    seeds = begun or missing[: sweep.seeds_within(end - began, rate)]
    if not seeds or began >= end:
        return []
    work = " ".join(seed_rows.labels(config).values()).strip()
    print(f"{work}: seeds {seeds[0]}–{seeds[-1]}", flush=True)
    names = config.task, config.model_name, config.recipe
    minutes = (end - began) / 60
    run = zsc.sweep(*names, seeds, folder, changes(config), time_limit=minutes, quiet=True)
    seconds = time.time() - began
    seed_rows.record(run)
    scores = ", ".join(f"{split} {mean:.1%}" for split, mean in run.summary()["mean"].items())
    print(f"{work}: {scores}, in {seconds:.0f} s", flush=True)
    return [] if begun else [row(f"{work}, {len(seeds)} seeds", "zsc, whole sweep", seconds, "s")]
