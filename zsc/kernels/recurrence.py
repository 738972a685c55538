"""The recurrence of the dual-stream network, and its gradient."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from zsc.kernels.products import kernel_gradient, product, tuned

SLOPE = 0.1


def leaky(x: Array) -> Array:
    return jax.nn.leaky_relu(x, SLOPE)


def states(
    drive: Float[Array, "glimpse scene unit"], feedback: Float[Array, "unit unit"]
) -> Float[Array, "glimpse scene unit"]:
    """h[t] = leaky(drive[t] + h[t − 1] @ feedback), from a state of zero."""
    last, earlier = _unroll(drive, feedback)
    return jnp.concatenate([earlier, last[None]])


def _unroll(drive: Array, feedback: Array) -> tuple[Array, Array]:
    """The last state, and all before it."""

    def glimpse(hidden: Array, index: Array) -> tuple[Array, Array]:
        return leaky(drive[index] + product(hidden, feedback)), hidden

    return jax.lax.scan(glimpse, leaky(drive[0]), jnp.arange(1, len(drive)))


def last_state(
    drive: Float[Array, "glimpse scene unit"], feedback: Float[Array, "unit unit"]
) -> Float[Array, "scene unit"]:
    """`states(...)[-1]`. Tuned, it takes the gradient of `feedback` in one product.

    Differentiating the scan would add that gradient up glimpse by glimpse, in the compute dtype.
    """
    return _tuned_last_state(drive, feedback) if tuned.value else _unroll(drive, feedback)[0]


@jax.custom_vjp
def _tuned_last_state(drive: Array, feedback: Array) -> Array:
    return _unroll(drive, feedback)[0]


def _forward(drive: Array, feedback: Array) -> tuple[Array, tuple[Array, ...]]:
    last, earlier = _unroll(drive, feedback)
    return last, (last, earlier, feedback)


def _backward(saved: tuple[Array, ...], gradient: Array) -> tuple[Array, Array]:
    last, earlier, feedback = saved

    def through_leaky(gradient: Array, hidden: Array) -> Array:
        return jnp.where(hidden >= 0, gradient, SLOPE * gradient)

    def glimpse(later: Array, hidden: Array) -> tuple[Array, Array]:
        return through_leaky(product(later, feedback, "so,io->si"), hidden), later

    first, rest = jax.lax.scan(glimpse, through_leaky(gradient, last), earlier, reverse=True)
    return jnp.concatenate([first[None], rest]), kernel_gradient(earlier, rest)


_tuned_last_state.defvjp(_forward, _backward)
