"""From scenes to the arrays that a network is fed."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from zsc.config import Config
from zsc.models.ventral import FEATURES, Ventral
from zsc.stimuli import cache
from zsc.stimuli.cells import pooling
from zsc.stimuli.retina import retina
from zsc.stimuli.scenes import Scenes, stream
from zsc.storage import digest

Arrays = dict[str, np.ndarray]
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
            glimpses = glimpses @ eye.fold(jnp.asarray(pooling(eye.shape, cells)))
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


@dataclass(frozen=True, eq=False)
class Encoder:
    """Feeds one configuration's network, in training and afterwards alike."""

    config: Config
    ventral: FrozenVentral | None = None

    @property
    def view(self) -> tuple[str, tuple[int, ...], type] | None:
        """The name, shape for one scene and dtype of what the network sees, if anything."""
        data = self.config.data
        glimpses = ("contents", (data.glimpses, glimpse_size(self.config)), np.float16)
        views: dict[str, tuple[str, tuple[int, ...], type]] = {
            "image": ("images", data.shape, np.float32),
            "glimpses": glimpses,
            "end-to-end": glimpses,
            "ventral": ("contents", (data.glimpses, FEATURES), np.float32),
        }
        return views.get(self.config.model.contents)

    def shapes(self, size: int) -> dict[str, Any]:
        """What `arrays` would return for so many scenes, as shapes alone."""
        data = self.config.data
        parts: list[Any] = [("count", (), np.int32), ("map", (data.slots,), bool), self.view]
        if self.config.model.positions:
            parts.append(("positions", (data.glimpses, 2), np.float32))
        return {
            name: jax.ShapeDtypeStruct((size, *shape), dtype)
            for name, shape, dtype in filter(None, parts)
        }

    def see(
        self, images: Float[np.ndarray, "image y x"], fixations: Int[np.ndarray, "image glimpse 2"]
    ) -> np.ndarray:
        if self.config.model.contents == "image":
            return images
        seen = take_glimpses(images, fixations, self.config.model.cells)
        if self.ventral:
            seen = features(ventral_network(self.config), self.ventral, seen)
        return np.asarray(seen)

    def see_page(self, scenes: Scenes, fixations: np.ndarray, page: slice) -> np.ndarray:
        return self.see(scenes.images(page.start, page.stop), fixations[page])

    def positions(self, attended: Int[np.ndarray, "image glimpse 2"]) -> Arrays:
        if not self.config.model.positions:
            return {}
        return {"positions": (attended / self.config.data.shape[::-1]).astype(np.float32)}

    def arrays(self, scenes: Scenes) -> Arrays:
        """A split's inputs and labels; the large ones come memory-mapped from the cache."""
        attended = scenes.attended
        if self.config.model.misaligned:
            order = stream(scenes.data, scenes.split, "misalign").random(attended.shape[:2])
            attended = np.take_along_axis(attended, order.argsort(axis=1)[..., None], axis=1)
        arrays = {"count": scenes.count.astype(np.int32), "map": scenes.target_map}
        arrays |= self.positions(attended)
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
                partial(self.see_page, scenes, scenes.fixations),
            )
        return arrays
