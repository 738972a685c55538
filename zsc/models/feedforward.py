"""The controls that see the whole image at once."""

import flax.linen as nn
import jax.numpy as jnp

from zsc.kernels.recurrence import leaky
from zsc.models.counter import Counter, Output
from zsc.models.layers import Batch, Convolution, convolutions, dense, dropout


class CNN(Counter):
    @nn.compact
    def __call__(self, batch: Batch, train: bool = False, every: bool = False) -> Output:
        maps = self.model.maps
        layers = [Convolution(3, maps), Convolution(2, maps, pool=True), Convolution(2, maps)]
        x = self.named("features", convolutions(self.pixels(batch["images"]), layers))
        x = dropout(x, self.model.dropout, train)
        hidden = self.named("hidden", leaky(dense("hidden", x, self.model.hidden)))
        # The authors' CNN takes the map's logits after the activation, and has a number bias.
        map_logits = leaky(dense("map", hidden, self.data.slots)).astype(jnp.float32)
        number_logits = dense("number", self.named("map", map_logits), len(self.data.counts))
        return Output(hidden, map_logits, number_logits)


class MLP(Counter):
    @nn.compact
    def __call__(self, batch: Batch, train: bool = False, every: bool = False) -> Output:
        x = self.pixels(batch["images"]).reshape(len(batch["images"]), -1)
        for layer in range(1, 5):
            x = leaky(dense(f"hidden{layer}", x, self.model.hidden))
            x = self.named(f"hidden{layer}" if layer < 4 else "hidden", x)
        return self.read_out(x, dropout(x, self.model.dropout, train))
