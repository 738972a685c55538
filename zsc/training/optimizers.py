"""The two optimisers and three schedules. Rates are traced, so a new rate compiles nothing."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.typing import ArrayLike
from jaxtyping import Array

from zsc.config import TrainConfig
from zsc.kernels.products import product

_MUON_RMS = 0.2


class Rates(NamedTuple):
    """The settings that may differ between the seeds of one block."""

    learning_rate: ArrayLike
    weight_decay: ArrayLike

    @classmethod
    def of(cls, train: TrainConfig) -> "Rates":
        return cls(np.float32(train.learning_rate), np.float32(train.weight_decay))


class AmsgradState(NamedTuple):
    steps: Array
    mean: Any
    square: Any
    peak: Any


def scale_by_amsgrad(b1: float = 0.9, b2: float = 0.999) -> optax.GradientTransformation:
    """PyTorch's AMSGrad: the maximum comes before bias correction, where optax has it after."""

    def init(params: Any) -> AmsgradState:
        moments = (optax.tree.zeros_like(params) for _ in range(3))
        return AmsgradState(jnp.zeros((), jnp.int32), *moments)

    def update(gradients: Any, state: Any, params: Any = None) -> tuple[Any, AmsgradState]:
        steps = state.steps + 1
        mean = optax.tree.update_moment(gradients, state.mean, b1, 1)
        square = optax.tree.update_moment(gradients, state.square, b2, 2)
        peak = jax.tree.map(jnp.maximum, state.peak, square)
        # 1 − bᵗ, computed so that float32 does not cancel its leading digits.
        c1, c2 = (-jnp.expm1(steps * math.log(b)) for b in (b1, b2))
        updates = jax.tree.map(lambda m, v: m / c1 / (jnp.sqrt(v / c2) + 1e-8), mean, peak)
        return updates, AmsgradState(steps, mean, square, peak)

    return optax.GradientTransformation(init, update)


def _orthogonalise(update: Array) -> Array:
    """Muon's five Newton–Schulz steps, which bring each singular value near the update's norm.

    They are optax's, but made of our own products, which a CPU with bfloat16 runs twice as fast.
    """

    def step(_: int, x: Array) -> Array:
        gram = product(x, x, "ai,bi->ab")
        return 3.4445 * x + product(-4.7750 * gram + 2.0315 * product(gram, gram), x)

    x = update.reshape(-1, update.shape[-1])
    norm, tall = _MUON_RMS * math.sqrt(max(x.shape)), x.shape[0] > x.shape[1]  # as optax leaves it
    x = jax.lax.fori_loop(0, 5, step, (x.T if tall else x) / norm)
    return norm * (x.T if tall else x).reshape(update.shape)


def _muon(weight_decay: ArrayLike) -> optax.GradientTransformation:
    """Muon on matrices; Adam on biases, and five times as fast on matrices too thin for Muon."""

    def role(weight: Array) -> str:
        if weight.ndim == 1:
            return "bias"
        return "thin" if min(math.prod(weight.shape[:-1]), weight.shape[-1]) < 8 else "matrix"

    def axes(weight: Array) -> optax.contrib.MuonDimensionNumbers:
        return optax.contrib.MuonDimensionNumbers(tuple(range(weight.ndim - 1)), weight.ndim - 1)

    matrix = optax.contrib.muon(
        learning_rate=-1.0,  # undoes its change of sign; the caller applies the rate
        beta=0.9,
        consistent_rms=_MUON_RMS,
        ns_steps=0,  # momentum and scaling alone
        muon_weight_dimension_numbers=lambda params: jax.tree.map(axes, params),
    )
    orthogonal = optax.stateless_with_tree_map(lambda update, _: _orthogonalise(update))
    adam = optax.scale_by_adam(nesterov=True)
    return optax.partition(
        {
            "matrix": optax.chain(matrix, orthogonal, optax.add_decayed_weights(weight_decay)),
            "bias": adam,
            "thin": optax.chain(adam, optax.scale(5.0)),
        },
        lambda params: jax.tree.map(role, params),
    )


def optimizer(train: TrainConfig, rates: Rates) -> optax.GradientTransformation:
    """One seed's optimiser at fixed rates."""
    if train.optimizer == "muon":
        direction = _muon(rates.weight_decay)
    else:
        direction = optax.chain(scale_by_amsgrad(), optax.add_decayed_weights(rates.weight_decay))
    clip = optax.clip_by_global_norm(train.clip) if train.clip else optax.identity()
    return optax.chain(clip, direction, optax.scale_by_learning_rate(rates.learning_rate))


def schedule(train: TrainConfig, step: Array, steps_per_epoch: int) -> ArrayLike:
    """The factor on the learning rate at a step, counted from 0."""
    if train.schedule == "step":
        return 0.7 ** (step // (15 * steps_per_epoch))
    if train.schedule == "trapezoid":  # up for 1/30 of the steps, level until 1/3, then down to 0
        total = train.epochs * steps_per_epoch
        return jnp.minimum(jnp.minimum(30 * (step + 1.0) / total, 1), 1.5 * (1 - step / total))
    return 1.0
