"""The operations that the frozen networks are made of. Maps are [image, row, column, channel]."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Key

from zsc.kernels import fourier

SIZE = 224
NOISE = 0.15
EPSILON = 1e-5
NEIGHBOURS = 15

Maps = Float[Array, "image row column channel"]
Keys = Key[Array, " image"] | None
Shapes = dict[str, tuple[int, ...]]
Weights = Mapping[str, np.ndarray]


class Layer(NamedTuple):
    """A convolution and its batch norm, reduced to what a frozen network needs."""

    kernel: Float[Array, "k k in out"] | fourier.Spectrum
    bias: Float[Array, " out"]
    scale: Float[Array, " out"]
    shift: Float[Array, " out"]


def layer_shapes(convolution: str, norm: str, inputs: int, outputs: int, k: int) -> Shapes:
    """The state-dict entries of a convolution without bias and of its batch norm."""
    entries = ("weight", "bias", "running_mean", "running_var")
    return {f"{convolution}.weight": (outputs, inputs, k, k)} | {
        f"{norm}.{entry}": (outputs,) for entry in entries
    }


def freeze(weights: Weights | Mapping[str, Array], convolution: str, norm: str) -> Layer:
    """Read one layer from a state dict, folding the running statistics into scale and shift."""
    scale = weights[f"{norm}.weight"] / jnp.sqrt(weights[f"{norm}.running_var"] + EPSILON)
    return Layer(
        jnp.asarray(weights[f"{convolution}.weight"]).transpose(2, 3, 1, 0),
        jnp.asarray(weights.get(f"{convolution}.bias", jnp.zeros_like(scale))),
        jnp.asarray(scale),
        jnp.asarray(weights[f"{norm}.bias"] - scale * weights[f"{norm}.running_mean"]),
    )


def convolve(x: Maps, kernel: Array | fourier.Spectrum, stride: int = 1) -> Maps:
    """Convolve with k // 2 zeros on every side, as PyTorch pads."""
    if isinstance(kernel, fourier.Spectrum):
        return fourier.convolve(x, kernel)
    margin = len(kernel) // 2
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
        x, kernel, (stride, stride), [(margin, margin)] * 2, dimension_numbers=layout
    )


def image_keys(key: Array, images: int) -> Key[Array, " image"]:
    """A noise key for each image that depends on its position alone, not on the batches.

    They are four-word threefry keys, whose normals a CPU draws twice as fast as the default's.
    """

    def one(index: Array) -> Array:
        bits = jax.random.bits(jax.random.fold_in(key, index), (4,), jnp.uint32)
        return jax.random.wrap_key_data(bits, impl="threefry4x32")

    return jax.vmap(one)(jnp.arange(images))


def apply(layer: Layer, x: Maps, keys: Keys, index: int, stride: int = 1) -> Maps:
    """Convolution → × N(1, 0.15²) noise, from stream `index` of each key → batch norm."""
    x = convolve(x, layer.kernel, stride) + layer.bias
    if keys is not None:

        def draw(key: Array) -> Array:
            return jax.random.normal(jax.random.fold_in(key, index), x.shape[1:], x.dtype)

        # Under `vmap` XLA fuses the generator into its readers, and the network is 3 times slower.
        x = x * (1 + NOISE * lax.map(draw, keys))
    return x * layer.scale + layer.shift


def inhibit(x: Maps) -> Maps:
    """Local response normalisation: x / (1 + mean of x² over 15 zero-padded channels)^0.75.

    The paper prints other constants, but the released weights go with these.
    """
    channel = jnp.arange(x.shape[-1])
    window = (abs(channel[:, None] - channel) <= NEIGHBOURS // 2).astype(x.dtype) / NEIGHBOURS
    energy = 1 + (x * x) @ window
    return x * lax.rsqrt(energy * jnp.sqrt(energy))


def halve(x: Maps) -> Maps:
    """A 2 × 2 max-pool of maps of even size."""
    rows = jnp.maximum(x[:, ::2], x[:, 1::2])
    return jnp.maximum(rows[:, :, ::2], rows[:, :, 1::2])


def standardise(images: Maps, mean: tuple[float, ...], deviation: tuple[float, ...]) -> Maps:
    """Normalise each colour; a grey image stands for three equal colours."""
    return (images - jnp.array(mean, images.dtype)) / jnp.array(deviation, images.dtype)
