"""The networks and their loss in the plainest Linen, for the tests to compare with."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from zsc import models
from zsc.counting.settings import resolve
from zsc.stimuli.retina import retina
from zsc.training.inputs import Encoder
from zsc.training.learner import initial_params

TINY = {"data.grid": 3, "data.glimpses": 7, "model.hidden": 8, "model.maps": 3, "model.dropout": 0}
TINY |= {"ventral.maps": (2, 2, 2), "ventral.hidden": 6, "ventral.dropout": 0}


def assert_close(ours, theirs, tolerance=1e-4):
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert a.shape == b.shape
        assert np.linalg.norm(a - b) <= tolerance * np.linalg.norm(b)


def example(model="dual-stream", scenes=16, **overrides):
    """A tiny network's config, its initial weights, and random data."""
    config = resolve("simple", model, "paper", overrides, shared=TINY)
    encoder, rng = Encoder(config), np.random.default_rng(0)
    data = {k: rng.random(v.shape).astype(v.dtype) for k, v in encoder.shapes(scenes).items()}
    data |= {"count": np.arange(scenes) % 5 + 1, "map": rng.random((scenes, 9)) < 0.3}
    data |= encoder.positions(rng.integers(0, (24, 27), (scenes, 7, 2)))
    data = jax.tree.map(jnp.asarray, data)
    return config, jax.jit(initial_params, static_argnums=0)(models.counter(config), 0, data), data


def leaky(x):
    return nn.leaky_relu(x, 0.1)


class Glimpse(nn.Module):
    @nn.compact
    def __call__(self, hidden, streams):
        position, glimpse = streams
        width = hidden.shape[-1]
        where = leaky(nn.Dense(width // 2, name="position")(position))
        what = leaky(nn.Dense(width // 2, name="contents")(glimpse))
        joint = leaky(nn.Dense(width, name="joint")(jnp.hstack([where, what])))
        hidden = leaky(nn.Dense(width, name="recurrent")(jnp.hstack([joint, hidden])))
        map_logits = nn.Dense(9, name="map")(nn.Dense(width, name="out")(hidden))
        number_logits = nn.Dense(5, use_bias=False, name="number")(nn.sigmoid(map_logits))
        return hidden, models.Output(hidden, map_logits, number_logits)


def plain_counter(params, batch):
    """The dual stream's output after every glimpse."""
    whole = retina((27, 24)).expand(batch["contents"].astype(jnp.float32))
    streams = batch["positions"], whole.reshape(*whole.shape[:2], -1)
    network = nn.scan(Glimpse, variable_broadcast="params", split_rngs={"params": False})()
    return network.apply({"params": params}, jnp.zeros((whole.shape[1], 8)), streams)[1]


def plain_loss(params, batch):
    _, map_logits, number_logits = (x[-1] for x in plain_counter(params, batch))
    number = -nn.log_softmax(number_logits)[jnp.arange(len(map_logits)), batch["count"] - 1]
    weight = (9 - 3) / (3 + 2)
    occupied, empty = -weight * nn.log_sigmoid(map_logits), -nn.log_sigmoid(-map_logits)
    return number.mean() + jnp.where(batch["map"], occupied, empty).mean()


def plain_convolutions(params, images, pool_after=None):
    x = images[..., None]
    for name in ("conv1", "conv2", "conv3"):
        size, _, _, maps = params[name]["kernel"].shape
        x = leaky(nn.Conv(maps, (size, size), padding="VALID").apply({"params": params[name]}, x))
        x = nn.max_pool(x, (2, 2), (2, 2)) if name == pool_after else x
    return x.reshape(len(x), -1)
