"""The dual-stream network. Its one-stream lesions are settings of it."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array

from zsc.kernels.recurrence import leaky
from zsc.kernels.tables import by_pixel
from zsc.models import layers
from zsc.models.counter import Counter, Output
from zsc.models.layers import Batch, dense, dropout
from zsc.models.ventral import Ventral
from zsc.stimuli.retina import retina


class DualStream(Counter):
    """
    position ── where ─┐              ┌──┐
                       ├─ joint ── recurrent ── out ── map ── number
    glimpse ─── what ──┘
    """

    @nn.compact
    def __call__(self, batch: Batch, train: bool = False, every: bool = False) -> Output:
        model = self.model
        streams = []
        if model.positions:
            streams.append(by_pixel(self.where, batch["positions"], self.data.shape))
        if model.contents != "none":
            streams.append(self.named("contents", self.what(batch, train)))
        joint = self.named("joint", leaky(layers.dense_on_streams("joint", streams, model.hidden)))
        steps, silenced = self.data.glimpses, self.silenced("hidden")
        hidden = layers.recurrent("recurrent", joint, steps, model.xavier, every, silenced)
        hidden = self.named("hidden", hidden)
        out = self.named("out", dense("out", hidden, model.hidden, model.xavier))
        return self.read_out(hidden, dropout(out, model.dropout, train))

    @nn.nowrap
    def where(self, positions: Array) -> Array:
        """The dorsal stream."""
        if self.model.standardise or self.model.spread:
            positions = (positions - 0.5) * 4
        layer = layers.edges if self.model.spread else dense
        x = layer("position", positions.astype(self.dtype), self.model.hidden // 2)
        return self.named("position", leaky(x))

    @nn.nowrap
    def what(self, batch: Batch, train: bool) -> Array:
        """The stream of contents."""
        model, units = self.model, self.model.hidden // 2
        activation = jnp.abs if model.unsigned else leaky
        if model.contents == "glimpses" and not model.cells:
            glimpses, eye = self.pixels(batch["contents"]), retina(self.data.shape)
            return activation(layers.dense_on_glimpses("contents", glimpses, eye, units))
        if model.contents == "image":
            x = self.pixels(batch["images"]).reshape(len(batch["images"]), -1)
        elif model.contents == "end-to-end" and self.ventral:
            inputs = self.data.shape, model.standardise, model.cells
            ventral = Ventral(self.ventral, *inputs, self.dtype, name="ventral")
            x, _ = ventral(batch["contents"], train)
        else:  # pooled cells, or a frozen ventral network's features
            x = batch["contents"].astype(self.dtype)
        return activation(dense("contents", x, units))
