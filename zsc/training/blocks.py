"""Many seeds at once: the one place where training is mapped over seeds and devices."""

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from zsc import devices
from zsc.models.layers import Batch
from zsc.store.arrays import Arrays, nbytes
from zsc.store.checkpoints import Snapshot
from zsc.training.learner import Learner, State, take
from zsc.training.optimizers import Rates

Data = dict[str, Batch]  # by split; "train" is trained on, and the rest are tested each epoch
_DISPATCH = threading.Lock()  # so that one thread compiles a program and the others wait for it


class Seed(NamedTuple):
    """One seed and its training so far.

    Its scores are sums under "<split>/<score>": a row for each step of "train", and a row for each
    epoch of the other splits.
    """

    number: int
    rates: Rates
    saved: Snapshot = Snapshot()


class _Programs(NamedTuple):
    start: Callable
    shuffle: Callable
    advance: Callable
    evaluate: Callable


def _sharding(*axes: str) -> NamedSharding:
    return NamedSharding(Mesh(np.array(jax.local_devices()), ("seed",)), PartitionSpec(*axes))


@lru_cache(maxsize=8)
def _programs(learner: Learner) -> _Programs:
    jit = partial(jax.jit, out_shardings=_sharding("seed"))
    # `start` runs once a block, and compiles in less than half the time if it is optimised less.
    hasty = {"xla_backend_optimization_level": 1} if devices.on_cpu() else None
    return _Programs(
        start=jit(jax.vmap(learner.start, (0, 0, None)), compiler_options=hasty),
        shuffle=jit(jax.vmap(learner.shuffle, (0, None))),
        advance=jit(jax.vmap(learner.advance, (0, None, 0, None)), donate_argnums=0),
        evaluate=jit(jax.vmap(learner.evaluate, (0, None))),
    )


def place(data: dict[str, Arrays]) -> Data:
    """Put data on every device, once. The CPU reads memory maps where they lie."""
    return jax.device_put(data, _sharding())


def outline(learner: Learner, train: Batch) -> State:
    """The shapes of one seed's state. `train` too may be shapes alone."""
    return _started.eval_shape(learner, _shapes(train))


def seed_bytes(learner: Learner, train: Batch) -> int:
    """A generous estimate of the device memory that training one seed takes."""
    state = outline(learner, train)
    saved = _saved_for_backward.eval_shape(learner, state.params, _shapes(train))
    return 2 * (nbytes(state) + nbytes(saved))


def _shapes(data: Batch) -> Any:
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), data)


# These two never run: `jit` only remembers their traces, which are asked for several times.
@partial(jax.jit, static_argnums=0)
def _started(learner: Learner, train: Batch) -> State:
    return learner.start(jnp.int32(0), Rates(0.0, 0.0), train)


@partial(jax.jit, static_argnums=0)
def _saved_for_backward(learner: Learner, params: Any, train: Batch) -> Any:
    batch = take(train, jnp.zeros(learner.batch_size, jnp.int32))
    return jax.vjp(lambda p: learner.loss(p, batch, jax.random.key(0))[0], params)[1]


def plan(learner: Learner, train: Batch) -> tuple[int, int]:
    """The most seeds in a block, and how many blocks run at once.

    One CPU trains a seed a core, which beats sharing each small product between cores, and makes
    a seed's bits independent of its company. Elsewhere one block fills the devices' memory.
    """
    fitting = max(1, devices.free_memory() // seed_bytes(learner, train))
    if devices.on_cpu() and jax.local_device_count() == 1:
        return 1, min(devices.cores(), fitting)
    return fitting * (1 if devices.on_cpu() else jax.local_device_count()), 1


class Block:
    """Seeds that stand at the same step, trained together in short compiled chunks."""

    def __init__(self, learner: Learner, data: Data, seeds: list[Seed]) -> None:
        self.learner, self.data, self.size = learner, data, len(seeds)
        self.step = seeds[0].saved.step
        with _DISPATCH:  # or two threads could each make their own
            self._programs = _programs(learner)
        self._scores: dict[str, list[np.ndarray]] = defaultdict(list)  # each [seed, row, ...]
        self._epoch, self._batches = -1, np.empty(0)

        # Every device gets an equal share: repeat the last seed, and ignore its copies.
        padded = seeds + seeds[-1:] * (-len(seeds) % jax.local_device_count())
        numbers, rates = _place_seeds([(np.int32(seed.number), seed.rates) for seed in padded])
        if self.step:
            params, moments = _place_seeds(
                [(seed.saved.params, seed.saved.moments) for seed in padded]
            )
            self.state = State(numbers, rates, params, moments)
        else:
            with _DISPATCH:
                self.state = self._programs.start(numbers, rates, data["train"])
        for name in seeds[0].saved.scores:
            # Format 1 wrote its scores first, so they may run ahead of its checkpoint.
            rows = self.step if name.startswith("train/") else self.step // learner.steps_per_epoch
            self._scores[name] = [np.stack([seed.saved.scores[name][:rows] for seed in padded])]
        self.chunk = _chunk(learner.steps_per_epoch, nbytes(self.state.params) // len(padded))

    @property
    def finished(self) -> bool:
        return self.step >= self.learner.steps

    def advance(self) -> int:
        """Train for a chunk, and test if that ends an epoch. Returns the steps of all seeds."""
        epoch, first = divmod(self.step, self.learner.steps_per_epoch)
        last = min(first - first % self.chunk + self.chunk, self.learner.steps_per_epoch)
        with _DISPATCH:
            if self._epoch != epoch:
                self._batches = np.asarray(self._programs.shuffle(self.state.seed, epoch))
                self._epoch = epoch
            batches, train = self._batches[:, first:last], self.data["train"]
            self.state, scores = self._programs.advance(self.state, train, batches, self.step)
        for name, rows in scores.items():
            self._scores[f"train/{name}"].append(np.array(rows))
        self.step += last - first
        if last == self.learner.steps_per_epoch:
            self._test()
        return (last - first) * self.size

    def _test(self) -> None:
        for split in self.data.keys() - {"train"}:
            with _DISPATCH:
                scores = self._programs.evaluate(self.state.params, self.data[split])
            for name, totals in scores.items():
                self._scores[f"{split}/{name}"].append(np.array(totals)[:, None])

    def snapshots(self) -> list[Snapshot]:
        """Host copies of the seeds as they stand. A finished one needs no optimiser state."""
        moments = None if self.finished else self.state.moments
        # The CPU hands out views of buffers that the next chunk overwrites.
        fetch: Any = np.array if devices.on_cpu() else np.asarray
        state = jax.tree.map(fetch, jax.device_get((self.state.params, moments)))
        scores = {name: np.concatenate(parts, axis=1) for name, parts in self._scores.items()}
        return [Snapshot(self.step, *of_seed((*state, scores), i)) for i in range(self.size)]


def of_seed(tree: Any, index: int) -> Any:
    """One seed's part of a pytree that has seeds on its first axis."""
    return jax.tree.map(lambda leaf: leaf[index, ...], tree)


def stacked(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def _place_seeds(trees: list[Any]) -> Any:
    return jax.device_put(stacked(trees), _sharding("seed"))


def _chunk(steps_per_epoch: int, weight_bytes: int) -> int:
    """Steps in one call: a few seconds' worth, and where possible one length for a whole epoch."""
    most = max(1, min(32, 2**25 // weight_bytes)) if devices.on_cpu() else 400
    divisor = max(n for n in range(1, most + 1) if steps_per_epoch % n == 0)
    long_enough = 4 * divisor >= min(most, steps_per_epoch)
    return divisor if long_enough else most
