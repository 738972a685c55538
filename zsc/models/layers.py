"""Layers initialised as in PyTorch. They hold float32 weights and compute in the input's dtype."""

import math
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from zsc.devices import on_cpu
from zsc.kernels.convolutions import convolve
from zsc.kernels.products import matmul
from zsc.kernels.recurrence import leaky

PIECE = 8  # images that the CPU convolves at a time
CACHED = 2**22  # outputs of a first convolution that are worth storing
Batch = dict[str, Array]


def standard(luminance: Array) -> Array:
    """Bring luminances near mean 0 and SD 1, by constants that the next layer could absorb."""
    return (luminance - 0.4) * 4


class Weights(nn.Module):
    """A kernel [..., in, out] and a bias, both U(±1/√fan_in) unless the kernel is Xavier's."""

    shape: tuple[int, ...]
    xavier: bool = False
    bias: bool = True

    @nn.compact
    def __call__(self) -> tuple[Array, Array]:
        fan_in, fan_out = math.prod(self.shape[:-1]), self.shape[-1]
        plain = fan_in**-0.5
        bound = (12 / (fan_in + fan_out)) ** 0.5 if self.xavier else plain  # gain √2
        kernel = self.param("kernel", _uniform(bound), self.shape)
        if not self.bias:
            return kernel, jnp.zeros(fan_out)
        return kernel, self.param("bias", _uniform(plain), (fan_out,))


class Edges(nn.Module):
    """Weights from (x, y) in ±2. Each unit starts as an edge at a random angle and place."""

    shape: tuple[int, int]
    steepness: float = 4

    @nn.compact
    def __call__(self) -> tuple[Array, Array]:
        def directions(key: Array) -> Array:
            angles = jax.random.uniform(key, self.shape[1:], maxval=2 * jnp.pi)
            return self.steepness * jnp.stack([jnp.cos(angles), jnp.sin(angles)])

        kernel = self.param("kernel", directions)
        return kernel, self.param("bias", _uniform(1.6 * self.steepness), self.shape[1:])


def _uniform(bound: float) -> Callable[[Array, tuple[int, ...]], Array]:
    return lambda key, shape: jax.random.uniform(key, shape, jnp.float32, -bound, bound)


def affine(x: Array, kernel: Array, bias: Array) -> Array:
    return matmul(x, kernel.astype(x.dtype)) + bias.astype(x.dtype)


def dense(name: str, x: Array, units: int, xavier: bool = False, bias: bool = True) -> Array:
    return affine(x, *Weights((x.shape[-1], units), xavier, bias, name=name)())


class _Dropout(nn.Module):
    """As Flax's, from 16 random bits a unit in place of 32: drawing them is most of the cost."""

    rate: float

    def __call__(self, x: Array) -> Array:
        bits = jax.random.bits(self.make_rng("dropout"), (math.ceil(x.size / 2),), jnp.uint32)
        draws = jax.lax.bitcast_convert_type(bits, jnp.uint16).ravel()[: x.size].reshape(x.shape)
        return jnp.where(draws >= round(self.rate * 2**16), x / (1 - self.rate), 0)


def dropout(x: Array, rate: float, train: bool) -> Array:
    return _Dropout(rate)(x) if train and rate else x


def convolutions(
    images: Float[Array, "image y x"], layers: list[tuple[int, int, int, bool]]
) -> Float[Array, "image feature"]:
    """Valid convolutions with leaky ReLU, each given as (size, maps, stride, 2×2 max-pool)."""
    weights, channels = [], 1
    for index, (size, maps, _, _) in enumerate(layers, start=1):
        weights.append(Weights((size, size, channels, maps), name=f"conv{index}")())
        channels = maps

    def trunk(x: Array) -> Array:
        x = x[..., None]
        for (kernel, bias), (_, _, stride, pool) in zip(weights, layers, strict=True):
            x = convolve(x, kernel.astype(x.dtype), stride)
            x = leaky((_max_pool(x) if pool else x) + bias.astype(x.dtype))
        return x.reshape(len(x), -1)

    if not on_cpu() or len(images) <= PIECE:
        return trunk(images)
    # A few images at a time stay in the CPU's cache. In a large batch, recomputing them for the
    # gradient beats storing them.
    _, maps, stride, _ = layers[0]
    piece = jax.checkpoint(trunk) if images.size * maps / stride**2 > CACHED else trunk
    pieces = jnp.pad(images, ((0, -len(images) % PIECE), (0, 0), (0, 0)))
    flat = jax.lax.map(piece, pieces.reshape(-1, PIECE, *images.shape[1:]))
    return flat.reshape(len(pieces), -1)[: len(images)]


def _max_pool(x: Float[Array, "image y x map"]) -> Float[Array, "image half_y half_x map"]:
    rows, columns = x.shape[1] // 2, x.shape[2] // 2
    x = x[:, : 2 * rows, : 2 * columns].reshape(len(x), rows, 2, columns, 2, -1)
    return x.max(axis=(2, 4))
