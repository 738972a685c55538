"""The counting networks and the ventral network, in Flax Linen."""

import jax.numpy as jnp
from jax.typing import DTypeLike

from zsc.config import Config
from zsc.models.counter import Counter, Output
from zsc.models.feedforward import CNN, MLP
from zsc.models.recurrent import Recurrent
from zsc.models.ventral import Ventral

KINDS: dict[str, type[Counter]] = {"rnn": Recurrent, "cnn": CNN, "mlp": MLP}

__all__ = ["KINDS", "Counter", "Output", "Ventral", "counter"]


def counter(config: Config, dtype: DTypeLike = jnp.float32) -> Counter:
    """The counting network that `config` describes, computing in `dtype`."""
    return KINDS[config.model.kind](config.model, config.data, config.ventral, dtype)
