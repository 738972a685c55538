"""A finished run, opened for inspection."""

import html
import numbers
import os
import warnings
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Int
from numpy.typing import ArrayLike

from zsc import models
from zsc.analysis import Network, Recording, record
from zsc.counting.runs.fingerprint import differ, fingerprint
from zsc.counting.runs.folder import RunFolder
from zsc.counting.runs.metrics import by_epoch, metrics_table
from zsc.errors import ZscError, choose
from zsc.stimuli import ImageScenes, LetterScenes, Scenes, splits
from zsc.store.arrays import Arrays
from zsc.training.blocks import of_seed, stacked
from zsc.training.fitting import SeedFolder
from zsc.training.inputs import Encoder, FrozenVentral
from zsc.training.learner import Learner, initial_params, take


def load(folder: str | os.PathLike) -> "Run":
    """Open a run folder, with all its finished seeds."""
    return Run(folder)


def _whole(seed: Any) -> int:
    """A seed's number, which a row of a pandas table may hold as a float."""
    if isinstance(seed, bool) or not isinstance(seed, numbers.Real) or seed % 1 != 0:
        raise ZscError(f"a seed must be a whole number, not {seed!r}")
    return round(float(seed))


@partial(jax.jit, static_argnums=(0, 3))
def _forward(network: models.Counter, params: Any, inputs: Arrays, every: bool) -> models.Output:
    """Outputs with scenes on the first axis."""
    batch = take(jax.tree.map(jnp.asarray, inputs), jnp.arange(len(next(iter(inputs.values())))))
    with jax.default_matmul_precision("highest"):
        output = network.apply({"params": params}, batch, every=every)
    return jax.tree.map(lambda x: jnp.moveaxis(x, -2, 0), output)


class Run:
    """The finished seeds of a run folder, or just those in `seeds`. Arrays load on first use."""

    def __init__(self, folder: str | os.PathLike, seeds: Iterable[int] | None = None) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._files = RunFolder(self.folder)
        self.config, self.manifest = self._files.read()
        self._learner = Learner.of(
            models.counter(self.config), self.config.train, self.config.data.train_size
        )
        wanted = self._files.seeds() if seeds is None else [_whole(seed) for seed in seeds]
        steps = {seed: self._files.seed(seed, self.config).step for seed in wanted}
        self._files.check_origins([seed for seed in wanted if steps[seed]])
        if longer := [seed for seed in wanted if steps[seed] > self._learner.steps]:
            raise ZscError(f"seeds {longer} in {self.folder} are from a longer run; move them out")
        self.seeds = [seed for seed in wanted if steps[seed] == self._learner.steps]
        self.unfinished = [seed for seed in wanted if steps[seed] < self._learner.steps]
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
        if folder.step != self._learner.steps:
            raise ZscError(f"{folder.path} has lost its weights since the run was loaded")
        return folder

    @cached_property
    def _counter(self) -> models.Counter:
        if differ(self.manifest["network"], fingerprint(self.config), answers_only=True):
            raise ZscError(
                f"the code of {self.config.model_name} has changed since {self.folder} was "
                "trained; add the model as it was then, or train it again"
            )
        return models.counter(self.config)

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

        Edits change what `predict`, `outputs` and `record` compute, and are not saved.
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

    def scenes(self, split: str) -> LetterScenes:
        return self._present().scenes(choose("split", split, splits(self.config.data)))

    def predict(
        self, images: ArrayLike, fixations: ArrayLike | None = None
    ) -> Int[np.ndarray, "seed image"]:
        """Each seed's counts of `images` [image, 48, 42] at `fixations` [image, glimpse, 2]."""
        scenes = ImageScenes(images, fixations=fixations)
        counts = np.empty((len(self.seeds), len(scenes)), int)
        for page, inputs in Encoder(self.config, self.ventral).pages(scenes):
            for index, row in enumerate(counts):
                output = _forward(self._counter, of_seed(self.params, index), inputs, False)
                row[page] = np.argmax(np.asarray(output.number_logits), axis=-1)
        return counts + self.config.data.min_count

    def outputs(
        self, split: str | Scenes = "ood-both", seed: int | None = None, untrained: bool = False
    ) -> models.Output:
        """Hidden state, map and number logits [scene, (glimpse,) value], on a split or on scenes.

        `seed` is a seed's own number, by default the first; `untrained` takes its initial weights.
        """
        seed = self.seeds[0] if seed is None else _whole(seed)
        if seed not in self.seeds:
            raise ZscError(f"this run has no finished seed {seed}; choose from {self.seeds}")
        scenes = self.scenes(split) if isinstance(split, str) else split
        if not len(scenes):
            raise ZscError("there are no scenes to show")
        params = self._initial_params(seed) if untrained else jax.device_put(self._params(seed))
        whole: list[np.ndarray] = []
        for page, inputs in Encoder(self.config, self.ventral).pages(scenes):
            output = _forward(self._counter, params, inputs, True)
            whole = whole or [np.empty((len(scenes), *x.shape[1:]), x.dtype) for x in output]
            for array, part in zip(whole, output, strict=True):
                array[page] = part
        return models.Output._make(whole)

    def _initial_params(self, seed: int) -> Any:
        shapes = Encoder(self.config).shapes(1)
        blank = {name: jnp.zeros(like.shape, like.dtype) for name, like in shapes.items()}
        return jax.jit(initial_params, static_argnums=0)(self._counter, seed, blank)

    def network(self, seed: int | None = None, untrained: bool = False) -> Network:
        """One seed, as a function from scenes to its `outputs` and its `predicted` count."""

        def respond(scenes: Scenes) -> dict[str, Any]:
            output = self.outputs(scenes, seed, untrained)
            logits = output.number_logits
            answers = (logits[:, -1] if logits.ndim == 3 else logits).argmax(axis=-1)
            return output._asdict() | {"predicted": answers + self.config.data.min_count}

        return respond

    def record(
        self,
        split: str | Scenes = "ood-both",
        seed: int | None = None,
        untrained: bool = False,
        layer: str = "hidden",
    ) -> Recording:
        """One of the `outputs` on every scene; of a recurrent network, after each glimpse."""
        scenes = self.scenes(split) if isinstance(split, str) else split
        recording = record(self.network(seed, untrained), scenes, layer)
        recording.trials["correct"] = recording.trials["predicted"] == recording.trials["count"]
        return recording

    def __repr__(self) -> str:
        config = self.config
        return (
            f"Run({config.task}, {config.model_name}, {config.recipe} recipe, "
            f"{len(self.seeds)} seeds, {config.train.epochs} epochs, in {self.folder})"
        )

    def _repr_html_(self) -> str:
        table = self.summary().to_html(float_format="{:.1%}".format, na_rep="")
        return f"<p>{html.escape(repr(self))}</p><p>Final accuracy over seeds:</p>{table}"
