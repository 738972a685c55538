"""Many seeds at once: the one place where training is mapped over seeds and devices."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from zsc import devices
from zsc.models.layers import Batch
from zsc.training.inputs import Arrays
from zsc.training.learner import Learner, State, take
from zsc.training.optimizers import Rates

Data = dict[str, Batch]  # by split; "train" is trained on, and the rest are tested each epoch
_DISPATCH = threading.Lock()  # so that one thread compiles a program and the others wait for it


@dataclass
class Member:
    """One seed's training so far, on the host.

    `history` holds summed scores under "<split>/<score>": a row for each step of "train", and a
    row for each epoch of the other splits.
    """

    seed: int
    rates: Rates
    step: int = 0
    params: Any = None
    moments: list[np.ndarray] = field(default_factory=list)
    history: Arrays = field(default_factory=dict)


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
        jit(jax.vmap(learner.start, (0, 0, None)), compiler_options=hasty),
        jit(jax.vmap(learner.shuffle, (0, None))),
        jit(jax.vmap(learner.advance, (0, None, 0, None)), donate_argnums=0),
        jit(jax.vmap(learner.evaluate, (0, None))),
    )


def place(data: dict[str, Arrays]) -> Data:
    """Put data on every device, once. The CPU reads memory maps where they lie."""
    devices.keep_freed_memory()
    return jax.device_put(data, _sharding())


def nbytes(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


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
    """Members that stand at the same step, trained together in short compiled chunks."""

    def __init__(self, learner: Learner, data: Data, members: list[Member]) -> None:
        self.learner, self.data, self.members = learner, data, members
        self.step = members[0].step
        self._programs = _programs(learner)
        self._scores: dict[str, list[np.ndarray]] = {}
        self._shuffled: tuple[int, np.ndarray] = (-1, np.empty(0))

        # Every device gets an equal share: repeat the last member, and ignore its copies.
        padded = members + members[-1:] * (-len(members) % jax.local_device_count())
        seeds, rates = _stack([(np.int32(member.seed), member.rates) for member in padded])
        if self.step:
            moments = jax.tree.structure(outline(learner, data["train"]).moments)
            saved = _stack([(m.params, jax.tree.unflatten(moments, m.moments)) for m in padded])
            self.state = State(seeds, rates, *saved)
        else:
            with _DISPATCH:
                self.state = self._programs.start(seeds, rates, data["train"])
        self.chunk = _chunk(learner.steps_per_epoch, nbytes(self.state.params) // len(padded))

    def advance(self) -> int:
        """Train for a chunk, and test if that ends an epoch. Returns the steps taken."""
        programs, per_epoch = self._programs, self.learner.steps_per_epoch
        epoch, first = divmod(self.step, per_epoch)
        steps = min(self.chunk - first % self.chunk, per_epoch - first)
        with _DISPATCH:
            if self._shuffled[0] != epoch:
                self._shuffled = epoch, np.asarray(programs.shuffle(self.state.seed, epoch))
            rows = self._shuffled[1][:, first : first + steps]
            self.state, scores = programs.advance(self.state, self.data["train"], rows, self.step)
        self._record("train", jax.device_get(scores))
        self.step += steps
        for split, data in self.data.items() if first + steps == per_epoch else ():
            if split != "train":
                with _DISPATCH:
                    scores = programs.evaluate(self.state.params, data)
                self._record(split, jax.tree.map(lambda x: np.asarray(x)[:, None], scores))
        return steps

    def _record(self, split: str, scores: Arrays) -> None:
        for name, values in scores.items():
            self._scores.setdefault(f"{split}/{name}", []).append(values.copy())

    def snapshot(self) -> list[Member]:
        """Host copies of the members as they stand. A finished one needs no optimiser state."""
        moments = jax.tree.leaves(self.state.moments) if self.step < self.learner.steps else []
        # The CPU hands out views of buffers that the next chunk overwrites.
        fetch: Any = np.array if devices.on_cpu() else np.asarray
        arrays = jax.tree.map(fetch, jax.device_get((self.state.params, moments)))
        scores = {name: np.concatenate(parts, axis=1) for name, parts in self._scores.items()}
        members = []
        for index, member in enumerate(self.members):
            history = dict(member.history)
            for name, rows in scores.items():
                history[name] = np.concatenate([history.get(name, rows[index, :0]), rows[index]])
            params, moments = jax.tree.map(lambda x, index=index: x[index, ...], arrays)
            members.append(Member(member.seed, member.rates, self.step, params, moments, history))
        return members


def _stack(trees: list[Any]) -> Any:
    return jax.device_put(jax.tree.map(lambda *leaves: np.stack(leaves), *trees), _sharding("seed"))


def _chunk(steps_per_epoch: int, weight_bytes: int) -> int:
    """Steps in one call: a few seconds' worth, and where possible one length for a whole epoch."""
    most = max(1, min(32, 2**25 // weight_bytes)) if devices.on_cpu() else 400
    even = max(n for n in range(1, most + 1) if steps_per_epoch % n == 0)
    return even if 4 * even >= min(most, steps_per_epoch) else most
