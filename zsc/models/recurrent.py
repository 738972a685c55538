"""The dual-stream network, and its one-stream lesions."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from zsc.models.counter import Counter, Output
from zsc.models.layers import SLOPE, Batch, Weights, affine, dense, dropout, leaky
from zsc.models.products import kernel_gradient, matmul, product
from zsc.models.ventral import Ventral
from zsc.stimuli.retina import retina


class Recurrent(Counter):
    """joint = f([position, contents]), hidden = f([joint, hidden]), then map and number."""

    @nn.compact
    def __call__(self, batch: Batch, train: bool = False, every: bool = False) -> Output:
        model, width = self.model, self.model.hidden
        streams = []
        if model.positions:
            positions = (batch["positions"] - 0.5) * 4 if model.standardise else batch["positions"]
            streams.append(dense("position", positions.astype(self.dtype), width // 2))
        if model.contents != "none":
            streams.append(self.embed_contents(batch, train, width // 2))
        joint = jnp.concatenate(jnp.broadcast_arrays(*streams), axis=-1)
        joint = leaky(dense("joint", leaky(joint), width))

        # The input half of the recurrent matrix is applied to all glimpses in one product.
        kernel, bias = Weights((2 * width, width), model.xavier, name="recurrent")()
        drive, feedback = affine(joint, kernel[:width], bias), kernel[width:].astype(self.dtype)
        if drive.ndim == 2:  # a whole image is embedded once, and fed at every glimpse
            drive = jnp.broadcast_to(drive, (self.data.glimpses, *drive.shape))
        hidden = states(drive, feedback) if every else last_state(drive, feedback)
        out = dense("out", hidden, width, model.xavier)
        return self.read_out(hidden, dropout(out, model.dropout, train))

    @nn.nowrap
    def embed_contents(self, batch: Batch, train: bool, units: int) -> Array:
        shape, contents = self.data.shape, self.model.contents
        if contents == "glimpses":
            kernel, bias = Weights((math.prod(shape), units), name="contents")()
            folded = retina(shape).fold(kernel.astype(self.dtype), matmul)
            return affine(self.pixels(batch["contents"]), folded, bias)
        if contents == "image":
            x = self.pixels(batch["images"]).reshape(len(batch["images"]), -1)
        elif contents == "end-to-end" and self.ventral:
            ventral = Ventral(
                self.ventral, shape, self.model.standardise, self.dtype, name="ventral"
            )
            x, _ = ventral(batch["contents"], train)
        else:
            x = batch["contents"].astype(self.dtype)
        return dense("contents", x, units)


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


@jax.custom_vjp
def last_state(
    drive: Float[Array, "glimpse scene unit"], feedback: Float[Array, "unit unit"]
) -> Float[Array, "scene unit"]:
    """`states(...)[-1]`, with the gradient of `feedback` taken in one product.

    Differentiating the scan would add that gradient up glimpse by glimpse, in the compute dtype.
    """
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


last_state.defvjp(_forward, _backward)
