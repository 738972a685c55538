"""What all counting networks share: their outputs, their read-out and their loss."""

from typing import NamedTuple

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from zsc.config import DataConfig, ModelConfig, VentralConfig
from zsc.kernels.recurrence import leaky
from zsc.models.layers import Batch, dense, standard

LAYER = "layer "  # before the name of each sown layer, which its weights may have too


class Output(NamedTuple):
    """A recurrent network asked for `every` glimpse adds a first axis to all three."""

    hidden: Float[Array, "*glimpse scene unit"]
    map_logits: Float[Array, "*glimpse scene slot"]
    number_logits: Float[Array, "*glimpse scene count"]


class Counter(nn.Module):
    """A network that counts.

    Its batch holds some of `images` [scene, y, x], `contents` [glimpse, scene, value] and
    `positions` [glimpse, scene, 2], and for the loss `count` [scene] and `map` [scene, slot].
    """

    model: ModelConfig
    data: DataConfig
    ventral: VentralConfig | None
    dtype: DTypeLike

    def __call__(self, batch: Batch, train: bool = False, every: bool = False) -> Output:
        raise NotImplementedError

    def score(self, batch: Batch, train: bool) -> Batch:
        """Each scene's loss, and its cell of the confusion matrix [true, predicted].

        The loss is the cross-entropy of the count, plus the mean over slots of the map's binary
        cross-entropy with occupied slots weighted (slots − m) / (m + 2), m the mid-range count.
        """
        output, data = self(batch, train), self.data
        scenes = len(batch["count"])  # a user's network with other shapes would broadcast silently
        chex.assert_shape(output.number_logits, (scenes, len(data.counts)))
        truth = jax.nn.one_hot(batch["count"] - data.min_count, len(data.counts))
        loss = optax.softmax_cross_entropy(output.number_logits, truth)
        if self.model.map_loss:
            chex.assert_shape(output.map_logits, (scenes, data.slots))
            middle = (data.min_count + data.max_count) / 2
            weight = jnp.where(batch["map"], (data.slots - middle) / (middle + 2), 1.0)
            errors = optax.sigmoid_binary_cross_entropy(output.map_logits, batch["map"])
            loss += (weight * errors).mean(axis=-1)
        answer = jax.nn.one_hot(output.number_logits.argmax(axis=-1), len(data.counts))
        return {"loss": loss, "confusion": truth[:, :, None] * answer[:, None, :]}

    @nn.nowrap
    def named(self, name: str, x: Float[Array, "*glimpse scene unit"]) -> Array:
        """`x`, as a layer that `run.record` can read and `run.lesion` can silence."""
        if (silenced := self.silenced(name)) is not None:
            x = jnp.where(silenced, 0, x)
        self.sow("intermediates", LAYER + name, x)
        return x

    @nn.nowrap
    def silenced(self, name: str) -> Bool[Array, " unit"] | None:
        return self.get_variable("lesions", name)

    @nn.nowrap
    def pixels(self, luminance: Array) -> Array:
        luminance = luminance.astype(jnp.float32)
        return (standard(luminance) if self.model.standardise else luminance).astype(self.dtype)

    @nn.nowrap
    def read_out(self, hidden: Array, features: Array) -> Output:
        """The map, then the number without a bias; the number in float32."""
        map_logits = dense("map", features, self.data.slots).astype(jnp.float32)
        occupancy = jax.nn.sigmoid(map_logits) if self.model.map_loss else leaky(map_logits)
        number_logits = dense(
            "number", self.named("map", occupancy), len(self.data.counts), bias=False
        )
        return Output(hidden, map_logits, number_logits)
