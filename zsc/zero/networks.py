"""Other people's networks, behind the methods that zsc's own frozen networks have."""

import abc
import difflib
import hashlib
import math
import os
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from zsc import hcnn
from zsc.arrays import as_array, is_real
from zsc.errors import ZscError
from zsc.stimuli.dots import SIZE, dot_images
from zsc.store import user_code

Images = Float[np.ndarray, "image 224 224 3"]
Layers = dict[str, Float[np.ndarray, "image unit"]]
Function = Callable[[Images], Mapping[str, Any]]
BATCH = 10  # images: all the layers of ResNet-50 then take 0.2 GB
PIXEL_NOISE = 0.02


def noisy(images: Float[np.ndarray, "image y x"], rng: np.random.Generator) -> Images:
    """Grey images as colour ones, with a little noise: without it all empty displays are one."""
    grey = images + PIXEL_NOISE * rng.standard_normal(images.shape, np.float32)
    return np.repeat(grey.clip(0, 1)[..., None], 3, axis=-1)


class Foreign(abc.ABC):
    """A network that zsc can only show images to."""

    name: str
    architecture: str

    @abc.abstractmethod
    def activations(self, images: Images, layers: Collection[str] | None = None) -> Layers:
        """Those layers, or else its usual ones in order, from one forward pass."""

    @property
    @abc.abstractmethod
    def fingerprint(self) -> str:
        """Tells it from any other network."""

    def twin(self, rng: np.random.Generator, scheme: str = "fan-in") -> "Foreign | None":
        """The same architecture, untrained, if that can be had."""
        return None

    @cached_property
    def probe(self) -> Layers:
        return self.activations(_probe_images())

    def known_layers(self) -> list[str]:
        return list(self.probe)

    def depth(self, layer: str | int | None) -> str:
        """Check a layer's name; `None` is the last of the usual ones."""
        if layer is None:
            return list(self.probe)[-1]
        if str(layer) not in (known := self.known_layers()):
            close = difflib.get_close_matches(str(layer), known, 3)
            hint = f" (did you mean {' or '.join(close)}?)" if close else ""
            raise ZscError(
                f"{self.name} has no layer {layer!r}{hint}; its usual ones: {', '.join(self.probe)}"
            )
        return str(layer)

    def shape(self, layer: str | int | None = None) -> tuple[int, ...]:
        name = self.depth(layer)
        return self.activations(_probe_images(), [name])[name].shape[1:]

    def respond(self, images: np.ndarray, key: jax.Array, layer: str | int | None) -> np.ndarray:
        """One layer's responses to grey images with pixel noise."""
        name, rng = self.depth(layer), np.random.default_rng(np.array(jax.random.key_data(key)))
        starts = range(0, len(images), BATCH)
        batches = (noisy(images[start : start + BATCH], rng) for start in starts)
        return np.concatenate([self.activations(batch, [name])[name] for batch in batches])


def _probe_images() -> Images:
    """Noise and dots: two functions may well agree on one of them."""
    rng = np.random.default_rng(0)
    dots = noisy(dot_images([4], 1).images[:1], rng)
    return np.concatenate([rng.random((1, SIZE, SIZE, 3), np.float32), dots])


class OwnFunction(Foreign):
    """A user's function from images to `{layer: array}`, or to one array."""

    architecture = "function"

    def __init__(self, name: str, function: Function, source: bytes = b"") -> None:
        if not callable(function):
            raise ZscError(f"{name} is not a function from images to {{layer: array}}")
        self.name, self._function, self._source = name, function, source

    def activations(self, images: Images, layers: Collection[str] | None = None) -> Layers:
        try:
            answer = self._function(images)
        except ZscError:
            raise
        except Exception as error:
            raise ZscError(
                f"{self.name} fails on images of shape {list(images.shape)}: "
                f"{type(error).__name__}: {error}"
            ) from error
        named = answer if isinstance(answer, Mapping) else {"output": answer}
        if not named:
            raise ZscError(f"{self.name} returns no layer")
        return {
            str(name): flat(f"layer {name} of {self.name}", values, len(images))
            for name, values in named.items()
            if layers is None or str(name) in layers
        }

    @cached_property
    def fingerprint(self) -> str:
        """From its answers, which also change with any weights that it loads.

        Those of a noisy function differ each time, so its file's text stands for them.
        """
        summary, again = hashlib.sha256(self._source), self.activations(_probe_images())
        for name, values in self.probe.items():
            steady = np.array_equal(values, again.get(name, ()))
            summary.update(
                name.encode() + (values.tobytes() if steady or not self._source else b"")
            )
        return summary.hexdigest()[:16]


def flat(name: str, values: Any, images: int) -> Float[np.ndarray, "image unit"]:
    array = as_array(name, values)
    if not is_real(array) or array.shape[:1] != (images,) or not array.size:
        raise ZscError(
            f"{name} must be numbers with a row for each of {images} images, "
            f"not {array.dtype} {list(array.shape)}"
        )
    rows = array.astype(np.float32, copy=False).reshape(images, math.prod(array.shape[1:]))
    if not np.isfinite(rows.sum()):
        raise ZscError(f"{name} has NaN or infinite values")
    return rows


Vision = hcnn.Network | Foreign


def open_network(name: str | os.PathLike[str], seed: int = 0) -> Vision:
    """One of zsc's, a safetensors file, `timm/NAME`, `OWNER/NAME` or `FILE.py:function`."""
    text = os.fspath(name).strip()
    if user_code.names_a_file(text):
        path, function = user_code.parts(text, "function")
        found = user_code.fetch(path, function)
        return OwnFunction(f"{path.name}:{function}", found, path.read_bytes())
    path = Path(text).expanduser()
    on_a_hub = text.count("/") == 1 and text[0].isalnum() and path.suffix != ".safetensors"
    if on_a_hub and not path.is_file():
        from zsc.zero.hub import HubNetwork

        return HubNetwork.load(text)
    return hcnn.load(text, seed=seed)
