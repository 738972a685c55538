"""One step of training the HCNN on labelled images: SGD with momentum, and no noise."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from zsc.hcnn import layers, nasr
from zsc.hcnn.layers import Maps, Weights

MOMENTUM = 0.9
NORM_MOMENTUM = 0.1  # of the running statistics, as in PyTorch
Arrays = dict[str, Array]


class State(NamedTuple):
    """Everything that a step changes, under the released key names and layouts."""

    parameters: Arrays
    statistics: Arrays
    velocity: Arrays

    def weights(self) -> Weights:
        """A state dict that `zsc.hcnn.load` reads."""
        return {key: np.asarray(v) for key, v in (self.parameters | self.statistics).items()}


def start(weights: Weights) -> State:
    """The state before the first step."""
    statistics = {key: jnp.array(value) for key, value in weights.items() if "running" in key}
    parameters = {key: jnp.array(value) for key, value in weights.items() if key not in statistics}
    return State(parameters, statistics, jax.tree.map(jnp.zeros_like, parameters))


@partial(jax.jit, donate_argnames="state")
def step(
    state: State, images: Maps, labels: Int[Array, " image"], rate: float
) -> tuple[State, Float[Array, ""]]:
    """Learn from one batch, and return its mean cross-entropy."""
    (loss, measured), gradients = jax.value_and_grad(_loss, has_aux=True)(
        state.parameters, images, labels
    )
    velocity, _ = optax.trace(MOMENTUM).update(gradients, optax.TraceState(state.velocity))
    parameters = optax.tree.add_scale(state.parameters, -rate, velocity)
    statistics = optax.incremental_update(measured, state.statistics, NORM_MOMENTUM)
    return State(parameters, statistics, velocity), loss


@jax.jit
def classify(state: State, images: Maps, keys: layers.Keys) -> Int[Array, " image"]:
    """The likeliest class, by the running statistics; with noise if there are `keys`."""
    weights = state.parameters | state.statistics
    blocks = [layers.freeze(weights, *names) for names in nasr.BLOCKS]
    *_, last = nasr.features(blocks, images, keys, len(blocks))
    return _logits(weights, last).argmax(axis=1)


def _loss(parameters: Arrays, images: Maps, labels: Array) -> tuple[Array, Arrays]:
    x = layers.standardise(images, nasr.MEAN, nasr.DEVIATION)
    measured: Arrays = {}
    for index in range(len(nasr.BLOCKS)):
        # Recomputed for the gradient: the first block's maps alone take 1.6 GB a batch of 256.
        x, statistics = jax.checkpoint(partial(_block, index))(parameters, x)
        measured |= statistics
    losses = optax.softmax_cross_entropy_with_integer_labels(_logits(parameters, x), labels)
    return losses.mean(), measured


def _block(index: int, parameters: Arrays, x: Maps) -> tuple[Maps, Arrays]:
    """A block normalised by its batch's own statistics, and those statistics."""
    convolution, norm = nasr.BLOCKS[index]
    x = layers.convolve(x, parameters[f"{convolution}.weight"].transpose(2, 3, 1, 0))
    x += parameters[f"{convolution}.bias"]
    mean, variance, samples = x.mean((0, 1, 2)), x.var((0, 1, 2)), x[..., 0].size
    x = (x - mean) * jax.lax.rsqrt(variance + layers.EPSILON)
    x = layers.inhibit(jax.nn.relu(x * parameters[f"{norm}.weight"] + parameters[f"{norm}.bias"]))
    return layers.halve(x) if index < nasr.POOLED else x, {
        f"{norm}.running_mean": mean,
        f"{norm}.running_var": variance * samples / (samples - 1),
    }


def _logits(parameters: Arrays, maps: Maps) -> Array:
    weight, bias = parameters[f"{nasr.HEAD}.weight"], parameters[f"{nasr.HEAD}.bias"]
    return maps.mean((1, 2)) @ weight.T + bias
