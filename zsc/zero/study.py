"""Nasr and Nieder's study, from stimuli to tables, in steps that survive an interruption."""

import math
import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs
import jax
import numpy as np
import pandas as pd

from zsc import devices
from zsc.analysis import Recording, record, selective_share, selectivity
from zsc.analysis.suite import Tables
from zsc.errors import ZscError
from zsc.report.progress import QUIET, Progress
from zsc.stimuli import ImageScenes, Scenes
from zsc.stimuli.dots import NARROW, SETS, WIDE, dot_images
from zsc.store.files import atomic, digest
from zsc.store.folders import ZERO
from zsc.store.space import require_disk
from zsc.zero import behaviour
from zsc.zero.behaviour_summary import measures, tally_matching, tally_naming
from zsc.zero.folder import load_step, save_step, write_tables
from zsc.zero.networks import Foreign, OwnFunction, Vision
from zsc.zero.recipe import Recipe
from zsc.zero.units import example_units, unit_tables

PART = 400  # images between saves: under a minute on one core
MAX_RESPONSES = 150_000_000  # in one recording, of which the analyses make a few copies
# Each use of chance has a stream of its own, so no part of the study depends on another's size.
STREAMS = ("narrow", "wide", "untrained", "train", "test", "trials", "weights", "noise")


def run(
    network: Vision,
    recipe: Recipe,
    out: Path | None = None,
    *,
    layer: int | str | None = None,
    seed: int = 0,
    progress: Progress = QUIET,
) -> Path:
    """Run the study or resume it, and return its folder. The results are in `tables/`."""
    if not 0 <= seed < 2**32:
        raise ZscError(f"the seed must be from 0 to {2**32 - 1:,}, not {seed}")
    if isinstance(network, Foreign) and recipe.initial_weights != "fan-in":
        raise ZscError(f"--initial-weights has no effect on {network.name}")
    if isinstance(network, OwnFunction):  # which has no untrained twin
        recipe = attrs.evolve(recipe, initialisations=0)
    settings = {"weights": network.fingerprint, "layer": network.depth(layer), "seed": seed}
    settings |= attrs.asdict(recipe)
    label = re.sub(r"\W+", "-", f"{Path(network.name).stem} {recipe.name}")
    folder = Path(out or f"runs/zero-{label}-{digest(settings)[:6]}").expanduser()
    _require_room(folder, recipe, math.prod(network.shape(layer)))
    about = {"network": network.name, "architecture": network.architecture}
    with ZERO.claim(folder, settings, **about, device=devices.describe()):
        progress.say(f"{network.name}, {recipe.name} recipe, on {devices.describe()}, in {folder}")
        Study(folder, network, recipe, layer, seed).run(progress)
    return folder


def steps_of(recipe: Recipe) -> dict[str, int]:
    """Each step, with the images that it shows. Repetitions need "narrow"; the rest stand alone."""
    cells = len(SETS) * len(NARROW)
    steps = {"narrow": cells * recipe.images}
    if recipe.wide_images:
        steps["wide"] = len(SETS) * len(WIDE) * recipe.wide_images
    steps |= {f"untrained-{i}": steps["narrow"] for i in range(recipe.initialisations)}
    for i in range(recipe.repetitions):
        draws_pools = recipe.fresh_images or i == 0
        steps[f"repetition-{i}"] = 2 * cells * recipe.pool_images if draws_pools else 1
    return steps


def _require_room(folder: Path, recipe: Recipe, units: int) -> None:
    pools = 2 * recipe.pool_images if recipe.repetitions else 0
    per_set = max(len(NARROW) * max(recipe.images, pools), len(WIDE) * recipe.wide_images)
    responses = len(SETS) * per_set * units
    if responses > MAX_RESPONSES:
        raise ZscError(
            f"{len(SETS) * per_set:,} images of {units:,} units need {responses * 4 / 1e9:.1f} GB, "
            f"over the limit of {MAX_RESPONSES * 4 / 1e9:.1f} GB for one recording; "
            "choose a later layer or fewer images"
        )
    require_disk(folder, 2 * 4 * responses, "the study")


def _pixels(scenes: Scenes) -> dict[str, np.ndarray]:
    """The baseline: a network that does nothing."""
    return {"pixels": scenes.images().reshape(len(scenes), -1)}


@dataclass
class Study:
    """One study, in a folder that the caller holds. Step "untrained-3" is `untrained(3)`."""

    folder: Path
    network: Vision
    recipe: Recipe
    layer: int | str | None
    seed: int

    def step(self, name: str) -> Tables:
        """A step's tables. It is done now, unless it is saved already."""
        if not self.is_done(name):
            method, *index = name.split("-")
            save_step(self.folder, name, getattr(self, method)(*map(int, index)))
            if self.recipe.fresh_images or not name.startswith("repetition"):
                self.discard_activity()
        if (tables := load_step(self.folder, name)) is None:
            raise ZscError(f"step {name} vanished from {self.folder}; run the command again")
        return tables

    def is_done(self, name: str) -> bool:
        """A step of release 0.2.0 is not, if it lacks the held-out evidence."""
        tables = load_step(self.folder, name)
        return tables is not None and ("evidence" in tables or "summary" not in tables)

    def run(self, progress: Progress) -> None:
        steps = steps_of(self.recipe)
        left = [name for name in steps if not self.is_done(name)]
        total, done = sum(steps.values()), sum(steps[name] for name in steps.keys() - left)
        with progress.task("images", done, total) as advance:
            for name in left:
                self.step(name)
                advance(steps[name])
        self.discard_activity()
        gathered = defaultdict(list)
        for name in steps:
            for key, table in self.step(name).items():
                gathered[key].append(table)
        tables = {key: pd.concat(parts, ignore_index=True) for key, parts in gathered.items()}
        if "matching" in tables:
            tables["behaviour"] = measures(tables["matching"], tables["naming"])
        write_tables(self.folder, tables)

    def narrow(self) -> Tables:
        dots = self.draw("narrow", 0, NARROW, self.recipe.images)
        recording = self.record(self.network, dots, "narrow", 0)
        with atomic(self.folder / "recording.npz") as scratch:
            labels = {"count": dots.trials["count"], "set": dots.trials["set"].to_numpy(str)}
            np.savez(scratch, activity=recording.activity, **labels)
        units = selectivity(recording)
        return self.tuning(recording, "narrow", 0) | {
            "stimuli": dots.trials.assign(part="narrow"),
            "units": units[units.selective].drop(columns=["selective", "silent"]).reset_index(),
            "examples": example_units(recording, units),
            "sample_size": selective_share(recording, seed=self.seed),
        }

    def wide(self) -> Tables:
        dots = self.draw("wide", 0, WIDE, self.recipe.wide_images)
        recording = self.record(self.network, dots, "wide", 0)
        return self.tuning(recording, "wide", 0) | {"stimuli": dots.trials.assign(part="wide")}

    def untrained(self, index: int) -> Tables:
        rng = np.random.default_rng(self.stream("weights", index))
        network = self.network.twin(rng, self.recipe.initial_weights)
        assert network
        dots = self.draw("untrained", index, NARROW, self.recipe.images)
        return self.tuning(self.record(network, dots, "untrained", index), "untrained", index)

    def tuning(self, recording: Recording, part: str, index: int) -> Tables:
        tables = unit_tables(recording, self.seed, fits=part == "narrow")
        return {key: table.assign(part=part, network=index) for key, table in tables.items()}

    def repetition(self, index: int) -> Tables:
        if self.selective.empty:
            return {}
        pools = self.pools(index) if self.recipe.fresh_images else self.shared_pools
        seed = self.stream("trials", index)
        trials = {name: behaviour.match_counts(a, b, seed) for name, (a, b) in pools.items()}
        answers = behaviour.categorise(
            pools["units"][1], trials["units"], self.selective.preferred.to_numpy(int), seed
        )
        matching = pd.concat(tally_matching(t).assign(features=name) for name, t in trials.items())
        return {
            "matching": matching.assign(repetition=index),
            "naming": tally_naming(answers).assign(repetition=index),
        }

    def pools(self, index: int) -> dict[str, list[Recording]]:
        """A training and a test pool of new images, as the selective units' activity and pixels."""
        pools = defaultdict(list)
        for stream in ("train", "test"):
            dots = self.draw(stream, index, NARROW, self.recipe.pool_images)
            units = self.selective.unit.to_numpy()
            pools["units"].append(self.record(self.network, dots, stream, index, units))
            pools["pixels"].append(record(_pixels, dots, "pixels"))
        return pools

    @cached_property
    def shared_pools(self) -> dict[str, list[Recording]]:
        return self.pools(0)

    @cached_property
    def selective(self) -> pd.DataFrame:
        return self.step("narrow")["units"]

    def stream(self, name: str, index: int) -> list[int]:
        return [self.seed, 1 + STREAMS.index(name), index]

    def draw(self, stream: str, index: int, counts: Sequence[int], per_cell: int) -> Scenes:
        return ImageScenes(*dot_images(counts, per_cell, self.stream(stream, index)))

    def record(
        self, network: Vision, dots: Scenes, stream: str, index: int, units: Any = slice(None)
    ) -> Recording:
        """Noisy responses, saved in parts; a part that is absent or cut short is made again."""
        rng = np.random.default_rng(self.stream("noise", index) + self.stream(stream, index))

        def part(scenes: Scenes, start: int) -> np.ndarray:
            key = jax.random.key(rng.integers(2**31))
            path = self.folder / "activity" / f"{stream}-{index}-{start}.npy"
            with suppress(FileNotFoundError, EOFError, ValueError):
                return np.load(path)
            images = scenes.images(start, start + PART)
            responses = network.respond(images, key, self.layer)[:, units]
            with atomic(path) as scratch:
                np.save(scratch, responses)
            return responses

        def respond(scenes: Scenes) -> dict[str, np.ndarray]:
            parts = [part(scenes, start) for start in range(0, len(scenes), PART)]
            return {"units": np.concatenate(parts)}

        return record(respond, dots, "units")

    def discard_activity(self) -> None:
        shutil.rmtree(self.folder / "activity", ignore_errors=True)
