"""Layers initialised as in PyTorch. They hold float32 weights and compute in the input's dtype."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from zsc.kernels import tables
from zsc.kernels.convolutions import convolve, in_pieces
from zsc.kernels.folding import fold
from zsc.kernels.products import matmul
from zsc.kernels.recurrence import last_state, leaky, states
from zsc.stimuli.retina import Retina

Batch = dict[str, Array]


def standard(luminance: Array) -> Array:
    """Bring luminances near mean 0 and SD 1, by constants that the next layer could absorb."""
    return (luminance - 0.4) * 4


def dense(name: str, x: Array, units: int, xavier: bool = False, bias: bool = True) -> Array:
    kernel_init, bias_init = _pytorch_init(x.shape[-1], units, xavier)
    return _dense(name, x, units, use_bias=bias, kernel_init=kernel_init, bias_init=bias_init)


def edges(name: str, x: Float[Array, "... 2"], units: int, steepness: float = 4) -> Array:
    """A dense layer on (x, y) in ±2. Each unit starts as an edge at a random angle and place."""

    def directions(key: Array, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        angles = jax.random.uniform(key, shape[1:], maxval=2 * jnp.pi)
        return steepness * jnp.stack([jnp.cos(angles), jnp.sin(angles)])

    return _dense(name, x, units, kernel_init=directions, bias_init=_uniform(1.6 * steepness))


def dense_on_glimpses(name: str, compact: Array, eye: Retina, units: int) -> Array:
    """A dense layer on whole glimpses, which are given in compact form."""
    kernel, bias = Weights((math.prod(eye.shape), units), name=name)(compact.dtype)
    return matmul(compact, fold(eye, kernel)) + bias


def dense_on_streams(name: str, streams: list[Array | tables.Table], units: int) -> Array:
    """A dense layer on the streams, side by side."""
    arrays = [tables.values(stream) for stream in streams]
    inputs = sum(array.shape[-1] for array in arrays)
    kernel, bias = Weights((inputs, units), name=name)(arrays[0].dtype)
    return tables.joined(streams, kernel, bias)


def recurrent(
    name: str, x: Array, steps: int, xavier: bool, every: bool, silenced: Array | None = None
) -> Array:
    """hidden = leaky([x, hidden] @ kernel + bias): its last value, or its value after `every` step.

    `x` is [step, scene, unit]; or [scene, unit], which is fed at each of so many `steps`.
    `silenced` units stay at zero throughout, so that the others never hear from them.
    """
    units = x.shape[-1]
    kernel, bias = Weights((2 * units, units), xavier, name=name)(x.dtype)
    if silenced is not None:
        kernel, bias = jnp.where(silenced, 0, kernel), jnp.where(silenced, 0, bias)
    drive, feedback = matmul(x, kernel[:units]) + bias, kernel[units:]
    if drive.ndim == 2:
        drive = jnp.broadcast_to(drive, (steps, *drive.shape))
    return states(drive, feedback) if every else last_state(drive, feedback)


class Weights(nn.Module):
    """A kernel [..., in, out] and a bias, for the layers that apply them in a way of their own."""

    shape: tuple[int, ...]
    xavier: bool = False

    @nn.compact
    def __call__(self, dtype: DTypeLike) -> tuple[Array, Array]:
        inputs, outputs = math.prod(self.shape[:-1]), self.shape[-1]
        kernel_init, bias_init = _pytorch_init(inputs, outputs, self.xavier)
        kernel = self.param("kernel", kernel_init, self.shape)
        bias = self.param("bias", bias_init, (outputs,))
        return kernel.astype(dtype), bias.astype(dtype)


def _dense(name: str, x: Array, units: int, **options: Any) -> Array:
    def product(x: Array, kernel: Array, *_: Any, **__: Any) -> Array:
        return matmul(x, kernel)

    return nn.Dense(units, dtype=x.dtype, dot_general=product, name=name, **options)(x)


def _pytorch_init(inputs: int, outputs: int, xavier: bool) -> tuple[Callable, Callable]:
    """For a kernel and a bias: U(±1/√inputs), unless the kernel is Xavier's with gain √2."""
    plain = inputs**-0.5
    return _uniform((12 / (inputs + outputs)) ** 0.5 if xavier else plain), _uniform(plain)


def _uniform(bound: float) -> Callable:
    return lambda key, shape, dtype=float: jax.random.uniform(
        key, shape, jnp.float32, -bound, bound
    )


class _Dropout(nn.Module):
    """As Flax's, from 16 random bits a unit in place of 32: drawing them is most of the cost."""

    rate: float

    def __call__(self, x: Array) -> Array:
        bits = jax.random.bits(self.make_rng("dropout"), (math.ceil(x.size / 2),), jnp.uint32)
        draws = jax.lax.bitcast_convert_type(bits, jnp.uint16).ravel()[: x.size].reshape(x.shape)
        return jnp.where(draws >= round(self.rate * 2**16), x / (1 - self.rate), 0)


def dropout(x: Array, rate: float, train: bool) -> Array:
    return _Dropout(rate)(x) if train and rate else x


class Convolution(NamedTuple):
    size: int
    maps: int
    stride: int = 1
    pool: bool = False  # a 2×2 max-pool after it


def convolutions(
    images: Float[Array, "image y x"], layers: list[Convolution]
) -> Float[Array, "image feature"]:
    """Valid convolutions, each with a leaky ReLU."""
    weights, channels = [], 1
    for number, layer in enumerate(layers, start=1):
        shape = (layer.size, layer.size, channels, layer.maps)
        weights.append(Weights(shape, name=f"conv{number}")(images.dtype))
        channels = layer.maps

    def trunk(x: Array) -> Array:
        x = x[..., None]
        for layer, (kernel, bias) in zip(layers, weights, strict=True):
            x = convolve(x, kernel, layer.stride)
            x = _max_pool(x) if layer.pool else x
            x = leaky(x + bias)
        return x.reshape(len(x), -1)

    return in_pieces(trunk, images, images.size * layers[0].maps / layers[0].stride ** 2)


def _max_pool(x: Float[Array, "image y x map"]) -> Float[Array, "image half_y half_x map"]:
    rows, columns = x.shape[1] // 2, x.shape[2] // 2
    x = x[:, : 2 * rows, : 2 * columns].reshape(len(x), rows, 2, columns, 2, -1)
    return x.max(axis=(2, 4))
