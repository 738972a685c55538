"""A finished run, and the questions that its networks can be asked."""

import itertools
import os
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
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
from zsc.counting.runs.saved import SavedRun, seed_number
from zsc.errors import ZscError
from zsc.stimuli import ImageScenes, LetterScenes, Scenes, chosen_split, make_scenes
from zsc.stimuli.gaze import replay
from zsc.stimuli.images import checked_images
from zsc.stimuli.pictures import FittedScenes
from zsc.store.arrays import Arrays
from zsc.training.blocks import of_seed
from zsc.training.inputs import Encoder
from zsc.training.learner import initial_params

if TYPE_CHECKING:
    from zsc.counting.runs.lesions import Lesioned


def load(folder: str | os.PathLike) -> "Run":
    """Open a run folder, with all its finished seeds."""
    return Run(folder)


class Run(SavedRun):
    """The finished seeds of a run folder, or just those in `seeds`, ready to be shown scenes."""

    @cached_property
    def _counter(self) -> models.Counter:
        self._present().load_network()
        if differ(self.manifest["network"], fingerprint(self.config), answers_only=True):
            raise ZscError(
                f"the code of {self.config.model_name} has changed since {self.folder} was "
                "trained; add the model as it was then, or train it again"
            )
        return models.counter(self.config)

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
        activity = self._activity(scenes, seed, untrained, models.Output._fields)
        return models.Output._make(activity[name] for name in models.Output._fields)

    def _shown(self, split: str | Scenes | None) -> Scenes:
        if split is None or isinstance(split, str):
            return self.scenes(split)
        if not hasattr(split, "images"):
            raise ZscError("give a split's name, or zsc.stimuli.ImageScenes(images, trials)")
        return split

    def _activity(
        self, scenes: Scenes, seed: int | None, untrained: bool, names: tuple[str, ...]
    ) -> Arrays:
        seed = self.seeds[0] if seed is None else seed_number(seed)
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
