"""What a finished run's folder holds: its metrics, weights and scenes."""

import html
import numbers
import os
import warnings
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Int

from zsc.counting.runs.folder import RunFolder
from zsc.counting.runs.metrics import by_epoch, metrics_table
from zsc.errors import ZscError, choose
from zsc.stimuli import LetterScenes, chosen_split, splits
from zsc.store.arrays import Arrays
from zsc.training.blocks import of_seed, stacked
from zsc.training.fitting import SeedFolder
from zsc.training.inputs import FrozenVentral
from zsc.training.learner import total_steps


def seed_number(seed: Any) -> int:
    """A seed's number, which a row of a pandas table may hold as a float."""
    if isinstance(seed, bool) or not isinstance(seed, numbers.Real) or seed % 1 != 0:
        raise ZscError(f"a seed must be a whole number, not {seed!r}")
    return round(float(seed))


class SavedRun:
    """The finished seeds of a run folder, or just those in `seeds`. Arrays load on first use."""

    def __init__(self, folder: str | os.PathLike, seeds: Iterable[int] | None = None) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._files = RunFolder(self.folder)
        self.config, self.manifest = self._files.read()
        self._steps = total_steps(self.config.train, self.config.data.train_size)
        wanted = self._files.seeds() if seeds is None else [seed_number(seed) for seed in seeds]
        steps = {seed: self._files.seed(seed, self.config).step for seed in wanted}
        self._files.check_origins([seed for seed in wanted if steps[seed]])
        if longer := [seed for seed in wanted if steps[seed] > self._steps]:
            raise ZscError(f"seeds {longer} in {self.folder} are from a longer run; move them out")
        self.seeds = [seed for seed in wanted if steps[seed] == self._steps]
        self.unfinished = [seed for seed in wanted if steps[seed] < self._steps]
        advice = f"to go on: {self._files.resume_command}"
        if not self.seeds:
            raise ZscError(f"no seed in {self.folder} has finished training; {advice}")
        if self.unfinished and seeds is None:
            warnings.warn(f"seeds {self.unfinished} are unfinished; {advice}", stacklevel=3)

    def _present(self) -> RunFolder:
        if not self.folder.is_dir():
            raise ZscError(f"{self.folder} was moved or deleted; load the run from its new place")
        return self._files

    def _saved(self, seed: int) -> SeedFolder:
        folder = self._present().seed(seed, self.config)
        if folder.step != self._steps:
            raise ZscError(f"{folder.path} has lost its weights since the run was loaded")
        return folder

    @cached_property
    def _scores(self) -> dict[int, Arrays]:
        return {seed: self._saved(seed).scores() for seed in self.seeds}

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """seed, epoch, split, accuracy, loss and bias. `train` is scored as it is trained on."""
        return metrics_table(self.config, self._scores)

    @property
    def final(self) -> pd.DataFrame:
        """The metrics of the last epoch."""
        return self.metrics[self.metrics.epoch == self.config.train.epochs]

    @property
    def diverged(self) -> list[int]:
        """Seeds whose loss is not finite. They stay in every table, scored on what they answer."""
        return self.final.seed[~np.isfinite(self.final.loss)].unique().tolist()

    def summary(self) -> pd.DataFrame:
        """The final accuracy of each split over seeds: mean, std, min and max."""
        return self.final.groupby("split", sort=False).accuracy.agg(["mean", "std", "min", "max"])

    def confusions(self, split: str = "validation") -> Int[np.ndarray, "seed epoch true predicted"]:
        split = choose("split", split, splits(self.config.data))
        each = [by_epoch(self.config, s, split, "confusion") for s in self._scores.values()]
        return np.array(each, int)

    @property
    def batch_confusions(self) -> Int[np.ndarray, "seed step true predicted"]:
        """The confusions on every training batch, before the update that it caused."""
        return np.array([scores["train/confusion"] for scores in self._scores.values()], np.int32)

    @cached_property
    def params(self) -> Any:
        """The weights as a plain pytree, with seeds on the first axis.

        Edits change what `predict`, `evaluate`, `outputs` and `record` compute, and are not saved.
        """
        return stacked([self._params(seed) for seed in self.seeds])

    def _params(self, seed: int) -> Any:
        """One seed's part of `params`, without loading the other seeds for it."""
        if "params" in vars(self):
            return of_seed(self.params, self.seeds.index(seed))
        return self._saved(seed).load().params

    @cached_property
    def ventral(self) -> FrozenVentral | None:
        """The frozen ventral network that all seeds share, if the model has one."""
        return self._present().ventral() if self.config.pretrain else None

    def scenes(self, split: str | None = None) -> LetterScenes:
        """By default those of `ood-both`, or of the nearest split that the task has."""
        return self._present().scenes(chosen_split(self.config.data, split))

    def __repr__(self) -> str:
        config = self.config
        return (
            f"Run({config.task}, {config.model_name}, {config.recipe} recipe, "
            f"{len(self.seeds)} seeds, {config.train.epochs} epochs, in {self.folder})"
        )

    def _repr_html_(self) -> str:
        table = self.summary().to_html(float_format="{:.1%}".format, na_rep="")
        return f"<p>{html.escape(repr(self))}</p><p>Final accuracy over seeds:</p>{table}"
