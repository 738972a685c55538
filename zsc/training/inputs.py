"""From scenes to the arrays that a network is fed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from zsc.config import Config
from zsc.errors import ZscError
from zsc.kernels.folding import fold
from zsc.models.ventral import FEATURES, Ventral
from zsc.stimuli import cache
from zsc.stimuli.cells import pooling
from zsc.stimuli.letters import LetterScenes, stream
from zsc.stimuli.retina import retina
from zsc.stimuli.saliency import look_at
from zsc.stimuli.scenes import Scenes, pages
from zsc.store.arrays import Arrays
from zsc.store.files import digest

FEATURE_PIECE = 250  # glimpses: under 0.2 GB in the paper's ventral network


class FrozenVentral(NamedTuple):
    """A pretrained ventral network. The counter is fed `(features − mean) @ whitening`."""

    params: Any
    mean: Float[np.ndarray, " feature"]
    whitening: Float[np.ndarray, "feature feature"]


def ventral_network(config: Config, dtype: Any = jnp.float32) -> Ventral:
    assert config.ventral
    model = config.model
    return Ventral(config.ventral, config.data.shape, model.standardise, model.cells, dtype)


def glimpse_size(config: Config) -> int:
    return config.model.cells or retina(config.data.shape).size


@partial(jax.jit, static_argnums=2)
def take_glimpses(
    images: Array, fixations: Array, cells: int
) -> Float[Array, "image glimpse value"]:
    """Pooled into `cells`, or else compact.

    Half precision rounds a luminance by at most 0.0005, a hundredth of the pixel noise.
    """
    eye = retina(images.shape[1:])
    glimpses = eye.sample(images, fixations)
    if cells:
        with jax.default_matmul_precision("highest"):
            glimpses = glimpses @ fold(eye, jnp.asarray(pooling(eye.shape, cells)))
    return glimpses.astype(jnp.float16)


@partial(jax.jit, static_argnums=0)
def features(network: Ventral, frozen: FrozenVentral, glimpses: Array) -> Array:
    """What the counter is fed. Glimpses pass a few at a time, so that memory stays small."""
    rows = glimpses.reshape(-1, glimpses.shape[-1])
    pieces = jnp.pad(rows, ((0, -len(rows) % FEATURE_PIECE), (0, 0)))
    pieces = pieces.reshape(-1, FEATURE_PIECE, rows.shape[-1])
    with jax.default_matmul_precision("highest"):
        raw = jax.lax.map(lambda piece: network.apply({"params": frozen.params}, piece)[0], pieces)
        raw = raw.reshape(-1, FEATURES)[: len(rows)]
        return ((raw - frozen.mean) @ frozen.whitening).reshape(*glimpses.shape[:-1], FEATURES)


class Input(NamedTuple):
    name: str
    shape: tuple[int, ...]  # for one scene
    dtype: type


@dataclass(frozen=True, eq=False)
class Encoder:
    """Feeds one configuration's network, in training and afterwards alike."""

    config: Config
    ventral: FrozenVentral | None = None

    @property
    def view(self) -> Input | None:
        """What the network sees of the image, if anything."""
        data = self.config.data
        match self.config.model.contents:
            case "image":
                return Input("images", data.shape, np.float32)
            case "glimpses" | "end-to-end":
                return Input("contents", (data.glimpses, glimpse_size(self.config)), np.float16)
            case "ventral":
                return Input("contents", (data.glimpses, FEATURES), np.float32)
        return None

    def shapes(self, size: int) -> dict[str, Any]:
        """What `arrays` would return for so many scenes, as shapes alone."""
        data = self.config.data
        inputs = [Input("count", (), np.int32), Input("map", (data.slots,), bool)]
        if self.view:
            inputs.append(self.view)
        if self.config.model.positions:
            inputs.append(Input("positions", (data.glimpses, 2), np.float32))
        return {name: jax.ShapeDtypeStruct((size, *shape), dtype) for name, shape, dtype in inputs}

    def see(self, scenes: Scenes, fixations: np.ndarray, page: slice) -> np.ndarray:
        """The `view` of a page of the scenes."""
        images = scenes.images(page.start, page.stop)
        if self.config.model.contents == "image":
            return images
        seen = take_glimpses(images, fixations[page], self.config.model.cells)
        if self.ventral:
            seen = features(ventral_network(self.config), self.ventral, seen)
        return np.asarray(seen)

    def positions(self, attended: Int[np.ndarray, "image glimpse 2"]) -> Arrays:
        if not self.config.model.positions:
            return {}
        return {"positions": (attended / self.config.data.shape[::-1]).astype(np.float32)}

    def pages(self, scenes: Scenes, cached: bool = True) -> Iterator[tuple[slice, Arrays]]:
        """The inputs for any scenes, a page at a time. Letter scenes may come from the cache."""
        if isinstance(scenes, LetterScenes) and cached:
            arrays = self.arrays(scenes)
            for page in pages(len(scenes)):
                yield page, {name: array[page] for name, array in arrays.items()}
            return
        fixations = self._fixations(scenes)
        attended = self._attended(scenes) if isinstance(scenes, LetterScenes) else fixations

        def inputs(page: slice) -> Arrays:
            view = {self.view.name: self.see(scenes, fixations, page)} if self.view else {}
            return view | self.positions(attended[page])

        yield from zip(pages(len(scenes)), cache.by_page(inputs, len(scenes)), strict=True)

    def _fixations(self, scenes: Scenes) -> np.ndarray:
        """The scenes' own, or else from their images."""
        data, model = self.config.data, self.config.model
        if (shape := scenes.images(0, 1).shape[1:]) != data.shape:
            raise ZscError(f"this run takes images of shape {data.shape}, not {shape}")
        if scenes.fixations is not None:
            return scenes.fixations
        if model.contents == "image" and not model.positions:
            return np.zeros((len(scenes), 0, 2), int)
        return look_at(scenes, data.glimpses)

    def _attended(self, scenes: LetterScenes) -> np.ndarray:
        attended = scenes.attended
        if self.config.model.misaligned:
            order = stream(scenes.data, scenes.split, "misalign").random(attended.shape[:2])
            attended = np.take_along_axis(attended, order.argsort(axis=1)[..., None], axis=1)
        return attended

    def arrays(self, scenes: LetterScenes) -> Arrays:
        """A split's inputs and labels; the large ones come memory-mapped from the cache."""
        arrays = {"count": scenes.count.astype(np.int32), "map": scenes.target_map}
        arrays |= self.positions(self._attended(scenes))
        if self.view:
            name, shape, dtype = self.view
            what = f"{name}{shape[-1]}" if self.config.model.cells else name
            if self.ventral:
                weights = [leaf.tobytes().hex() for leaf in jax.tree.leaves(self.ventral)]
                what = f"features-{digest(weights, self.config.model.cells)}"
            arrays[name] = cache.cached(
                cache.entry(scenes, what),
                (len(scenes), *shape),
                dtype,
                partial(self.see, scenes, scenes.fixations),
            )
        return arrays
