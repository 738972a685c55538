"""Valid convolutions in two forms: the library's own for a GPU, and patches for a CPU."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from zsc.devices import on_cpu
from zsc.kernels.products import matmul

STRIP = 48  # output values that the CPU's convolution wants from one row of its product
PIECE = 8  # images that the CPU convolves at a time
CACHED = 2**22  # outputs of a first convolution that are worth storing


def convolve(x: Array, kernel: Array, stride: int) -> Array:
    """The convolution in the form that suits this device."""
    form = by_patches if on_cpu() else native
    return form(x, kernel, stride)


def in_pieces(trunk: Callable[[Array], Array], images: Array, outputs: float) -> Array:
    """`trunk(images)`. A CPU takes a few images at a time, which stay in its cache.

    With many `outputs` of the first convolution, recomputing them for the gradient beats storing.
    """
    if not on_cpu() or len(images) <= PIECE:
        return trunk(images)
    piece = jax.checkpoint(trunk) if outputs > CACHED else trunk
    padded = jnp.pad(images, ((0, -len(images) % PIECE), (0, 0), (0, 0)))
    results = jax.lax.map(piece, padded.reshape(-1, PIECE, *images.shape[1:]))
    return results.reshape(len(padded), -1)[: len(images)]


def native(
    x: Float[Array, "image y x inputs"],
    kernel: Float[Array, "size size inputs outputs"],
    stride: int,
) -> Float[Array, "image new_y new_x outputs"]:
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(
        x, kernel, (stride, stride), "VALID", dimension_numbers=layout
    )


def by_patches(
    x: Float[Array, "image y x inputs"],
    kernel: Float[Array, "size size inputs outputs"],
    stride: int,
) -> Float[Array, "image new_y new_x outputs"]:
    """One product with shifted copies of the input; on a CPU, `lax.conv` is slow to train.

    With few maps, a row of the product gives a strip of neighbouring pixels, by a banded kernel.
    """
    size, _, inputs, outputs = kernel.shape
    rows, columns = ((side - size) // stride + 1 for side in x.shape[1:3])
    strips = math.ceil(columns / (max(1, STRIP // outputs) if on_cpu() else 1))
    pixels = math.ceil(columns / strips)
    step, window = pixels * stride, (pixels - 1) * stride + size
    margins = [(start, window - size - start) for start in range(0, step, stride)]
    band = jnp.stack([jnp.pad(kernel, ((0, 0), pad, (0, 0), (0, 0))) for pad in margins], axis=3)

    # Cut each row into blocks of `step` pixels; a strip reads the blocks under its window.
    reach = math.ceil(window / step)
    width = (strips + reach - 1) * step
    x = jnp.pad(x[:, :, :width], ((0, 0), (0, 0), (0, max(0, width - x.shape[2])), (0, 0)))
    blocks = x.reshape(*x.shape[:2], -1, step * inputs)
    shifts = [
        blocks[
            :,
            i : i + (rows - 1) * stride + 1 : stride,
            j : j + strips,
            : (window - j * step) * inputs,
        ]
        for i in range(size)
        for j in range(reach)
    ]
    y = matmul(jnp.concatenate(shifts, axis=-1), band.reshape(-1, pixels * outputs))
    return y.reshape(len(x), rows, -1, outputs)[:, :, :columns]
