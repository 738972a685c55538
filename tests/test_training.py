"""One seed's steps: what they compute, and where their randomness comes from."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax.flatten_util import ravel_pytree
from plain import assert_close, example, plain_loss

from zsc import devices, models
from zsc.config import TrainConfig
from zsc.counting.presets import MODELS
from zsc.training.learner import Learner, take
from zsc.training.optimizers import Rates, optimizer, schedule


def test_steps_equal_clipped_adamw_with_amsgrad_written_out():
    settings = {
        "train.epochs": 1,
        "train.batch_size": 4,
        "train.schedule": "trapezoid",
        "train.clip": 0.05,
    }
    config, params, data = example(scenes=48, **settings)
    for name in ("contents", "positions"):  # so that the order of glimpses does not matter
        data[name] = data[name][:, [0] * 7]
    learner, rate, decay = Learner.of(models.counter(config), config.train, 48), 0.02, 0.5
    state = jax.jit(learner.start)(0, Rates(rate, decay), data)
    batches = np.arange(48).reshape(12, 4)
    after, scores = jax.jit(learner.advance)(state, data, batches, 0)

    start, unravel = ravel_pytree(params)
    weights, mean, square, peak = np.array(start, float), 0, 0, 0
    graded = jax.jit(jax.value_and_grad(lambda w, rows: plain_loss(unravel(w), take(data, rows))))
    for step, rows in enumerate(batches):
        loss, gradient = map(np.asarray, graded(weights, rows))
        assert scores["loss"][step] == pytest.approx(4 * loss, rel=1e-3)
        gradient = gradient * min(1, 0.05 / np.linalg.norm(gradient))
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient**2
        peak = np.maximum(peak, square)
        size = np.sqrt(peak / (1 - 0.999 ** (step + 1))) + 1e-8
        direction = mean / (1 - 0.9 ** (step + 1)) / size + decay * weights
        weights -= rate * min(1, 1.5 * (1 - step / 12)) * direction
    assert_close(ravel_pytree(after.params)[0] - start, weights - start, 1e-3)


def test_amsgrad_remembers_its_largest_second_moment():
    rule = optimizer(TrainConfig(clip=0), Rates(1.0, 0.0))
    gradients = jnp.ones(2000).at[0].set(100)

    def step(moments, gradient):
        return rule.update(gradient, moments, jnp.ones(()))[::-1]

    _, updates = jax.lax.scan(step, rule.init(jnp.ones(())), gradients)
    assert updates[-1] == pytest.approx(-(((1 - 0.999**2000) / 10) ** 0.5), rel=1e-3)


@pytest.mark.parametrize("model", sorted(MODELS.keys() - {"misaligned", "cnn-map", "mlp-map"}))
def test_every_network_fits_a_batch_with_all_its_weights(model):
    """Misaligned streams differ only in their data, and the map loss is the dual stream's."""
    config, _, data = example(model, scenes=5, **{"train.schedule": "constant", "model.hidden": 16})
    learner = Learner.of(models.counter(config), config.train, 5)
    state = jax.jit(learner.start)(0, Rates(0.01, 0.0), data)
    after, scores = jax.jit(learner.advance)(state, data, np.tile(np.arange(5), (50, 1)), 0)
    assert scores["loss"][-1] < 0.9 * scores["loss"][0]
    moved = jax.tree.map(lambda a, b: bool((a != b).any()), after.params, state.params)
    moved.get("ventral", {}).pop("proximity", None)  # which only pretraining uses
    assert all(jax.tree.leaves(moved))


@pytest.mark.parametrize("model", ["dual-stream", "no-pretraining", "cnn"])
def test_the_accelerators_forms_in_bfloat16_come_near_the_cpus_in_float32(model, monkeypatch):
    config, params, data = example(model)

    def graded(dtype):
        learner = Learner.of(models.counter(config, dtype), config.train, 16)
        batch = take(data, jnp.arange(16))
        both = jax.value_and_grad(lambda p: learner.loss(p, batch, jax.random.key(0))[0])
        loss, gradient = jax.jit(both)(params)
        assert {leaf.dtype for leaf in jax.tree.leaves((loss, gradient))} == {np.dtype("f4")}
        return loss, ravel_pytree(gradient)[0]

    exact = graded(jnp.float32)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert_close(graded(jnp.bfloat16), exact, 0.1)


def test_no_two_seeds_epochs_or_steps_share_their_randomness():
    config, _, data = example("positions-only", **{"model.dropout": 0.5, "train.batch_size": 8})
    learner = Learner.of(models.counter(config), config.train, 16)
    orders = [learner.shuffle(seed, epoch).ravel().tolist() for seed in (0, 1) for epoch in (0, 1)]
    assert len(set(map(tuple, orders))) == 4 and all(sorted(o) == list(range(16)) for o in orders)

    state, advance = jax.jit(learner.start)(0, Rates(0.0, 0.0), data), jax.jit(learner.advance)
    same_batch = np.tile(np.arange(8), (2, 1))
    starts = [(state, 0), (state, 2), (state._replace(seed=state.seed + 1), 0)]
    losses = [advance(state, data, same_batch, first)[1]["loss"] for state, first in starts]
    assert len(np.unique(losses)) == 6


def test_testing_counts_each_scene_once_whatever_the_batch():
    config, params, data = example(scenes=13, **{"train.batch_size": 5})
    scores = jax.jit(Learner.of(models.counter(config), config.train, 99).evaluate)(params, data)
    assert scores["confusion"].sum(axis=1).tolist() == [3, 3, 3, 2, 2]
    expected = 13 * jax.jit(plain_loss)(params, take(data, jnp.arange(13)))
    assert scores["loss"] == pytest.approx(float(expected), rel=1e-4)


def test_training_takes_bfloat16_where_the_cpu_has_it_unless_told_otherwise(monkeypatch):
    monkeypatch.setattr(devices, "_cpu_info", lambda: "flags: avx2")
    assert devices.training_precision() is None
    monkeypatch.setattr(devices, "_cpu_info", lambda: "flags: avx2 avx512_bf16")
    assert devices.training_precision() == "bfloat16"
    with jax.default_matmul_precision("float32"):
        assert devices.training_precision() == "float32"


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
