"""Tell whether a user's network has been edited, from what it computes on fixed random inputs.

Unlike a hash of its source, this sees through to helper functions, ignores comments, and holds
across devices and versions of Python and JAX.
"""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from zsc import models
from zsc.config import Config
from zsc.store.arrays import Arrays
from zsc.training.inputs import Encoder
from zsc.training.learner import Learner, initial_params, take

Fingerprint = dict[str, list[float]]  # a few random projections of each quantity
ANSWERS = ("hidden", "map_logits", "number_logits")  # the rest matters only to training
TOLERANCE = 1e-3  # devices round differently
_SHIPPED = ("rnn", "cnn", "mlp")
_SCENES = 4


def fingerprint(config: Config) -> Fingerprint:
    """Empty for zsc's own networks, which the settings describe."""
    if config.model.kind in _SHIPPED:
        return {}
    learner = Learner.of(models.counter(config), config.train, _SCENES)
    rng = np.random.RandomState(0)  # whose numbers NumPy has promised never to change
    shapes = sorted(Encoder(config).shapes(_SCENES).items())
    data = {name: rng.random_sample(s.shape).astype(s.dtype) for name, s in shapes}
    data["count"] += config.data.min_count

    def weights(leaf: jax.ShapeDtypeStruct) -> np.ndarray:
        fan_in = max(np.prod(leaf.shape[:-1]), 4)
        return np.asarray(rng.normal(0, fan_in**-0.5, leaf.shape), leaf.dtype)

    outline = jax.eval_shape(partial(initial_params, learner.network), jnp.int32(0), data)
    quantities = _quantities(learner, jax.tree.map(weights, outline), data)
    return {name: _projections(values) for name, values in quantities.items()}


def differ(first: Fingerprint, second: Fingerprint, answers_only: bool = False) -> bool:
    """An empty fingerprint, as an old run has, differs from none."""
    return any(
        math.dist(first[name], second[name]) > TOLERANCE * math.hypot(*first[name])
        for name in first.keys() & second
        if name in ANSWERS or not answers_only
    )


@partial(jax.jit, static_argnums=0)
def _quantities(learner: Learner, params: Any, data: Arrays) -> dict[str, jax.Array]:
    inputs = jax.tree.map(jnp.asarray, data)
    batch = take(inputs, jnp.arange(_SCENES))
    with jax.default_matmul_precision("highest"):
        output: Any = learner.network.apply({"params": params}, batch)
        gradients, _ = jax.grad(learner.loss, has_aux=True)(params, batch, jax.random.key(0))
    start = initial_params(learner.network, jnp.int32(0), inputs)
    trees = output._asdict() | {"initial_weights": start, "gradients": gradients}
    return {name: ravel_pytree(tree)[0] for name, tree in trees.items()}


def _projections(values: jax.Array) -> list[float]:
    rng = np.random.RandomState(0)
    finite = np.nan_to_num(np.asarray(values, float), posinf=0, neginf=0)
    return [float(rng.standard_normal(finite.size) @ finite) for _ in range(4)]
