"""Intervals cover what they say, and only a run as shipped is set beside the paper."""

import numpy as np
import pytest
from scipy import special

from zsc.analysis.statistics import accuracy_estimate, mean_estimate, one_more, rank_test
from zsc.counting.exposure import exposure
from zsc.counting.published import comparable, comparable_figures, published_estimates
from zsc.counting.settings import resolve

REPEATS = 1500


def coverage(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


def accuracies(rng, seeds, skill, spread, scenes=5000, shared=0.8):
    """Seeds that differ in skill, all tested on one draw of scenes that differ in difficulty."""
    skills = rng.normal(skill, spread, (REPEATS, seeds))
    # Five levels of difficulty stand for the scenes, and are drawn anew for each repeat.
    levels = shared * np.array([-4, -2, 0, 2, 4])
    sizes = rng.multinomial(scenes, [0.2] * 5, REPEATS)
    chances = special.expit(skills[..., None] + levels)
    return rng.binomial(sizes[:, None], chances).sum(axis=-1) / scenes, chances.mean()


@pytest.mark.parametrize("seeds", [3, 4, 20])
@pytest.mark.parametrize(
    "skill, spread", [(5, 0.03), (0, 0.5), (0, 0)], ids=["near ceiling", "unlike seeds", "alike"]
)
def test_an_accuracy_is_covered_with_scenes_and_seeds_both_drawn(seeds, skill, spread):
    scores, truth = accuracies(np.random.default_rng(seeds), seeds, skill, spread)
    assert coverage([accuracy_estimate(row, 5000) for row in scores], truth) >= 0.93


@pytest.mark.parametrize("seeds", [3, 4, 20])
def test_a_difference_of_unlike_conditions_is_covered(seeds):
    rng = np.random.default_rng(seeds)
    (first, high), (second, low) = accuracies(rng, seeds, 5, 0.03), accuracies(rng, seeds, 0, 0.5)
    pairs = zip(first, second, strict=True)
    gaps = [accuracy_estimate(a, 5000).minus(accuracy_estimate(b, 5000)) for a, b in pairs]
    assert coverage(gaps, high - low) >= 0.93


def test_seeds_alone_would_not_cover_it():
    scores, truth = accuracies(np.random.default_rng(0), 20, 0, 0)
    assert coverage(map(mean_estimate, scores), truth) < 0.6


@pytest.mark.parametrize("seeds", [3, 4, 20])
def test_a_mean_and_one_more_value_are_covered(seeds):
    values = np.random.default_rng(seeds).normal(size=(2 * REPEATS, seeds + 1))
    assert 0.93 <= coverage(map(mean_estimate, values[:, 1:]), 0) <= 0.97
    assert 0.93 <= coverage(map(one_more, values[:, 1:] - values[:, :1]), 0) <= 0.97


def test_one_seed_has_no_interval_and_perfect_seeds_have_one():
    assert np.isnan(accuracy_estimate([0.9], 5000).low)
    assert accuracy_estimate([1, 1, 1], 100)[:3] == pytest.approx((1, 0.9638, 1), abs=1e-4)


def test_ties_do_not_change_a_rank_tests_method():
    assert rank_test([2, 3, 4, 5], [1] * 4, paired=True) == (10, 1 / 16, 1 / 16)
    assert rank_test([2] * 4, [1] * 4, paired=True) == (10, 1 / 16, 1 / 16)
    assert rank_test([2] * 3, [1] * 3, paired=False) == (9, 1 / 20, 1 / 20)
    assert rank_test([2, 1], [1, 1], paired=True) == (1, 1 / 2, 1 / 4)
    assert rank_test([1, 1], [1, 1], paired=True)[1] == 1


@pytest.mark.parametrize("recipe", ["quick", "paper"])
def test_only_a_run_as_shipped_has_published_figures(recipe):
    def figures(model="dual-stream", **changes):
        overrides = {key.replace("__", "."): value for key, value in changes.items()}
        return comparable_figures(resolve("simple", model, recipe, overrides))

    assert figures()["ood-both"] == 0.971
    assert figures(data__seed=3, data__test_size=9000) == figures()
    shrunken = {"model__hidden": 7, "train__epochs": 1, "data__train_size": 9, "data__test_size": 9}
    assert not any(figures(**{key: value}) for key, value in shrunken.items())
    assert not figures("mlp")
    assert comparable(resolve("gaze-simple", recipe=recipe, overrides={"data.covert": False}))


def test_a_published_mean_has_the_interval_of_its_own_seeds():
    _, low, high, seeds = published_estimates("simple", "cnn")["ood-both"]
    assert (low, high, seeds) == pytest.approx((0.63 - 0.0646, 0.63 + 0.0646, 20), abs=1e-3)


def test_exposure_follows_the_settings():
    def seen(split, task="distracters", model="dual-stream", **ventral):
        overrides = {f"ventral.{key}": value for key, value in ventral.items()}
        return exposure(resolve(task, model, overrides=overrides), split)

    luminances = "luminances 0.3, 0.6, 0.9"
    assert seen("validation") == ""
    assert seen("ood-both") == f"ventral network saw letters FGHJ and {luminances}"
    assert seen("ood-both", letters="BCDE") == f"ventral network saw {luminances}"
    assert seen("ood-shape", letters="BCDEF") == "ventral network saw letters F"
    for new in (
        seen("ood-shape", letters="BCDE"),
        seen("ood-both", letters="BCDE", test_luminances=False),
        seen("ood-both", task="simple"),
        seen("ood-both", model="no-pretraining"),
    ):
        assert new == "new to every layer"
    overlapping = resolve("simple", overrides={"data.test_luminances": (0.1, 0.9)})
    assert exposure(overlapping, "ood-luminance") == "counter saw luminances 0.1"
