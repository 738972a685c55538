"""Scenes of letters or shapes. They hold layouts and gaze, and draw their pixels on demand."""

import itertools
import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve
from jaxtyping import Bool, Float, Int

from zsc.config import DataConfig
from zsc.config.schema import DISTRACTER
from zsc.errors import choose
from zsc.stimuli import gaze as gazes
from zsc.stimuli import layouts, saliency
from zsc.stimuli.scenes import PAGE

SHAPE = "*"  # the character of a scattered shape


@dataclass(frozen=True, eq=False)
class LetterScenes:
    """One split. Slot `grid × column + row` of `letters` holds a character code, or 0."""

    data: DataConfig
    split: str
    letters: Int[np.ndarray, "scene slot"]
    layout: layouts.Layout
    luminance: Float[np.ndarray, "scene foreground_background"]
    points: Float[np.ndarray, "scene glimpse 2"]  # free viewing, in the unit square
    fixed: Bool[np.ndarray, " scene"]  # whether the eye stays on the centre instead

    def __len__(self) -> int:
        return len(self.letters)

    @property
    def distracter_map(self) -> Bool[np.ndarray, "scene slot"]:
        return self.letters == ord(DISTRACTER)

    @property
    def target_map(self) -> Bool[np.ndarray, "scene slot"]:
        return (self.letters > 0) & ~self.distracter_map

    @property
    def count(self) -> Int[np.ndarray, " scene"]:
        return self.target_map.sum(axis=1)

    @property
    def distracters(self) -> Int[np.ndarray, " scene"]:
        return self.distracter_map.sum(axis=1)

    @property
    def trials(self) -> pd.DataFrame:
        return pd.DataFrame({"count": self.count, "distracters": self.distracters})

    @property
    def centres(self) -> Float[np.ndarray, "scene slot 2"]:
        """Where each slot's item is looked at, in the unit square."""
        if self.data.family == "grid":
            return np.broadcast_to(gazes.slot_centres(self.data.grid), (*self.letters.shape, 2))
        return gazes.from_pixels(self.layout.centres(), self.data.grid)

    @property
    def fixations(self) -> Int[np.ndarray, "scene glimpse 2"]:
        """The (x, y) pixels at which glimpses are taken."""
        return gazes.to_pixels(self._eye, self.data.grid)

    @property
    def attended(self) -> Int[np.ndarray, "scene glimpse 2"]:
        """The pixels reported to the network: the fixations, unless attention moves covertly."""
        return gazes.to_pixels(self.points if self.data.covert else self._eye, self.data.grid)

    @property
    def proximity(self) -> Float[np.ndarray, "scene glimpse distracters_targets"]:
        maps = (self.distracter_map, self.target_map)
        return np.stack([gazes.proximity(self._eye, slots, self.data) for slots in maps], axis=-1)

    @property
    def direction(self) -> Float[np.ndarray, "scene glimpse 4"]:
        """Where the near distracters lie, as (x, y) from the eye, and then the near targets."""
        maps = (self.distracter_map, self.target_map)
        return np.concatenate([gazes.direction(self._eye, slots, self.data) for slots in maps], -1)

    @property
    def _eye(self) -> Float[np.ndarray, "scene glimpse 2"]:
        return np.where(self.fixed[:, None, None], np.float32(0.5), self.points)

    def images(self, start: int = 0, stop: int | None = None) -> Float[np.ndarray, "scene y x"]:
        """Draw a range of scenes, with the same noise whatever the range: each page has its own."""
        start, stop, _ = slice(start, stop).indices(len(self))
        foreground, background = self.luminance[start:stop].T[..., None, None]
        images = np.where(
            self.layout.ink(slice(start, stop), self.data.shape), foreground, background
        )
        for first in range(start - start % PAGE, stop, PAGE):
            low, high = max(first, start), min(first + PAGE, stop)
            rng = stream(self.data, self.split, f"noise {first}")
            noise = rng.standard_normal((high - first, *self.data.shape), np.float32)
            if spread := self.data.noise_spread:
                rng = stream(self.data, self.split, f"noise levels {first}")
                noise *= rng.uniform(1 - spread, 1 + spread, (high - first, 1, 1))
            images[low - start : high - start] += self.data.noise * noise[low - first :]
        return images


def splits(data: DataConfig) -> dict[str, DataConfig]:
    """Each split that these settings define, with the settings of its own scenes."""
    shape: dict[str, Any] = {"letters": data.test_letters}
    luminance: dict[str, Any] = {"luminances": data.test_luminances}
    changes: dict[str, dict[str, Any]] = {"train": {}, "validation": {}}
    if data.test_letters:
        changes["ood-shape"] = shape
    if data.test_luminances:
        changes["ood-luminance"] = luminance
    if data.test_letters and data.test_luminances:
        changes["ood-both"] = shape | luminance
    changes |= {name: {"family": name} for name in data.test_families}
    if data.fixed_share:
        changes |= {"free": {"fixed_share": 0.0}, "fixed": {"fixed_share": 1.0}}
    if data.min_kinds < data.max_kinds:
        for kinds in range(data.min_kinds, data.max_kinds + 1):
            changes[f"kinds-{kinds}"] = {"min_kinds": kinds, "max_kinds": kinds}
    return {name: evolve(data, **change) for name, change in changes.items()}


def salient(scenes: LetterScenes, rng: np.random.Generator) -> gazes.Points:
    data = scenes.data
    return gazes.from_pixels(saliency.look_at(scenes, data.glimpses, data.seed), data.grid)


GAZES: dict[str, gazes.Gaze] = {
    "items": gazes.near_items,
    "bounded": gazes.near_items,
    "uniform": gazes.uniform,
    "centre": gazes.centre,
    "saliency": salient,
}


def chosen_split(data: DataConfig, split: str | None = None) -> str:
    """`split`, or by default the paper's OOD both, or else the nearest that the task has."""
    known = splits(data)
    order = ("ood-both", "ood-shape", "ood-luminance", *data.test_families, "free", "validation")
    return choose("split", split or next(name for name in order if name in known), known)


def split_scenes(data: DataConfig, split: str, gaze: gazes.Gaze | None = None) -> LetterScenes:
    """The scenes of a named split."""
    split = choose("split", split, splits(data))
    size = data.train_size if split == "train" else data.test_size
    return make_scenes(splits(data)[split], split, size, gaze)


def make_scenes(
    data: DataConfig, split: str, size: int, gaze: gazes.Gaze | None = None
) -> LetterScenes:
    """Lay out `size` scenes. `split` names their random streams; `gaze` replaces `data.gaze`."""
    rng = stream(data, split, "layout")
    cells = list(
        itertools.product(
            range(data.min_kinds, data.max_kinds + 1),
            range(data.min_distracters, data.max_distracters + 1),
            data.counts,
        )
    )
    repeat, cell = np.divmod(rng.permutation(size), len(cells))
    kinds, distracters, count = np.array(cells)[cell].T[..., None]
    fixed = np.floor((repeat + 1) * data.fixed_share) > np.floor(repeat * data.fixed_share)

    if data.family == "grid":
        letters = _letters(data, count, distracters, kinds, rng)
        layout = layouts.on_grid(letters, data, stream(data, split, "sizes"))
    else:
        layout = layouts.scattered(count[:, 0], data, rng)
        letters = np.where(layout.which, np.uint8(ord(SHAPE)), np.uint8(0))
    luminance = rng.choice(np.array(data.luminance_pairs, np.float32), size)

    unseen = LetterScenes(data, split, letters, layout, luminance, np.empty((size, 0, 2)), fixed)
    look = gaze or GAZES[choose("gaze", data.gaze, GAZES)]
    return replace(unseen, points=look(unseen, stream(data, split, "gaze")))


def _letters(
    data: DataConfig,
    count: Int[np.ndarray, "scene 1"],
    distracters: Int[np.ndarray, "scene 1"],
    kinds: Int[np.ndarray, "scene 1"],
    rng: np.random.Generator,
) -> Int[np.ndarray, "scene slot"]:
    """Rank the slots at random: the first are targets, the next distracters."""
    slots = np.arange(data.slots, dtype=np.int16)
    rank = rng.permuted(np.tile(slots, (len(count), 1)), axis=1)
    codes = np.frombuffer(data.letters.encode(), np.uint8)
    alphabet = rng.permuted(np.tile(codes, (len(count), 1)), axis=1)
    letters = np.where(rank < count + distracters, np.uint8(ord(DISTRACTER)), np.uint8(0))
    return np.where(rank < count, np.take_along_axis(alphabet, rank % kinds, axis=1), letters)


def stream(data: DataConfig, split: str, purpose: str) -> np.random.Generator:
    """Layout, gaze and noise are drawn apart, so that changing one leaves the others alone."""
    return np.random.default_rng([data.seed, *(zlib.crc32(s.encode()) for s in (split, purpose))])
