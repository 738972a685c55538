"""The ventral stream: from one glimpse to its nearness to distracters and to targets."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from zsc.config import VentralConfig
from zsc.models.layers import Batch, convolutions, dense, dropout, leaky, standard
from zsc.stimuli.retina import retina

FEATURES = 10


class Ventral(nn.Module):
    config: VentralConfig
    shape: tuple[int, int]
    standardise: bool
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, glimpses: Float[Array, "... compact"], train: bool = False
    ) -> tuple[Float[Array, "... feature"], Float[Array, "... distracters_targets"]]:
        """The features that go on to the counter, and the proximities predicted from them."""
        config, x = self.config, glimpses.reshape(-1, glimpses.shape[-1]).astype(jnp.float32)
        x = retina(self.shape).expand((standard(x) if self.standardise else x).astype(self.dtype))
        layers = [(3, m, s, False) for m, s in zip(config.maps, config.strides, strict=True)]
        x = dropout(convolutions(x, layers), config.dropout, train)
        x = leaky(dense("hidden", x, config.hidden))
        features = leaky(dense("features", x, FEATURES)).reshape(*glimpses.shape[:-1], FEATURES)
        return features, dense("proximity", features.astype(jnp.float32), 2)

    def score(self, batch: Batch, train: bool) -> Batch:
        _, proximity = self(batch["glimpse"], train)
        return {"loss": ((proximity - batch["proximity"]) ** 2).mean(axis=-1)}
