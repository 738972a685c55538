import math

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax.flatten_util import ravel_pytree
from plain import assert_close, example, plain_convolutions, plain_counter, plain_loss

from zsc import models
from zsc.counting.settings import resolve
from zsc.kernels.recurrence import leaky
from zsc.models.layers import dense, dropout
from zsc.stimuli.retina import retina
from zsc.training.blocks import outline
from zsc.training.inputs import Encoder, ventral_network
from zsc.training.learner import Learner, initial_params, take
from zsc.training.optimizers import Rates, optimizer


def learner_of(config):
    return Learner.of(models.counter(config), config.train, config.data.train_size)


def size(params):
    return sum(leaf.size for leaf in jax.tree.leaves(params))


def paper_shapes(task, model):
    config = resolve(task, model, "paper")
    return outline(learner_of(config), Encoder(config).shapes(1)).params


def test_parameter_counts_are_the_papers():
    assert size(paper_shapes("simple", "dual-stream")) == 5_268_696
    assert size(paper_shapes("simple", "cnn")) == 5_454_461
    whole = paper_shapes("distracters", "no-pretraining")
    assert size(whole) == 5_000_126
    assert size(paper_shapes("distracters", "dual-stream")) == 5_000_126 - size(whole["ventral"])
    for model, absent in [("positions-only", "contents"), ("contents-only", "position")]:
        shapes = paper_shapes("simple", model)
        assert absent not in shapes and shapes["joint"]["kernel"].shape == (512, 1024)


def test_initial_weights_are_pytorchs():
    config = resolve("simple", recipe="paper", overrides={"model.hidden": 256})
    data = jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), Encoder(config).shapes(1))
    params = jax.jit(initial_params, static_argnums=0)(models.counter(config), 0, data)
    bounds = {"contents": 2016**-0.5, "position": 2**-0.5, "joint": 1 / 16, "map": 1 / 16}
    bounds |= {"recurrent": (12 / 768) ** 0.5, "out": (12 / 512) ** 0.5}
    for name, bound in bounds.items():
        assert 0.95 * bound < np.abs(params[name]["kernel"]).max() <= bound * (1 + 1e-6)
    assert 0.9 < np.abs(params["recurrent"]["bias"]).max() * 512**0.5 <= 1
    assert "bias" not in params["number"]


def test_the_dual_stream_its_loss_and_its_gradient_equal_plain_linens():
    config, params, data = example(scenes=200)  # enough for the table of positions
    learner, batch = learner_of(config), take(data, jnp.arange(200))
    ours = jax.jit(lambda p: learner.network.apply({"params": p}, batch, every=True))(params)
    assert_close(ours, jax.jit(plain_counter)(params, batch))
    graded = jax.value_and_grad(lambda p: learner.loss(p, batch, jax.random.key(0))[0])
    assert_close(jax.jit(graded)(params), jax.jit(jax.value_and_grad(plain_loss))(params, batch))


def test_the_convolutional_networks_equal_plain_linens():
    def layer(params, name, x):
        return x @ params[name]["kernel"] + params[name]["bias"]

    config, params, data = example("cnn", scenes=11)
    x = plain_convolutions(params, data["images"], pool_after="conv2")
    map_logits = leaky(layer(params, "map", leaky(layer(params, "hidden", x))))
    ours = jax.jit(models.counter(config).apply)({"params": params}, data)
    assert_close(ours[1:], (map_logits, layer(params, "number", map_logits)))

    config, params, data = example("no-pretraining", scenes=11)
    params, glimpses = params["ventral"], data["contents"][:, 0].astype(jnp.float32)
    x = plain_convolutions(params, retina((27, 24)).expand(glimpses))
    features = leaky(layer(params, "features", leaky(layer(params, "hidden", x))))
    ours = jax.jit(ventral_network(config).apply)({"params": params}, glimpses)
    assert_close(ours, (features, layer(params, "proximity", features)))


@pytest.mark.parametrize(("model", "name"), [("dual-stream", "positions"), ("cnn", "images")])
def test_forward_mode_derivatives_equal_reverse_ones(model, name):
    config, params, data = example(model, scenes=1)
    batch = take(data, jnp.arange(1))

    def answer(x):
        return models.counter(config).apply({"params": params}, batch | {name: x}).number_logits

    forward, reverse = (jax.jit(mode(answer))(batch[name]) for mode in (jax.jacfwd, jax.jacrev))
    assert np.abs(reverse).max() > 0
    assert_close(forward, reverse)


def test_a_network_that_answers_after_every_glimpse_in_training_is_stopped():
    class Unpooled(models.Counter):
        @nn.compact
        def __call__(self, batch, train=False, every=False):
            hidden = dense("embed", batch["positions"], 4)
            return self.read_out(hidden, hidden)

    config = resolve("simple", "positions-only")
    learner = Learner.of(Unpooled(config.model, config.data, None, jnp.float32), config.train, 1)
    with pytest.raises(AssertionError, match=r"shape \(12, 1, 5\)"):
        outline(learner, Encoder(config).shapes(1))


def test_dropout_keeps_the_right_share_and_the_mean():
    class Dropped(nn.Module):
        @nn.compact
        def __call__(self, train):
            return dropout(jnp.ones((301, 333)), 0.4, train)

    kept = np.asarray(Dropped().apply({}, True, rngs={"dropout": jax.random.key(0)}))
    assert (kept > 0).mean() == pytest.approx(0.6, abs=0.01)
    assert kept.mean() == pytest.approx(1, abs=0.02)
    assert abs(np.corrcoef(kept.ravel()[1:], kept.ravel()[:-1])[0, 1]) < 0.02
    assert (Dropped().apply({}, False) == 1).all()


def oracle_batch(scenes, config):
    compact = jax.jit(retina((48, 42)).sample)(scenes["images"], scenes["fixations"])
    data = {"contents": compact, "images": scenes["images"], "count": scenes["count"]}
    data |= {"map": scenes["target_map"] > 0, **Encoder(config).positions(scenes["fixations"])}
    return take(jax.tree.map(jnp.asarray, data), jnp.arange(15))


def test_the_dual_stream_network_agrees_with_the_authors(oracle):
    theirs = oracle("dual_stream")

    def tree(prefix):
        params = {}
        for key in (key for key in theirs if key.startswith(f"{prefix}/")):
            layer, part = key.split("/")[1].split(".")
            layer = {"i2h": "recurrent", "h2o": "out"}.get(layer, layer)
            params.setdefault(layer, {})[part.replace("weight", "kernel")] = theirs[key].T
        return params

    config = resolve("simple", recipe="paper", overrides={"model.hidden": 32, "model.dropout": 0})
    learner, batch, params = (
        learner_of(config),
        oracle_batch(oracle("scenes"), config),
        tree("initial"),
    )
    output = jax.jit(lambda p: learner.network.apply({"params": p}, batch, every=True))(params)
    assert_close(output.hidden.swapaxes(0, 1), theirs["hidden"])
    assert_close(output.map_logits[-1], theirs["map_logits"])
    assert_close(output.number_logits[-1], theirs["number_logits"])

    rule = optimizer(config.train, Rates.of(config.train))

    def step(carry, _):
        params, moments = carry
        both = jax.value_and_grad(learner.loss, has_aux=True)
        (loss, _), gradient = both(params, batch, jax.random.key(0))
        updates, moments = rule.update(gradient, moments, params)
        return (optax.apply_updates(params, updates), moments), (loss, gradient)

    (params, _), (losses, gradients) = jax.lax.scan(step, (params, rule.init(params)), length=20)
    assert_close(jax.tree.map(lambda g: g[0], gradients), tree("gradient"))
    assert_close(losses, theirs["loss"], 1e-3)
    # Rounding decides one unit's side of its kink at step 14, and the gradient jumps there.
    # PyTorch in float64 ends as far from the oracle's loss as we do.
    assert_close(jax.vmap(optax.tree.norm)(gradients)[:13], theirs["gradient_norm"][:13])
    assert_close(ravel_pytree(params)[0], ravel_pytree(tree("after_20"))[0], 1e-3)


def weights_by_rule(seed, layers, last_maps):
    """The oracle's weights, moved from PyTorch's layouts to ours."""
    rng, params = np.random.RandomState(seed), {}
    for name, shape in layers.items():
        bound = 3 / math.prod(shape[1:]) ** 0.5
        weight, bias = (rng.uniform(-bound, bound, s).astype(np.float32) for s in (shape, shape[0]))
        if name == "hidden":
            weight = weight.reshape(len(weight), last_maps, -1).swapaxes(1, 2).reshape(shape)
        kernel = weight.transpose(2, 3, 1, 0) if weight.ndim == 4 else weight.T
        params[name] = {"kernel": kernel, "bias": bias}
    return {"params": params}


def test_the_convolutional_networks_agree_with_the_authors(oracle):
    theirs, config = oracle("convnets"), resolve("simple", "cnn", "paper")
    batch = oracle_batch(oracle("scenes"), config)
    layers = {"conv1": (56, 1, 3, 3), "conv2": (56, 56, 2, 2), "conv3": (56, 56, 2, 2)}
    layers |= {"hidden": (256, 21168), "map": (36, 256), "number": (5, 36)}
    output = jax.jit(models.counter(config).apply)(weights_by_rule(1, layers, 56), batch)
    assert_close(output.map_logits, theirs["cnn_map"])
    assert_close(output.number_logits, theirs["cnn_number_logits"])

    layers = {"conv1": (10, 1, 3, 3), "conv2": (10, 10, 3, 3), "conv3": (10, 10, 3, 3)}
    layers |= {"hidden": (50, 15120), "features": (10, 50), "proximity": (2, 10)}
    ventral = ventral_network(resolve("distracters", recipe="paper"))
    ours = jax.jit(ventral.apply)(weights_by_rule(2, layers, 10), batch["contents"][0])
    assert_close(ours, (theirs["ventral_features"], theirs["ventral_proximity"]))
