"""A run with some units silenced, and the random lesions that it must be set against."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from jaxtyping import Bool

from zsc.arrays import chosen_rows
from zsc.counting.runs.run import Run
from zsc.errors import ZscError
from zsc.stimuli import splits

Silenced = dict[str, Bool[np.ndarray, "seed unit"]]  # by layer


def chosen_units(units: Any, seeds: list[int], size: int) -> Bool[np.ndarray, "seed unit"]:
    """From one choice for all seeds, or a mapping from each seed's number to its own."""
    by_seed = units if isinstance(units, Mapping) else dict.fromkeys(seeds, units)
    if set(by_seed) != set(seeds):
        raise ZscError(f"give units for each of the seeds {seeds}, and not for {list(by_seed)}")
    silenced = np.zeros((len(seeds), size), bool)
    for row, seed in zip(silenced, seeds, strict=True):
        row[chosen_rows("units", by_seed[seed], size)] = True
    return silenced


class Lesioned(Run):
    """It shares the intact run's weights, edits included, and never writes to its folder."""

    def __init__(self, intact: Run, silenced: Silenced) -> None:
        vars(self).update(vars(intact), params=intact.params)
        vars(self).pop("metrics", None)
        self.intact, self.silenced = intact, silenced

    def _lesions(self) -> Silenced:
        return self.silenced

    def _with(self, layer: str, silenced: np.ndarray) -> "Lesioned":
        together = silenced | self.silenced.get(layer, False)
        return Lesioned(self.intact, self.silenced | {layer: together})

    @property
    def _scores(self) -> NoReturn:
        raise ZscError("a lesioned run has no training history; use evaluate(), final or .intact")

    @property
    def diverged(self) -> list[int]:
        return self.intact.diverged

    @cached_property
    def final(self) -> pd.DataFrame:
        """Each seed's accuracy on the test splits, scored with the lesion."""
        return self.evaluate(split=[name for name in splits(self.config.data) if name != "train"])

    def random(self, seed: int = 0) -> "Lesioned":
        """The run with as many units silenced in each layer and seed, drawn from all its units."""
        rng = np.random.default_rng(seed)
        shuffled = {layer: rng.permuted(units, axis=1) for layer, units in self.silenced.items()}
        return Lesioned(self.intact, shuffled)

    def against_random(self, repeats: int = 20, split: str | None = None) -> pd.DataFrame:
        """Each seed's accuracy with no lesion, with this one, and with so many random ones."""
        if not 1 <= repeats <= 1000:
            raise ZscError(f"repeats must be from 1 to 1,000, not {repeats}")
        runs = {("none", 0): self.intact, ("chosen", 0): self}
        runs |= {("random", repeat): self.random(repeat) for repeat in range(repeats)}
        scenes = self.scenes(split)
        rows = [
            (seed, scenes.split, *labels, accuracy)
            for labels, run in runs.items()
            for seed, accuracy in zip(self.seeds, run._accuracy(scenes, cached=True), strict=True)
        ]
        return pd.DataFrame(rows, columns=["seed", "split", "lesion", "repeat", "accuracy"])

    def __repr__(self) -> str:
        sizes = [f"{units.sum(axis=1).mean():g} of {name}" for name, units in self.silenced.items()]
        return f"{self.intact!r}, with units silenced: {', '.join(sizes)}"
