"""Training for one seed. Nothing here knows that there are others."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import attrs
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Int

from zsc.config import TrainConfig
from zsc.devices import training_precision
from zsc.kernels.products import tuned
from zsc.models import Counter, Ventral
from zsc.models.layers import Batch
from zsc.training.optimizers import Rates, optimizer, schedule

SEQUENCES = ("contents", "positions")  # [scene, glimpse, ...] in data, glimpse first in a batch
_WEIGHTS, _EPOCHS, _STEPS = range(3)  # a seed's random streams


class State(NamedTuple):
    seed: Array
    rates: Rates
    params: Any
    moments: Any


def take(data: Batch, rows: Int[Array, " scene"], key: Array | None = None) -> Batch:
    """A batch. With a key, all its scenes get one new order of glimpses."""
    batch = {}
    for name, array in data.items():
        index: Any = rows
        if name in SEQUENCES:
            order = jnp.arange(array.shape[1])
            if key is not None:
                order = jax.random.permutation(key, order)
            index = rows, order[:, None]
        batch[name] = array.at[index].get(mode="promise_in_bounds")
    return batch


def _key(seed: Array, stream: int, index: Array | int = 0) -> Array:
    root = jax.random.key(seed, impl="threefry2x32")  # other generators ignore all keys but one
    return jax.random.fold_in(jax.random.fold_in(root, stream), index)


def initial_params(network: Counter | Ventral, seed: Array, data: Batch) -> Any:
    batch = take(data, jnp.zeros(1, jnp.int32))
    return network.init(_key(seed, _WEIGHTS), batch, False, method="score")["params"]


def total_steps(train: TrainConfig, size: int) -> int:
    return train.epochs * max(1, size // train.batch_size)  # the short last batch is dropped


@dataclass(frozen=True)
class Learner:
    """All that a compiled training program depends on."""

    network: Counter | Ventral
    train: TrainConfig
    size: int  # training examples

    @property
    def batch_size(self) -> int:
        return min(self.train.batch_size, self.size)

    @property
    def steps_per_epoch(self) -> int:
        return self.steps // self.train.epochs

    @property
    def steps(self) -> int:
        return total_steps(self.train, self.size)

    @classmethod
    def of(cls, network: Counter | Ventral, train: TrainConfig, size: int) -> "Learner":
        """Leaves out the rates, which are traced, so that all rates share one program."""
        return cls(network, attrs.evolve(train, learning_rate=1, weight_decay=0), size)

    def start(self, seed: Array, rates: Rates, data: Batch) -> State:
        params = initial_params(self.network, seed, data)
        return State(seed, rates, params, optimizer(self.train, rates).init(params))

    def shuffle(self, seed: Array, epoch: Array) -> Int[Array, "step scene"]:
        """The rows of each batch of an epoch."""
        rows = jax.random.permutation(_key(seed, _EPOCHS, epoch), self.size)
        return rows[: self.steps_per_epoch * self.batch_size].reshape(-1, self.batch_size)

    def loss(self, params: Any, batch: Batch, key: Array) -> tuple[Array, Batch]:
        """The batch's mean loss with dropout on, and its summed scores."""
        with tuned(True):
            scores: Any = self.network.apply(
                {"params": params}, batch, True, method="score", rngs={"dropout": key}
            )
        return scores["loss"].mean(), jax.tree.map(lambda x: x.sum(axis=0), scores)

    def step(self, state: State, data: Batch, rows: Array, step: Array) -> tuple[State, Batch]:
        """One update. Also returns the batch's summed scores from before it."""
        order_key, dropout_key = jax.random.split(_key(state.seed, _STEPS, step))
        batch = take(data, rows, order_key if self.train.reorder else None)
        gradients, scores = jax.grad(self.loss, has_aux=True)(state.params, batch, dropout_key)
        rate = state.rates.learning_rate * schedule(self.train, step, self.steps_per_epoch)
        rule = optimizer(self.train, state.rates._replace(learning_rate=rate))
        updates, moments = rule.update(gradients, state.moments, state.params)
        params = optax.apply_updates(state.params, updates)
        return state._replace(params=params, moments=moments), scores

    def advance(
        self, state: State, data: Batch, rows: Int[Array, "step scene"], first: Array
    ) -> tuple[State, Batch]:
        """Consecutive steps, from step number `first`."""
        steps = first + jnp.arange(len(rows))
        with jax.default_matmul_precision(training_precision()):
            return jax.lax.scan(lambda state, x: self.step(state, data, *x), state, (rows, steps))

    def evaluate(self, params: Any, data: Batch) -> Batch:
        """Scores summed over every example of a split, without dropout."""
        size = len(next(iter(data.values())))
        width = min(self.batch_size, size)

        def total(rows: Array) -> Batch:
            batch = take(data, jnp.minimum(rows, size - 1))
            scores: Any = self.network.apply({"params": params}, batch, False, method="score")
            padding = rows >= size
            for name, each in scores.items():
                mask = jnp.expand_dims(padding, range(1, each.ndim))
                scores[name] = jnp.where(mask, 0, each).sum(axis=0)
            return scores

        pages = jnp.arange(math.ceil(size / width) * width).reshape(-1, width)
        return jax.tree.map(lambda x: x.sum(axis=0), jax.lax.map(total, pages))
