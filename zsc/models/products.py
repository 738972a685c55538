"""Matrix products and convolutions, in the forms that XLA runs fast."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from zsc.devices import on_cpu


def kernel_gradient(
    x: Float[Array, "... inputs"], gradient: Float[Array, "... outputs"]
) -> Float[Array, "inputs outputs"]:
    """xᵀ @ gradient. For a narrow layer, XLA:CPU computes the transpose up to 4 times as fast."""
    x, gradient = (array.reshape(-1, array.shape[-1]) for array in (x, gradient))
    if on_cpu() and x.shape[1] > gradient.shape[1]:
        return jax.lax.optimization_barrier(gradient.T @ x).T
    return x.T @ gradient


@jax.custom_vjp
def matmul(
    x: Float[Array, "... inputs"], kernel: Float[Array, "inputs outputs"]
) -> Float[Array, "... outputs"]:
    return (x.reshape(-1, x.shape[-1]) @ kernel).reshape(*x.shape[:-1], -1)


matmul.defvjp(
    lambda x, kernel: (matmul(x, kernel), (x, kernel)),
    lambda saved, gradient: (matmul(gradient, saved[1].T), kernel_gradient(saved[0], gradient)),
)


def convolve(
    x: Float[Array, "image y x inputs"],
    kernel: Float[Array, "size size inputs outputs"],
    stride: int,
) -> Float[Array, "image new_y new_x outputs"]:
    """A valid convolution as one product with shifted copies; `lax.conv` is slow to train."""
    size = len(kernel)
    rows, columns = (side - size + 1 for side in x.shape[1:3])
    shifts = [
        x[:, i : i + rows : stride, j : j + columns : stride]
        for i in range(size)
        for j in range(size)
    ]
    return matmul(jnp.concatenate(shifts, axis=-1), kernel.reshape(-1, kernel.shape[-1]))
