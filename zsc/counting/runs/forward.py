"""A trained counter's forward pass, in full precision. `variables` are its params and lesions."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from zsc.models import Counter
from zsc.models.counter import LAYER
from zsc.store.arrays import Arrays
from zsc.training.learner import take


def apply(
    network: Counter, variables: Any, inputs: Arrays, every: bool
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The network's outputs, and the layers that it has `named`."""
    batch = take(jax.tree.map(jnp.asarray, inputs), jnp.arange(len(next(iter(inputs.values())))))
    with jax.default_matmul_precision("highest"):
        output, state = network.apply(variables, batch, every=every, mutable="intermediates")
    sown = state.get("intermediates", {}).items()
    named = {key.removeprefix(LAYER): x[-1] for key, x in sown if key.startswith(LAYER)}
    return output._asdict(), named


@partial(jax.jit, static_argnums=(0, 3))
def layers(
    network: Counter, variables: Any, inputs: Arrays, names: tuple[str, ...]
) -> dict[str, Array]:
    """One seed's layers after every glimpse, with scenes on the first axis."""
    outputs, named = apply(network, variables, inputs, every=True)
    return {name: jnp.moveaxis((named | outputs)[name], -2, 0) for name in names}


@partial(jax.jit, static_argnums=0)
def counts(network: Counter, variables: Any, inputs: Arrays) -> Int[Array, "seed scene"]:
    """Every seed's answers. The seeds take turns, so memory does not grow with them."""

    def answers(one_seed: Any) -> Array:
        outputs, _ = apply(network, one_seed, inputs, every=False)
        return outputs["number_logits"].argmax(axis=-1)

    return jax.lax.map(answers, variables) + network.data.min_count
