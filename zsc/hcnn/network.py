"""A frozen network: its weights, checked, and what it answers to images."""

import hashlib
import math
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import ArrayLike
from scipy.special import softmax

from zsc import devices
from zsc.errors import ZscError, choose
from zsc.hcnn import layers, nasr, resnet
from zsc.hcnn.layers import SIZE, Shapes, Weights

ARCHITECTURES = {"hcnn": nasr, "resnet18": resnet}
INITIAL_WEIGHTS = ("fan-in", "xavier")
WRAPPER = re.compile(r"\b(module|_orig_mod)\.")
BATCH = 40
THREADS = 4  # batches in flight, of 0.3 GB each: XLA does not keep even two cores busy with one


@dataclass(frozen=True, eq=False)
class Network:
    """Float32 weights under PyTorch's names and layouts. Make one with `load`."""

    name: str
    architecture: str
    weights: Weights = field(repr=False)

    @property
    def definition(self) -> ModuleType:
        return ARCHITECTURES[self.architecture]

    @cached_property
    def frozen(self) -> Any:
        """The weights on the device, in the form that runs fastest there."""
        return self.definition.freeze(self.weights)

    @cached_property
    def fingerprint(self) -> str:
        """Tells these weights from any others, wherever they are stored."""
        summary = hashlib.sha256()
        for name in sorted(self.weights):
            summary.update(self.weights[name].data)
        return summary.hexdigest()[:16]

    def depth(self, layer: int | str | None) -> int:
        """Check a layer's number, which counts from 1; `None` is the last."""
        last = len(self.definition.OUTPUTS)
        if layer is not None and str(layer) not in map(str, range(1, last + 1)):
            raise ZscError(f"{self.name} has layers 1 to {last}, not {layer}")
        return int(layer or last)

    def shape(self, layer: int | str | None = None) -> tuple[int, int, int]:
        """A layer's channels, rows and columns: the order in which its units are numbered."""
        index = self.depth(layer) - 1
        size = self.definition.SIZES[index]
        return len(self.weights[f"{self.definition.OUTPUTS[index]}.bias"]), size, size

    def respond(self, images: ArrayLike, key: Array, layer: int | str | None) -> np.ndarray:
        return units(self, images, key, layer=self.depth(layer))

    def activations(self, images: ArrayLike) -> dict[str, np.ndarray]:
        """Every layer by its number, from one forward pass without noise."""
        depths = tuple(range(1, self.depth(None) + 1))
        found = _respond(self.frozen, _check_images(images), None, self.architecture, depths)
        return {str(depth): np.asarray(maps) for depth, maps in zip(depths, found, strict=True)}

    def twin(self, rng: np.random.Generator, scheme: str = "fan-in") -> "Network":
        return untrained(self, rng, scheme)


def from_weights(name: str, weights: Weights) -> Network:
    """Recognise a state dict, of any widths and number of classes; refuse one that is not whole."""
    weights = _plain_names(weights)
    architecture = "resnet18" if "conv1.weight" in weights else "hcnn"
    definition = ARCHITECTURES[architecture]
    problem = f"{name} does not hold {architecture} weights"
    present = {key for key in weights if not key.endswith("num_batches_tracked")}
    if missing := set(definition.shapes()) - present:
        raise ZscError(f"{problem}: it lacks {min(missing)}")
    if extra := present - set(definition.shapes()):
        raise ZscError(f"{problem}: it also has {min(extra)}")
    arrays = {key: np.ascontiguousarray(weights[key], np.float32) for key in present}
    widths = tuple(len(arrays[f"{norm}.bias"]) for norm in definition.OUTPUTS)
    for key, shape in definition.shapes(widths, len(arrays[f"{definition.HEAD}.bias"])).items():
        if arrays[key].shape != shape:
            raise ZscError(f"{problem}: {key} has shape {arrays[key].shape}, not {shape}")
        if not np.isfinite(arrays[key]).all():
            raise ZscError(f"{name} has NaN or infinite values in {key}")
    return Network(name, architecture, arrays)


def _plain_names(weights: Weights) -> Weights:
    """Without what `DataParallel`, `torch.compile` or an enclosing module adds to each name."""
    plain = {WRAPPER.sub("", key): value for key, value in weights.items()}
    heads = tuple(f".{definition.HEAD}.bias" for definition in ARCHITECTURES.values())
    head = next((key for key in plain if key.endswith(heads)), None)
    prefix = head.rsplit(".", 2)[0] + "." if head else ""
    return {key.removeprefix(prefix): value for key, value in plain.items()}


def initial_weights(shapes: Shapes, rng: np.random.Generator, scheme: str = "fan-in") -> Weights:
    """Untrained weights: U(±1/√fan_in) as in PyTorch, or Xavier-uniform with zero biases."""
    xavier = choose("initial weights", scheme, INITIAL_WEIGHTS) == "xavier"
    weights = {}
    for key, shape in shapes.items():
        owner, entry = key.rsplit(".", 1)
        matrix = shapes[f"{owner}.weight"]
        if len(matrix) == 1:  # batch norm starts as the identity
            weights[key] = np.full(shape, entry in ("weight", "running_var"), np.float32)
            continue
        fan_in, fan_out = math.prod(matrix[1:]), math.prod(matrix) // matrix[1]
        bound = (entry == "weight") * (6 / (fan_in + fan_out)) ** 0.5 if xavier else fan_in**-0.5
        weights[key] = (rng.random(shape, np.float32) * 2 - 1) * bound
    return weights


def untrained(like: Network, rng: np.random.Generator, scheme: str = "fan-in") -> Network:
    """A newly initialised network of the same architecture and size."""
    shapes = {key: like.weights[key].shape for key in sorted(like.weights)}
    name = f"{like.architecture}-untrained"
    return Network(name, like.architecture, initial_weights(shapes, rng, scheme))


def units(
    network: Network, images: ArrayLike, key: Array | None = None, *, layer: int | None = None
) -> Float[np.ndarray, "image unit"]:
    """A layer's responses to [image, 224, 224, 3] (or grey [image, 224, 224]) images in 0–1.

    With a `key`, every convolution's output is multiplied by N(1, 0.15²) noise. Units are numbered
    channel first. The layer defaults to the last.
    """
    pixels = _check_images(images)
    depth = network.depth(layer)
    keys = None if key is None else layers.image_keys(key, len(pixels))
    responses = np.empty((len(pixels), math.prod(network.shape(layer))), np.float32)
    frozen = network.frozen

    def fill(size: int, start: int) -> None:
        # A short last batch repeats its final image, so that nothing is compiled twice.
        rows = np.minimum(np.arange(start, start + size), len(pixels) - 1)
        batch_keys = None if keys is None else keys[rows]
        (batch,) = _respond(frozen, pixels[rows], batch_keys, network.architecture, (depth,))
        responses[start : start + size] = np.asarray(batch)[: len(pixels) - start]

    size = min(BATCH, -(-len(pixels) // nasr.PIECE) * nasr.PIECE)
    workers = min(devices.cores(), THREADS)
    while True:
        try:
            with ThreadPoolExecutor(workers) as threads:
                list(threads.map(partial(fill, size), range(0, len(pixels), size)))
            return responses
        except jax.errors.JaxRuntimeError as error:
            if not devices.ran_out_of_memory(error):
                raise
            if size * workers == 1:
                raise ZscError(f"{network.name} does not fit in the device's memory") from error
            size, workers = math.ceil(size / 2), math.ceil(workers / 2)


def logits(
    network: Network, images: ArrayLike, key: Array | None = None
) -> Float[np.ndarray, "image class"]:
    """The classifier's output, from the mean of each of the last layer's maps."""
    responses = units(network, images, key)
    pooled = responses.reshape(len(responses), network.shape()[0], -1).mean(axis=2)
    head = network.definition.HEAD
    return pooled @ network.weights[f"{head}.weight"].T + network.weights[f"{head}.bias"]


def probabilities(
    network: Network, images: ArrayLike, key: Array | None = None
) -> Float[np.ndarray, "image class"]:
    """The probability of each object class."""
    return softmax(logits(network, images, key), axis=1)


@partial(jax.jit, static_argnames=("architecture", "depths"))
def _respond(
    frozen: Any, images: Array, keys: layers.Keys, architecture: str, depths: tuple[int, ...]
) -> list[Array]:
    with jax.default_matmul_precision("highest"):  # GPUs would otherwise multiply in TF32
        maps = ARCHITECTURES[architecture].features(frozen, images, keys, max(depths))
    return [jnp.moveaxis(maps[depth - 1], 3, 1).reshape(len(images), -1) for depth in depths]


def _check_images(images: ArrayLike) -> np.ndarray:
    pixels = np.asarray(images, np.float32)
    if pixels.shape[1:] not in ((SIZE, SIZE), (SIZE, SIZE, 3)) or not len(pixels):
        raise ZscError(
            f"images must have shape [image, {SIZE}, {SIZE}, 3] or [image, {SIZE}, {SIZE}], "
            f"with at least one image; these have {list(pixels.shape)}"
        )
    low, high = pixels.min(), pixels.max()
    if not 0 <= low <= high <= 1:
        raise ZscError(f"pixel values must lie in 0–1; these run from {low:g} to {high:g}")
    return pixels.reshape(len(pixels), SIZE, SIZE, -1)
