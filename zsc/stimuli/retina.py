"""Log-polar glimpses, equal to scikit-image's `warp_polar`.

At whole-pixel fixations the warp is one fixed bilinear stencil. Its inner rings read the same few
pixels many times over, so a glimpse is stored in *compact* form: those pixels, then the samples of
the outer rings. That is half the values, and the glimpse is a fixed linear function of them.
"""

from dataclasses import dataclass
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int


@dataclass(frozen=True, eq=False)
class Retina:
    """The stencil for one image shape. Offsets index the flat, edge-padded image."""

    shape: tuple[int, int]
    margin: int
    pixels: Int[np.ndarray, " pixel"]  # offsets that the inner rings read
    inner: Float[np.ndarray, "pixel angle_ring"]  # their weight in each inner sample
    corners: Int[np.ndarray, "4 angle_ring"]  # offsets that each outer sample reads
    weights: Float[np.ndarray, "4 angle_ring"]

    @property
    def size(self) -> int:
        """Values in a compact glimpse."""
        return len(self.pixels) + self.corners.shape[1]

    def sample(
        self, images: Float[Array, "image y x"], fixations: Int[Array, "image glimpse 2"]
    ) -> Float[Array, "image glimpse compact"]:
        stride = self.shape[1] + 2 * self.margin

        def one(image: Array, points: Array) -> Array:
            flat = jnp.pad(image, self.margin, mode="edge").ravel()
            centre = (points[:, 1:] + self.margin) * stride + points[:, :1] + self.margin

            def read(offsets: np.ndarray) -> Array:
                return flat.at[centre + offsets].get(
                    mode="promise_in_bounds", wrap_negative_indices=False
                )

            outer = sum(read(c) * w for c, w in zip(self.corners, self.weights, strict=True))
            return jnp.concatenate([read(self.pixels), outer], axis=-1)

        return jax.vmap(one)(images, fixations)

    def expand(self, compact: Float[Array, "... compact"]) -> Float[Array, "... angle ring"]:
        pixels, outer = jnp.split(compact, [len(self.pixels)], axis=-1)
        parts = (pixels @ self.inner.astype(compact.dtype), outer)
        return jnp.concatenate([p.reshape(*p.shape[:-1], self.shape[0], -1) for p in parts], -1)


def radii(shape: tuple[int, int]) -> Float[np.ndarray, " ring"]:
    """In pixels, log-spaced up to half the image's diagonal."""
    return (np.hypot(*shape) / 2) ** (np.arange(shape[1]) / shape[1])


@cache
def retina(shape: tuple[int, int]) -> Retina:
    """Rows of a glimpse are angles, and columns are rings."""
    rows, columns = shape
    margin = int(np.hypot(rows, columns) / 2) + 2
    rings = radii(shape)
    angles = 2 * np.pi * np.arange(rows)[:, None] / rows
    (y, down), (x, right) = (np.divmod(rings * f(angles), 1) for f in (np.sin, np.cos))
    stride = columns + 2 * margin
    corners = np.array([y * stride + x + step for step in (0, 1, stride, stride + 1)], np.int32)
    weights = np.array([v * h for v in (1 - down, down) for h in (1 - right, right)], np.float32)

    cut = min(range(1, columns), key=lambda k: len(np.unique(corners[..., :k])) - rows * k)
    pixels, which = np.unique(corners[..., :cut].reshape(4, -1), return_inverse=True)
    # Tensor cores want sizes in multiples of 16; the extra pixels have no weight.
    pixels = np.pad(pixels, (0, -(len(pixels) + rows * (columns - cut)) % 16))
    inner = np.zeros((len(pixels), rows * cut), np.float32)
    inner[which, np.arange(rows * cut)] = weights[..., :cut].reshape(4, -1)
    outer = (array[..., cut:].reshape(4, -1) for array in (corners, weights))
    return Retina(shape, margin, pixels, inner, *outer)
