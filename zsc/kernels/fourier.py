"""Same-padded convolution in the frequency domain, written as five real matrix products.

A tile's discrete Fourier transform turns a k × k convolution into one complex product over
channels per frequency. The input is real, so half the row frequencies suffice; and a complex
product needs only three real ones:

    (a + ib)(c + id) = (1 − i)·ac + (−1 − i)·bd + i·(a + b)(c + d).

That is about 2.5 multiplications an output in place of k², at the cost of larger kernels, which
is a good trade for frozen weights on a CPU.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

TILE = 28
# z's three parts (re, im, re + im) are the real parts of z times these.
SPLIT = np.array([1, -1j, 1 - 1j])
MERGE = np.array([1 - 1j, -1 - 1j, 1j])
RE_IM = np.array([1, 1j])


class Spectrum(NamedTuple):
    """A transformed kernel, with the matrices that take a tile there and back."""

    kernel: Float[Array, "u*v*3 in out"]
    rows: Float[Array, "u*2 window"]
    columns: Float[Array, "v*3 2*window"]
    columns_back: Float[Array, "2*tile v*3"]
    rows_back: Float[Array, "tile u*2"]


def transform(kernel: Float[Array, "k k in out"], size: int) -> Spectrum:
    """Prepare `kernel` for inputs of `size` × `size`: at most one tile, or a whole number."""
    k, _, inputs, outputs = kernel.shape
    tile = min(size, TILE)
    if size == tile:  # one tile: both margins wrap around onto the same zeros
        period, positions = size + k // 2, np.arange(size) + k // 2
    else:
        period, positions = tile + k - 1, np.arange(tile + k - 1)
    half = period // 2 + 1
    wave = np.exp(2j * np.pi * np.outer(np.arange(period), np.arange(period)) / period)
    forward, back, taps = wave[:, positions].conj(), wave[:, :tile] / period, wave[:, :k]
    mirrored = np.where(2 * np.arange(half) % period == 0, 1, 2)

    def real(formula: str, height: int, *factors: np.ndarray) -> Array:
        return jnp.asarray(np.einsum(formula, *factors).real.reshape(height, -1), jnp.float32)

    basis = real("ui,vj,s->uvsij", half * period * 3, taps[:half], taps, SPLIT)
    return Spectrum(
        jnp.tensordot(basis, kernel.reshape(k * k, inputs, outputs), 1),
        real("uy,p->upy", 2 * half, forward[:half], RE_IM.conj()),
        real("vx,s,p->vspx", 3 * period, forward, SPLIT, RE_IM),
        real("vx,s,p->pxvs", 2 * tile, back, MERGE, RE_IM.conj()),
        real("uy,u,p->yup", tile, back[:half], mirrored, RE_IM),
    )


def convolve(
    x: Float[Array, "image size size in"], spectrum: Spectrum
) -> Float[Array, "image size size out"]:
    """Equal to a stride-1 `lax.conv_general_dilated` with "SAME" padding, up to rounding."""
    images, size, _, inputs = x.shape
    half, window = len(spectrum.rows) // 2, spectrum.rows.shape[1]
    tile = len(spectrum.rows_back)
    margin, starts = (window - tile) // 2, range(0, size, tile)

    def each_row(matrix: Array, values: Array) -> Array:
        # Broadcast by hand: a batched product spares XLA two transposes of `values`.
        stacked = jnp.broadcast_to(matrix, (half, *matrix.shape))
        return stacked @ values.reshape(half, matrix.shape[1], -1)

    x = jnp.pad(x.transpose(1, 2, 0, 3), ((margin, margin), (margin, margin), (0, 0), (0, 0)))
    x = jnp.stack([x[i : i + window, j : j + window] for i in starts for j in starts], axis=2)
    x = each_row(spectrum.columns, spectrum.rows @ x.reshape(window, -1))
    x = x.reshape(len(spectrum.kernel), -1, inputs) @ spectrum.kernel
    x = spectrum.rows_back @ each_row(spectrum.columns_back, x).reshape(2 * half, -1)
    x = x.reshape(tile, tile, len(starts), len(starts), images, -1)
    return x.transpose(4, 2, 0, 3, 1, 5).reshape(images, size, size, -1)
