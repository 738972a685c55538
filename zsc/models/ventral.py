"""The ventral stream: from one glimpse to its nearness to distracters and to targets."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from zsc.config import VentralConfig
from zsc.config.schema import GENERATED
from zsc.kernels.recurrence import leaky
from zsc.models.layers import Batch, Convolution, convolutions, dense, dropout, standard
from zsc.stimuli.cells import pooling
from zsc.stimuli.retina import retina

FEATURES = 10


class Ventral(nn.Module):
    config: VentralConfig
    shape: tuple[int, int]
    standardise: bool
    cells: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, glimpses: Float[Array, "... value"], train: bool = False
    ) -> tuple[Float[Array, "... feature"], Float[Array, "... output"]]:
        """The features that go on to the counter, and the proximities predicted from them."""
        config = self.config
        x = glimpses.reshape(-1, glimpses.shape[-1]).astype(jnp.float32)
        if config.letters == GENERATED and not self.cells:  # cells are centred already
            x -= x.mean(axis=-1, keepdims=True)  # so that new luminances look like the old
        x = (standard(x) if self.standardise and not self.cells else x).astype(self.dtype)
        if config.maps:
            layers = [
                Convolution(3, *sizes) for sizes in zip(config.maps, config.strides, strict=True)
            ]
            x = convolutions(self.whole(x), layers)
        if config.templates:
            # A template answers alike to a light letter on dark and a dark letter on light.
            x = jnp.abs(dense("templates", x, config.templates))
            x = leaky(dense("parts", x, config.hidden))
        x = dropout(x, config.dropout, train)
        x = leaky(dense("hidden", x, config.hidden))
        features = leaky(dense("features", x, FEATURES)).reshape(*glimpses.shape[:-1], FEATURES)
        return features, dense("proximity", features.astype(jnp.float32), config.outputs)

    @nn.nowrap
    def whole(self, x: Float[Array, "glimpse value"]) -> Float[Array, "glimpse angle ring"]:
        """The log-polar images of glimpses that are stored as cells, or in compact form."""
        if not self.cells:
            return retina(self.shape).expand(x)
        unpooling = pooling(self.shape, self.cells).T.astype(x.dtype)
        return (x @ unpooling).reshape(-1, *self.shape)

    def score(self, batch: Batch, train: bool) -> Batch:
        _, proximity = self(batch["glimpse"], train)
        return {"loss": ((proximity - batch["proximity"]) ** 2).mean(axis=-1)}
