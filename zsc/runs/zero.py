"""Nasr and Nieder's study, from stimuli to tables, in steps that survive an interruption."""

import math
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from zsc import devices, hcnn
from zsc.analysis import Recording, behaviour, selective_share, selectivity
from zsc.analysis.behaviour_summary import measures, tally_matching, tally_naming
from zsc.analysis.behaviour_units import example_units, unit_tables
from zsc.analysis.suite import Tables
from zsc.errors import ZscError
from zsc.runs.zero_folder import MANIFEST, claim, load_step, save_step, write_tables
from zsc.runs.zero_recipe import Recipe
from zsc.stimuli.dots import NARROW, SETS, WIDE, Dots, dot_images
from zsc.storage import atomic, digest, require_disk

PART = 400  # images between saves: under a minute on one core
MAX_RESPONSES = 150_000_000  # in one recording, of which the analyses make a few copies
# Each use of chance has a stream of its own, so no part of the study depends on another's size.
STREAMS = ("narrow", "wide", "untrained", "train", "test", "trials", "weights", "noise")


def run(
    network: hcnn.Network,
    recipe: Recipe,
    out: Path | None = None,
    *,
    layer: int | None = None,
    seed: int = 0,
    say: Callable[[str], None] = lambda _: None,
) -> Path:
    """Run the study or resume it, and return its folder. The results are in `tables/`."""
    if not 0 <= seed < 2**32:
        raise ZscError(f"the seed must be from 0 to {2**32 - 1:,}, not {seed}")
    settings = {"weights": network.fingerprint, "layer": network.depth(layer), "seed": seed}
    settings |= asdict(recipe)
    label = re.sub(r"\W+", "-", f"{Path(network.name).stem} {recipe.name}")
    folder = Path(out or f"runs/zero-{label}-{digest(settings)[:6]}").expanduser()
    _require_room(folder, recipe, math.prod(network.shape(layer)))
    devices.keep_freed_memory()
    about = {"network": network.name, "architecture": network.architecture}
    with claim(folder / MANIFEST, settings, **about, device=devices.describe()):
        say(f"{network.name}, {recipe.name} recipe, on {devices.describe()}, in {folder}")
        _Study(folder, network, recipe, layer, seed, say).run()
    return folder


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


@dataclass
class _Study:
    folder: Path
    network: hcnn.Network
    recipe: Recipe
    layer: int | None
    seed: int
    say: Callable[[str], None]

    def steps(self) -> dict[str, Callable[[], Tables]]:
        """Repetitions need "narrow"; otherwise each step stands alone."""
        recipe = self.recipe
        steps: dict[str, Callable[[], Tables]] = {"narrow": self.narrow}
        if recipe.wide_images:
            steps["wide"] = self.wide
        steps |= {
            f"untrained-{i}": partial(self.untrained, i) for i in range(recipe.initialisations)
        }
        steps |= {f"repetition-{i}": partial(self.repetition, i) for i in range(recipe.repetitions)}
        return steps

    def run(self) -> None:
        recipe, steps = self.recipe, self.steps()
        gathered = defaultdict(list)
        for number, (name, step) in enumerate(steps.items(), 1):
            done = load_step(self.folder, name)
            if done is None or ("summary" in done and "evidence" not in done):
                self.say(f"step {number} of {len(steps)}: {name}")
                save_step(self.folder, name, step())
                if recipe.fresh_images or not name.startswith("repetition"):
                    self.discard_activity()
            for key, table in self.saved(name).items():
                gathered[key].append(table)
        self.discard_activity()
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
        network = hcnn.untrained(self.network, rng, self.recipe.initial_weights)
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
            pools["pixels"].append(
                Recording(dots.images.reshape(len(dots.images), -1), dots.trials)
            )
        return pools

    @cached_property
    def shared_pools(self) -> dict[str, list[Recording]]:
        return self.pools(0)

    @cached_property
    def selective(self) -> pd.DataFrame:
        return self.saved("narrow")["units"]

    def saved(self, name: str) -> Tables:
        if (tables := load_step(self.folder, name)) is None:
            raise ZscError(f"step {name} vanished from {self.folder}; run the command again")
        return tables

    def stream(self, name: str, index: int) -> list[int]:
        return [self.seed, 1 + STREAMS.index(name), index]

    def draw(self, stream: str, index: int, counts: Sequence[int], per_cell: int) -> Dots:
        return dot_images(counts, per_cell, self.stream(stream, index))

    def record(
        self,
        network: hcnn.Network,
        dots: Dots,
        stream: str,
        index: int,
        units: np.ndarray | slice = slice(None),
    ) -> Recording:
        """Noisy responses, saved in parts; a part that is absent or cut short is made again."""
        rng = np.random.default_rng(self.stream("noise", index) + self.stream(stream, index))
        parts = []
        for start in range(0, len(dots.images), PART):
            key = jax.random.key(rng.integers(2**31))
            path = self.folder / "activity" / f"{stream}-{index}-{start}.npy"
            try:
                parts.append(np.load(path))
            except (FileNotFoundError, EOFError, ValueError):
                images = dots.images[start : start + PART]
                parts.append(hcnn.units(network, images, key, layer=self.layer)[:, units])
                with atomic(path) as scratch:
                    np.save(scratch, parts[-1])
        return Recording(np.concatenate(parts), dots.trials)

    def discard_activity(self) -> None:
        shutil.rmtree(self.folder / "activity", ignore_errors=True)
