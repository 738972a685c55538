"""Matrix products and their gradients, in the forms that XLA runs fast."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from zsc.devices import on_cpu

LARGE = 2**21  # a matrix with more values is transposed a few rows at a time
# Training takes its gradients `with tuned(True)`, which turns on the hand-written backward passes
# and the table of positions. Anywhere else the networks are plain JAX, and `jax.jvp` works on them.
tuned = jax.make_user_context(default_value=False)


def product(a: Array, b: Array, axes: str = "...i,io->...o") -> Array:
    """An einsum that heeds `jax.default_matmul_precision("bfloat16")` on the CPU too.

    XLA:CPU uses its bfloat16 kernels only for a float32 result, and only where no transpose feeds
    the product: so transpose `b` by `axes`.
    """
    dtype = a.dtype
    if on_cpu() and jax.default_matmul_precision.value == "bfloat16":
        a, b = a.astype(jnp.bfloat16), b.astype(jnp.bfloat16)
    return jnp.einsum(axes, a, b, preferred_element_type=dtype)


def kernel_gradient(
    x: Float[Array, "... inputs"], gradient: Float[Array, "... outputs"]
) -> Float[Array, "inputs outputs"]:
    """xᵀ @ gradient. The CPU has to copy one of the two into its transpose: the narrower."""
    x, gradient = (array.reshape(-1, array.shape[-1]) for array in (x, gradient))
    if not on_cpu():
        return x.T @ gradient
    (rows, inputs), outputs = x.shape, gradient.shape[1]
    if inputs > outputs:
        return jax.lax.optimization_barrier(kernel_gradient(gradient, x)).T
    # A narrow product does little with each value of `gradient`, so keep those in the cache.
    pieces = rows // 512 if inputs <= 64 <= outputs // 8 and rows % 512 == 0 else 1
    x = jax.lax.optimization_barrier(x)  # what makes x would be slow inside the transposition
    blocks = x.reshape(-1, math.gcd(rows, 16), inputs)
    # XLA's own transposition reads a whole column at a time, which thrashes the cache when large.
    blocks = jax.lax.map(jnp.transpose, blocks) if x.size > LARGE else blocks.mT
    blocks = blocks.reshape(pieces, -1, *blocks.shape[1:])
    turned = blocks.swapaxes(1, 2).reshape(pieces, inputs, -1)
    return product(turned, gradient.reshape(pieces, -1, outputs), "pir,pro->pio").sum(axis=0)


def matmul(
    x: Float[Array, "... inputs"], kernel: Float[Array, "inputs outputs"]
) -> Float[Array, "... outputs"]:
    """`x @ kernel`."""
    return _tuned_matmul(x, kernel) if tuned.value else _matmul(x, kernel)


def _matmul(x: Array, kernel: Array) -> Array:
    return product(x.reshape(-1, x.shape[-1]), kernel).reshape(*x.shape[:-1], -1)


def _backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    x, kernel = saved
    back = product(gradient.reshape(-1, gradient.shape[-1]), kernel, "ro,io->ri")
    return back.reshape(x.shape), kernel_gradient(x, gradient)


_tuned_matmul = jax.custom_vjp(_matmul)
_tuned_matmul.defvjp(lambda x, kernel: (_matmul(x, kernel), (x, kernel)), _backward)
