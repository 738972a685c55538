"""The dual-stream network, and its one-stream lesions."""

import math

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array

from zsc.config import DataConfig
from zsc.devices import on_cpu
from zsc.kernels.products import matmul
from zsc.kernels.recurrence import last_state, states
from zsc.models.counter import Counter, Output
from zsc.models.layers import Batch, Edges, Weights, affine, dense, dropout, leaky
from zsc.models.ventral import Ventral
from zsc.stimuli.retina import retina


def tables_positions(data: DataConfig, batch_size: int) -> bool:
    """Training fixates whole pixels, so a large batch repeats them; a CPU computes each once."""
    return on_cpu() and data.glimpses * batch_size > 2 * math.prod(data.shape)


class Recurrent(Counter):
    """joint = f([position, contents]), hidden = f([joint, hidden]), then map and number."""

    @nn.compact
    def __call__(self, batch: Batch, train: bool = False, every: bool = False) -> Output:
        model, width = self.model, self.model.hidden
        joint = leaky(self.join_streams(batch, train))

        # The input half of the recurrent matrix is applied to all glimpses in one product.
        kernel, bias = Weights((2 * width, width), model.xavier, name="recurrent")()
        drive, feedback = affine(joint, kernel[:width], bias), kernel[width:].astype(self.dtype)
        if drive.ndim == 2:  # a whole image is embedded once, and fed at every glimpse
            drive = jnp.broadcast_to(drive, (self.data.glimpses, *drive.shape))
        hidden = states(drive, feedback) if every else last_state(drive, feedback)
        out = dense("out", hidden, width, model.xavier)
        return self.read_out(hidden, dropout(out, model.dropout, train))

    @nn.nowrap
    def join_streams(self, batch: Batch, train: bool) -> Array:
        """The joint layer, before its activation."""
        model, units = self.model, self.model.hidden // 2
        streams = []
        if model.contents != "none":
            activation = jnp.abs if model.unsigned else leaky
            streams.append(activation(self.embed_contents(batch, train, units)))
        if model.positions:
            positions = batch["positions"]
            if train and tables_positions(self.data, positions.shape[1]):
                return self.join_by_table(positions, streams)
            streams.insert(0, leaky(self.embed_positions(positions)))
        joint = jnp.concatenate(jnp.broadcast_arrays(*streams), axis=-1)
        return dense("joint", joint, model.hidden)

    @nn.nowrap
    def join_by_table(self, positions: Array, contents: list[Array]) -> Array:
        """The same, with the positions' share looked up in a table of every pixel."""
        units, size = self.model.hidden // 2, self.data.shape[::-1]
        kernel, bias = Weights((units * (1 + len(contents)), self.model.hidden), name="joint")()
        pixels = jnp.indices(size).reshape(2, -1).T / jnp.array(size)
        table = affine(leaky(self.embed_positions(pixels)), kernel[:units], bias)
        x, y = jnp.moveaxis(jnp.round(positions * jnp.array(size)).astype(int), -1, 0)
        others = [matmul(stream, kernel[units:]) for stream in contents]
        return sum(others, table[x * size[1] + y])

    @nn.nowrap
    def embed_positions(self, positions: Array) -> Array:
        centred = self.model.standardise or self.model.spread
        positions = (positions - 0.5) * 4 if centred else positions
        weights = Edges if self.model.spread else Weights
        kernel, bias = weights((2, self.model.hidden // 2), name="position")()
        return affine(positions.astype(self.dtype), kernel, bias)

    @nn.nowrap
    def embed_contents(self, batch: Batch, train: bool, units: int) -> Array:
        shape, contents = self.data.shape, self.model.contents
        if contents == "glimpses" and not self.model.cells:
            kernel, bias = Weights((math.prod(shape), units), name="contents")()
            folded = retina(shape).fold(kernel.astype(self.dtype), matmul)
            return affine(self.pixels(batch["contents"]), folded, bias)
        if contents == "image":
            x = self.pixels(batch["images"]).reshape(len(batch["images"]), -1)
        elif contents == "end-to-end" and self.ventral:
            inputs = shape, self.model.standardise, self.model.cells
            ventral = Ventral(self.ventral, *inputs, self.dtype, name="ventral")
            x, _ = ventral(batch["contents"], train)
        else:
            x = batch["contents"].astype(self.dtype)
        return dense("contents", x, units)
