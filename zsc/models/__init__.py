"""The counting networks and the ventral network, in Flax Linen."""

import jax.numpy as jnp
from jax.typing import DTypeLike

from zsc.config import Config
from zsc.errors import ZscError
from zsc.models.counter import Counter, Output
from zsc.models.dual_stream import DualStream
from zsc.models.feedforward import CNN, MLP
from zsc.models.ventral import Ventral

KINDS: dict[str, type[Counter]] = {"rnn": DualStream, "cnn": CNN, "mlp": MLP}


def counter(config: Config, dtype: DTypeLike = jnp.float32) -> Counter:
    """The counting network that `config` describes, computing in `dtype`."""
    if config.model.kind not in KINDS:
        raise ZscError(
            f"unknown network {config.model.kind!r}; choose from {', '.join(KINDS)}, "
            "or give it to zsc.add_model first"
        )
    return KINDS[config.model.kind](config.model, config.data, config.ventral, dtype)
