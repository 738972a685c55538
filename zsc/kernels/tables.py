"""A table of positions. Training fixates whole pixels, so a large batch repeats each many times."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from zsc.devices import on_cpu
from zsc.kernels.products import matmul, tuned


class Table(NamedTuple):
    """Stands for the array `rows[pixel]`."""

    rows: Float[Array, "pixel unit"]
    pixel: Int[Array, "glimpse scene"]


def worth_a_table(fixations: int, shape: tuple[int, int]) -> bool:
    return on_cpu() and fixations > 2 * math.prod(shape)


def by_pixel(
    layer: Callable[[Array], Array],
    positions: Float[Array, "glimpse scene 2"],
    shape: tuple[int, int],
) -> Array | Table:
    """`layer(positions)`. In training it may be computed once for each pixel of the image."""
    if not (tuned.value and worth_a_table(positions.size // 2, shape)):
        return layer(positions)
    height, width = shape
    size = jnp.array([width, height])
    every_pixel = jnp.indices((width, height)).reshape(2, -1).T / size
    x, y = jnp.unstack(jnp.round(positions * size).astype(int), axis=-1)
    return Table(layer(every_pixel), x * height + y)


def values(stream: Array | Table) -> Array:
    """An array with the stream's units and dtype."""
    return stream.rows if isinstance(stream, Table) else stream


def joined(streams: list[Array | Table], kernel: Array, bias: Array) -> Array:
    """`concatenate(streams) @ kernel + bias`. Only the first stream may be a table."""
    first, others = streams[0], [values(stream) for stream in streams[1:]]
    if not isinstance(first, Table):
        together = jnp.concatenate(jnp.broadcast_arrays(first, *others), axis=-1)
        return matmul(together, kernel) + bias
    units = first.rows.shape[-1]
    table = matmul(first.rows, kernel[:units]) + bias
    return sum((matmul(other, kernel[units:]) for other in others), table[first.pixel])
