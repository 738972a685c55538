"""A dense layer on whole glimpses, computed from their compact form in half the arithmetic."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from zsc.kernels.products import matmul
from zsc.stimuli.retina import Retina


def fold(eye: Retina, kernel: Float[Array, "angle_ring out"]) -> Float[Array, "compact out"]:
    """`compact @ fold(eye, kernel)` is `eye.expand(compact).ravel() @ kernel`."""
    inner_rings = eye.inner.shape[1] // eye.shape[0]
    parts = jnp.split(kernel.reshape(*eye.shape, -1), [inner_rings], axis=1)
    inner, outer = (part.reshape(-1, kernel.shape[-1]) for part in parts)
    return jnp.concatenate([matmul(jnp.asarray(eye.inner, kernel.dtype), inner), outer])
