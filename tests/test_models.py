import math

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax.flatten_util import ravel_pytree

from zsc import devices, models
from zsc.config import MODELS, TASKS, TrainConfig, resolve
from zsc.kernels.convolutions import by_patches, native
from zsc.kernels.products import matmul
from zsc.kernels.recurrence import last_state, states
from zsc.models.layers import dropout, leaky
from zsc.stimuli.retina import retina
from zsc.training.blocks import outline
from zsc.training.inputs import Encoder, ventral_network
from zsc.training.learner import Learner, initial_params, take
from zsc.training.optimizers import Rates, optimizer, schedule


def learner_of(config):
    return Learner.of(models.counter(config), config.train, config.data.train_size)


def size(params):
    return sum(leaf.size for leaf in jax.tree.leaves(params))


def paper_shapes(task, model):
    config = resolve(task, model, "paper")
    return outline(learner_of(config), Encoder(config).shapes(1)).params


def assert_close(ours, theirs, tolerance=1e-4):
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert a.shape == b.shape
        assert np.linalg.norm(a - b) <= tolerance * np.linalg.norm(b)


def test_parameter_counts_are_the_papers():
    assert size(paper_shapes("simple", "dual-stream")) == 5_268_696
    assert size(paper_shapes("simple", "cnn")) == 5_454_461
    whole = paper_shapes("distracters", "no-pretraining")
    assert size(whole) == 5_000_126
    assert size(paper_shapes("distracters", "dual-stream")) == 5_000_126 - size(whole["ventral"])
    for model, absent in [("positions-only", "contents"), ("contents-only", "position")]:
        shapes = paper_shapes("simple", model)
        assert absent not in shapes and shapes["joint"]["kernel"].shape == (512, 1024)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_can_take_a_step_on_every_kind_of_task(model):
    for task, recipe in [("distracters", "paper"), ("gaze-simple", "quick")]:
        config = resolve(task, model, recipe)
        learner, data = learner_of(config), Encoder(config).shapes(8)
        state = outline(learner, data)
        after, scores = jax.eval_shape(learner.step, state, data, np.arange(8), 0)
        assert jax.tree.map(np.shape, after) == jax.tree.map(np.shape, state)
        assert scores["confusion"].shape == (len(config.data.counts),) * 2
    assert all(resolve(task, model).model_name == model for task in TASKS)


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


@pytest.mark.parametrize("glimpses", [1, 5])
def test_the_recurrence_and_its_gradient_equal_a_plain_loop(glimpses):
    rng = np.random.default_rng(0)
    drive, feedback = (rng.standard_normal(s, np.float32) for s in [(glimpses, 4, 6), (6, 6)])

    def plain(drive, feedback):
        hidden = jnp.zeros((4, 6))
        for step in drive:
            hidden = leaky(step + hidden @ feedback)
        return hidden

    def graded(function):
        return jax.jit(jax.value_and_grad(lambda *a: (function(*a) ** 2).sum(), (0, 1)))

    assert_close(graded(last_state)(drive, feedback), graded(plain)(drive, feedback))
    assert_close(jax.jit(states)(drive, feedback)[-1], plain(drive, feedback))


@pytest.mark.parametrize(
    ("size", "stride", "maps"), [(3, 1, 10), (3, 2, 16), (2, 1, 56), (3, 2, 32), (2, 3, 4)]
)
def test_convolution_and_its_gradient_equal_xlas(size, stride, maps):
    rng = np.random.default_rng(0)
    x, kernel = (rng.standard_normal(s, np.float32) for s in [(2, 9, 16, 3), (size, size, 3, maps)])

    def graded(function):
        return jax.jit(jax.value_and_grad(lambda *a: (function(*a, stride) ** 2).sum(), (0, 1)))

    assert_close(graded(by_patches)(x, kernel), graded(native)(x, kernel))


@pytest.mark.parametrize(
    ("model", "standardise"), [("dual-stream", False), ("positions-only", True)]
)
def test_the_table_of_positions_trains_as_the_plain_layer_does(model, standardise):
    settings = {"model.hidden": 8, "model.standardise": standardise, "data.grid": 3}
    config, rng = resolve("simple", model, overrides=settings), np.random.default_rng(0)
    encoder, network = Encoder(config), models.counter(config)
    data = {k: rng.random(v.shape).astype(v.dtype) for k, v in encoder.shapes(128).items()}
    data |= encoder.positions(rng.integers(0, config.data.shape[::-1], (128, 12, 2)))
    data = jax.tree.map(jnp.asarray, data)
    params, batch = initial_params(network, 0, data), take(data, jnp.arange(128))

    def graded(train):  # the quick recipe has no dropout
        def loss(params):
            return network.apply({"params": params}, batch, train, method="score")["loss"].mean()

        return jax.jit(jax.value_and_grad(loss))

    table = f"f32[{math.prod(config.data.shape)},8]"
    assert [table in str(graded(t).trace(params).jaxpr) for t in (True, False)] == [True, False]
    assert_close(graded(True)(params), graded(False)(params))


@pytest.mark.parametrize(("inputs", "outputs"), [(512, 8), (7, 20), (2050, 2050)])
def test_products_and_their_gradients_round_to_bfloat16_only_when_asked(inputs, outputs):
    rng = np.random.default_rng(0)
    x, kernel = (rng.standard_normal(s, np.float32) for s in [(2, 512, inputs), (inputs, outputs)])

    def graded(function):
        return jax.jit(jax.grad(lambda *a: (function(*a) ** 2).sum(), (0, 1)))(x, kernel)

    exact = graded(jnp.matmul)
    assert_close(graded(matmul), exact, 1e-5)
    with jax.default_matmul_precision("bfloat16"):
        rounded = graded(matmul)
    assert_close(rounded, exact, 1e-2)
    assert not np.allclose(rounded[1], exact[1], rtol=1e-4)


def test_training_takes_bfloat16_where_the_cpu_has_it_unless_told_otherwise(monkeypatch):
    monkeypatch.setattr(devices, "_cpu_info", lambda: "flags: avx2")
    assert devices.training_precision() is None
    monkeypatch.setattr(devices, "_cpu_info", lambda: "flags: avx2 avx512_bf16")
    assert devices.training_precision() == "bfloat16"
    with jax.default_matmul_precision("float32"):
        assert devices.training_precision() == "float32"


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


def test_muon_equals_optaxs():
    rng = np.random.default_rng(0)
    shapes = {"tall": (40, 9), "wide": (9, 40)}
    params, gradients = (
        {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
        for _ in range(2)
    )
    ours = optimizer(TrainConfig(optimizer="muon", clip=0), Rates(0.01, 0.15))
    theirs = optax.contrib.muon(0.01, beta=0.9, consistent_rms=0.2, weight_decay=0.15)
    updates = (jax.jit(r.update)(gradients, r.init(params), params)[0] for r in (ours, theirs))
    assert_close(*updates)


@pytest.mark.parametrize("model", MODELS)
def test_the_accelerator_path_keeps_float32_weights_and_scores(model, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    config = resolve("distracters", model, "paper")
    learner = Learner.of(models.counter(config, jnp.bfloat16), config.train, 16)
    data = Encoder(config).shapes(16)
    after, scores = jax.eval_shape(learner.step, outline(learner, data), data, np.arange(16), 0)
    assert {leaf.dtype for leaf in jax.tree.leaves((after.params, scores))} == {np.dtype("f4")}


def test_a_batch_shares_one_order_of_glimpses_between_scenes_and_streams():
    labels = jnp.arange(5)[:, None, None] * 100 + jnp.arange(12)[:, None]
    data = {"contents": labels, "positions": labels, "count": jnp.arange(5)}
    batch = take(data, jnp.array([3, 1]), jax.random.key(0))
    np.testing.assert_array_equal(batch["contents"], batch["positions"])
    order = batch["contents"][..., 0] - 100 * batch["count"]
    assert order[:, 0].tolist() == order[:, 1].tolist() != list(range(12))
    assert sorted(order[:, 0].tolist()) == list(range(12))


def test_schedules():
    paper = [float(schedule(TrainConfig(), step, 10)) for step in (0, 149, 150, 2999)]
    assert paper == pytest.approx([1, 1, 0.7, 0.7**19])
    quick = TrainConfig(epochs=30, schedule="trapezoid")
    factors = [float(schedule(quick, step, 10)) for step in (0, 9, 100, 200, 300)]
    assert factors == pytest.approx([0.1, 1, 1, 0.5, 0])


def test_the_optimiser_agrees_with_pytorch(oracle):
    theirs = oracle("adamw_amsgrad")
    rule = optimizer(TrainConfig(clip=0), Rates(1e-2, 0.1))

    def step(carry, gradient):
        updates, moments = rule.update(gradient, carry[1], carry[0])
        return (carry[0] + updates, moments), carry[0] + updates

    _, ours = jax.lax.scan(step, (jnp.ones(8), rule.init(jnp.ones(8))), theirs["gradients"])
    np.testing.assert_allclose(ours, theirs["parameters"], rtol=1e-4, atol=1e-5)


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
