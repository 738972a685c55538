"""Pooled glimpses, and the networks of the quick recipe that read them."""

import jax
import numpy as np
import pytest

from zsc import models
from zsc.counting.settings import resolve
from zsc.stimuli import gaze, log_polar, split_scenes
from zsc.stimuli.cells import pooling
from zsc.training.inputs import Encoder, take_glimpses
from zsc.training.learner import initial_params, take


@pytest.mark.parametrize(("shape", "cells"), [((48, 42), 128), ((48, 42), 384), ((27, 24), 128)])
def test_each_sample_lies_in_one_cell_and_cells_widen_outwards(shape, cells):
    members = pooling(shape, cells) > 0
    assert (members.sum(axis=1) == 1).all()
    assert 0.9 * cells < members.any(axis=0).sum() <= cells
    layout = members.argmax(axis=1).reshape(shape)
    ring = (np.hypot(*shape) / 2) ** (np.arange(shape[1]) / shape[1])
    arcs = [2 * np.pi * ring[k] / len(set(layout[:, k])) for k in (0, shape[1] // 2, -1)]
    assert arcs[0] < 2 and arcs[-1] > 2 * arcs[1]


@pytest.mark.parametrize("cells", [2, 1024])
def test_the_fewest_and_the_most_cells_on_the_largest_image(cells):
    assert np.isfinite(pooling((90, 78), cells)).all()


def test_the_network_is_fed_the_pooled_log_polar_glimpse():
    config = resolve("simple", overrides={"data.test_size": 5})
    scenes = split_scenes(config.data, "validation")
    whole = log_polar(scenes.images(), scenes.fixations).reshape(5, 12, -1)
    fed = Encoder(config).arrays(scenes)["contents"]
    np.testing.assert_allclose(fed, whole @ pooling((48, 42), 128), rtol=2e-3, atol=1e-3)
    assert fed.std() > 0.3

    brighter = take_glimpses(scenes.images() + 0.2, scenes.fixations, 128)
    np.testing.assert_allclose(brighter, fed, rtol=2e-3, atol=1e-3)


def test_whole_and_pooled_glimpses_of_the_same_scenes_are_cached_apart():
    for cells, size in ((128, 128), (0, 1024), (64, 64)):
        config = resolve("simple", overrides={"data.test_size": 3, "model.cells": cells})
        arrays = Encoder(config).arrays(split_scenes(config.data, "validation"))
        assert arrays["contents"].shape == (3, 12, size)


def test_direction_points_from_the_eye_to_the_near_item():
    data = resolve("simple").data
    occupied, centre = np.arange(36)[None] == 14, gaze.slot_centres(6)[14]
    eyes = centre + gaze.reach(data) * np.array([[[-0.5, 0], [0, 0.25], [0, 0], [1.1, 0]]])
    expected = [[0.5, 0], [0, -0.375], [0, 0], [0, 0]]
    np.testing.assert_allclose(gaze.direction(eyes, occupied, data)[0], expected, atol=1e-6)


def test_unsigned_units_without_a_bias_see_no_difference_in_a_negative():
    config = resolve("simple", overrides={"data.test_size": 4})
    arrays = Encoder(config).arrays(split_scenes(config.data, "validation"))
    network, batch = models.counter(config), take(jax.device_put(arrays), np.arange(4))
    params = jax.jit(initial_params, static_argnums=0)(network, 0, arrays)
    params["contents"]["bias"] *= 0
    hidden = jax.jit(lambda x: network.apply({"params": params}, batch | {"contents": x}).hidden)
    seen = batch["contents"]
    np.testing.assert_array_equal(hidden(-seen), hidden(seen))
    assert not np.allclose(hidden(0 * seen), hidden(seen), atol=1e-2)


def test_spread_position_units_start_with_their_edges_across_the_image():
    config = resolve("simple", "positions-only")
    data = {k: np.zeros(v.shape, v.dtype) for k, v in Encoder(config).shapes(1).items()}
    start = jax.jit(initial_params, static_argnums=0)
    weights = start(models.counter(config), 0, data)["position"]
    corners = np.array([[-2, -2], [-2, 2], [2, -2], [2, 2]]) @ weights["kernel"] + weights["bias"]
    assert ((corners.min(axis=0) < 0) & (corners.max(axis=0) > 0)).all()
    assert np.ptp(np.arctan2(*np.asarray(weights["kernel"]))) > 5
