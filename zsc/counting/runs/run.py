"""A finished run, opened for inspection."""

import html
import itertools
import numbers
import os
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from attrs import evolve
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from zsc import models
from zsc.analysis import Network, Recording, record
from zsc.config import DataConfig
from zsc.config.values import labels
from zsc.counting.runs import conditions, forward
from zsc.counting.runs.fingerprint import differ, fingerprint
from zsc.counting.runs.folder import RunFolder
from zsc.counting.runs.metrics import by_epoch, metrics_table
from zsc.errors import ZscError, choose
from zsc.stimuli import ImageScenes, LetterScenes, Scenes, chosen_split, make_scenes, splits
from zsc.stimuli.gaze import replay
from zsc.stimuli.images import checked_images
from zsc.stimuli.pictures import FittedScenes
from zsc.store.arrays import Arrays
from zsc.training.blocks import of_seed, stacked
from zsc.training.fitting import SeedFolder
from zsc.training.inputs import Encoder, FrozenVentral
from zsc.training.learner import initial_params, total_steps

if TYPE_CHECKING:
    from zsc.counting.runs.lesions import Lesioned


def load(folder: str | os.PathLike) -> "Run":
    """Open a run folder, with all its finished seeds."""
    return Run(folder)


def _whole(seed: Any) -> int:
    """A seed's number, which a row of a pandas table may hold as a float."""
    if isinstance(seed, bool) or not isinstance(seed, numbers.Real) or seed % 1 != 0:
        raise ZscError(f"a seed must be a whole number, not {seed!r}")
    return round(float(seed))


class Run:
    """The finished seeds of a run folder, or just those in `seeds`. Arrays load on first use."""

    def __init__(self, folder: str | os.PathLike, seeds: Iterable[int] | None = None) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._files = RunFolder(self.folder)
        self.config, self.manifest = self._files.read()
        self._steps = total_steps(self.config.train, self.config.data.train_size)
        wanted = self._files.seeds() if seeds is None else [_whole(seed) for seed in seeds]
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
    def _counter(self) -> models.Counter:
        self._present().load_network()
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

    def _lesions(self) -> Arrays:
        """The silenced units [seed, unit] of each layer."""
        return {}

    def _counts(self, scenes: Scenes, cached: bool = False) -> Int[np.ndarray, "seed scene"]:
        network = self._counter
        if isinstance(scenes, LetterScenes):  # a whole image is fed once for each glimpse
            network = network.clone(data=evolve(network.data, glimpses=scenes.data.glimpses))
        variables = jax.device_put({"params": self.params, "lesions": self._lesions()})
        counts = np.empty((len(self.seeds), len(scenes)), int)
        for page, inputs in Encoder(self.config, self.ventral).pages(scenes, cached):
            counts[:, page] = forward.counts(network, variables, inputs)
        return counts

    def _accuracy(self, scenes: LetterScenes, cached: bool = False) -> Float[np.ndarray, " seed"]:
        return (self._counts(scenes, cached) == scenes.count).mean(axis=1)

    def predict(
        self, images: ArrayLike, fixations: ArrayLike | None = None
    ) -> Int[np.ndarray, "seed image"]:
        """Each seed's counts of `images` [image, 48, 42] at `fixations` [image, glimpse, 2].

        Without fixations, gaze comes from the images, which may be of another size or in colour.
        """
        if fixations is None:
            return self._counts(FittedScenes(checked_images(images, colour=True), self.config.data))
        return self._counts(ImageScenes(images, fixations=fixations))

    def evaluate(
        self,
        changes: Mapping[str, Iterable[Any]] | None = None,
        split: str | Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """Each seed's accuracy on one or more splits, under every combination of the changes.

        `changes` maps keys such as `data.noise` to lists of values. Nothing is retrained or saved.
        """
        listed = [split] if split is None or isinstance(split, str) else split
        names = dict.fromkeys(chosen_split(self.config.data, name) for name in listed)
        wanted = [  # all are checked before any is drawn
            (name, point, conditions.changed(self.config, name, point))
            for name, point in itertools.product(names, conditions.points(changes or {}))
        ]
        if not wanted:
            raise ZscError("name at least one split")
        tables = []
        for name, point, data in wanted:
            accuracy = self._accuracy(self._changed_scenes(name, data))
            columns = {"seed": self.seeds, "split": name, **labels(point), "accuracy": accuracy}
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)

    def _changed_scenes(self, split: str, data: DataConfig) -> LetterScenes:
        size = data.train_size if split == "train" else data.test_size
        if data.gaze != "custom":
            return make_scenes(data, split, size)
        if self.config.data.gaze == "custom":
            own = self.scenes(split)
            scenes = make_scenes(data, split, size, replay(own.points))
            same_places = np.array_equal(own.letters > 0, scenes.letters > 0)
            if same_places and (data.glimpses, data.family) == (own.data.glimpses, own.data.family):
                return scenes
        raise ZscError("no custom fixations were saved for such scenes; choose another data.gaze")

    @cached_property
    def _layer_shapes(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Of the outputs, and of the layers that can be silenced."""
        variables = {"params": self._params(self.seeds[0])}
        apply = partial(forward.apply, self._counter, every=True)
        return jax.eval_shape(apply, variables, Encoder(self.config).shapes(1))

    @property
    def layers(self) -> dict[str, int]:
        """The number of units in each layer that `record` can read."""
        outputs, named = self._layer_shapes
        return {name: like.shape[-1] for name, like in (named | outputs).items()}

    def lesion(self, units: Any, layer: str = "hidden") -> "Lesioned":
        """This run with `units` held at zero: positions, a mask, or either by seed number."""
        from zsc.counting.runs.lesions import chosen_units

        _, named = self._layer_shapes
        if layer not in named:
            raise ZscError(
                f"layer {layer!r} cannot be silenced; choose from {', '.join(named)}, or in your "
                "own network pass it through self.named(name, x)"
            )
        return self._with(layer, chosen_units(units, self.seeds, named[layer].shape[-1]))

    def _with(self, layer: str, silenced: np.ndarray) -> "Lesioned":
        from zsc.counting.runs.lesions import Lesioned

        return Lesioned(self, {layer: silenced})

    def outputs(
        self, split: str | Scenes | None = None, seed: int | None = None, untrained: bool = False
    ) -> models.Output:
        """Hidden state, map and number logits [scene, (glimpse,) value], on a split or on scenes.

        `seed` is a seed's own number, by default the first; `untrained` takes its initial weights.
        """
        scenes = self._shown(split)
        return models.Output(**self._activity(scenes, seed, untrained, models.Output._fields))

    def _shown(self, split: str | Scenes | None) -> Scenes:
        if split is None or isinstance(split, str):
            return self.scenes(split)
        if not hasattr(split, "images"):
            raise ZscError("give a split's name, or zsc.stimuli.ImageScenes(images, trials)")
        return split

    def _activity(
        self, scenes: Scenes, seed: int | None, untrained: bool, names: tuple[str, ...]
    ) -> Arrays:
        seed = self.seeds[0] if seed is None else _whole(seed)
        if seed not in self.seeds:
            raise ZscError(f"this run has no finished seed {seed}; choose from {self.seeds}")
        if not len(scenes):
            raise ZscError("there are no scenes to show")
        params = self._initial_params(seed) if untrained else self._params(seed)
        lesions = of_seed(self._lesions(), self.seeds.index(seed))
        variables = jax.device_put({"params": params, "lesions": lesions})
        whole: Arrays = {}
        for page, inputs in Encoder(self.config, self.ventral).pages(scenes):
            for name, part in forward.layers(self._counter, variables, inputs, names).items():
                if name not in whole:
                    whole[name] = np.empty((len(scenes), *part.shape[1:]), part.dtype)
                whole[name][page] = part
        return whole

    def _initial_params(self, seed: int) -> Any:
        shapes = Encoder(self.config).shapes(1)
        blank = {name: jnp.zeros(like.shape, like.dtype) for name, like in shapes.items()}
        return jax.jit(initial_params, static_argnums=0)(self._counter, seed, blank)

    def network(
        self,
        seed: int | None = None,
        untrained: bool = False,
        layers: Iterable[str] = models.Output._fields,
    ) -> Network:
        """One seed, as a function from scenes to some of its `layers` and its `predicted` count."""
        names = tuple(dict.fromkeys([*layers, "number_logits"]))
        for name in set(names) - self.layers.keys():
            raise ZscError(f"unknown layer {name!r}; choose from {', '.join(self.layers)}")

        def respond(scenes: Scenes) -> dict[str, Any]:
            activity = self._activity(scenes, seed, untrained, names)
            logits = activity["number_logits"]
            answers = (logits[:, -1] if logits.ndim == 3 else logits).argmax(axis=-1)
            return activity | {"predicted": answers + self.config.data.min_count}

        return respond

    def record(
        self,
        split: str | Scenes | None = None,
        seed: int | None = None,
        untrained: bool = False,
        layer: str = "hidden",
    ) -> Recording:
        """One of the `layers` on every scene; of a recurrent network, after each glimpse."""
        recording = record(self.network(seed, untrained, [layer]), self._shown(split), layer)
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
