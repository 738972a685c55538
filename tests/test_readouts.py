"""Decoding, distances, Weber fractions, the streaming ANOVA and DeWind's displays."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special
from skimage import measure, morphology
from sklearn.linear_model import Ridge

from zsc import ZscError, analysis
from zsc.analysis import Recording, linear
from zsc.analysis.streaming import CellSums
from zsc.stimuli import read_images
from zsc.stimuli.dewind import dewind_images
from zsc.stimuli.dots import BACKGROUND

TRIALS = pd.DataFrame({"count": np.arange(300) % 5 + 1, "set": np.arange(300) // 100})


def recording(codes, rng, noise=0.5):
    """`codes` is [set, count, unit]."""
    signal = codes[TRIALS.set % len(codes), TRIALS["count"] - 1]
    return Recording(signal + noise * rng.normal(size=signal.shape), TRIALS)


@pytest.mark.parametrize("units", [5, 80])
def test_the_solve_is_ridge_regression_on_either_side(units):
    x, y = np.split(np.random.default_rng(0).normal(size=(30, units + 1)), [units], axis=1)
    theirs = Ridge(30 * 0.3, fit_intercept=False).fit(x, y).coef_
    np.testing.assert_allclose(linear.solve(x, x.T @ y / 30, 0.3).ravel(), theirs.ravel())


def test_a_shared_code_transfers_and_separate_ones_do_not():
    rng = np.random.default_rng(0)
    ramp = np.arange(5)[None, :, None] * rng.normal(size=40)  # the inner counts are not masked
    shared = analysis.decode(recording(ramp, rng))
    assert shared.set.tolist() == [0, 1, 2] and set(shared.chance) == {0.2}
    assert shared.accuracy.min() > 0.95 and set(shared.p) == {1 / 120}
    tables = [analysis.decode(recording(rng.normal(size=(3, 5, 40)), rng)) for _ in range(12)]
    separate = pd.concat(tables)
    assert separate.accuracy.mean() == pytest.approx(0.2, abs=0.07)
    assert (separate.p < 0.05).mean() < 0.1 < (separate.p_trials < 0.05).mean()


def test_decoding_is_balanced_and_refuses_what_it_cannot_test():
    trials = TRIALS.assign(count=np.where(np.arange(300) % 10, 1, 2))
    assert set(analysis.decode(Recording(np.ones((300, 2)), trials)).accuracy) == {0.5}
    for across, table, cause in (
        ("shape", TRIALS, "other columns: set"),
        ("set", TRIALS.assign(set="one"), "2 to 100 levels"),
        ("size", TRIALS.assign(size=TRIALS["count"] > 1), "every count both in size"),
    ):
        with pytest.raises(ZscError, match=cause):
            analysis.decode(Recording(np.ones((300, 2)), table), across)


def test_distances_multiply_differences_from_different_folds():
    rng = np.random.default_rng(0)
    found = recording(rng.normal(size=(3, 5, 7)), rng)
    fold = analysis.folds(found)
    means = pd.DataFrame(found.activity).groupby([TRIALS["count"], fold]).mean()
    steps = (means.loc[2] - means.loc[5]).to_numpy()
    by_hand = np.mean([a @ b for a, b in itertools.permutations(steps, 2)]) / 7
    assert analysis.rdm(found).loc[5, 2] == pytest.approx(by_hand)
    assert abs(analysis.rdm(recording(np.zeros((1, 5, 400)), rng, 1)).to_numpy()).max() < 0.01


def test_distances_are_rsatoolboxs():
    rsatoolbox = pytest.importorskip("rsatoolbox")
    rng = np.random.default_rng(0)
    found = recording(rng.normal(size=(1, 5, 7)), rng)
    labels = {"count": found.trials["count"].to_numpy(), "fold": analysis.folds(found)}
    data = rsatoolbox.data.Dataset(found.responses, obs_descriptors=labels)
    theirs = rsatoolbox.rdm.calc_rdm(data, "crossnobis", "count", cv_descriptor="fold")
    np.testing.assert_allclose(analysis.rdm(found), theirs.get_matrices()[0], atol=1e-10)


@pytest.mark.parametrize("model", ["linear", "log", "categorical"])
def test_a_planted_geometry_fits_its_own_model_best(model):
    counts = np.arange(1.0, 6)[:, None]
    codes = {"linear": counts, "log": np.log(counts), "categorical": np.eye(5)}[model]
    fits = analysis.rdm_models(analysis.rdm(recording(codes[None], np.random.default_rng(0), 0.1)))
    assert fits.idxmax() == model and fits.max() > 0.999


def simulated_choices(rng, trials=2000, weber=0.2):
    sides = {}
    for side in "ab":
        count = rng.integers(8, 33, trials)
        size, spacing = 2 ** rng.uniform(-1, 1, (2, trials))
        areas = {"item_area": np.sqrt(size / count), "field_area": np.sqrt(spacing * count)}
        sides |= {f"{name}_{side}": x for name, x in (areas | {"count": count}).items()}
        sides[side] = np.log2([count, size, spacing]).T
    ratios = sides.pop("b") - sides.pop("a")
    chance = special.ndtr(ratios @ [1 / (2**0.5 * weber), 0.4, -0.2] + 0.1)
    return pd.DataFrame(sides).assign(chose_b=rng.random(trials) < chance), ratios


def test_the_weber_fit_is_a_probit_regression_with_its_intervals():
    choices, ratios = simulated_choices(np.random.default_rng(0))
    fit, names = analysis.weber(choices), ["side", "number", "size", "spacing"]
    theirs = sm.Probit(choices.chose_b.to_numpy(float), sm.add_constant(ratios)).fit(disp=0)
    np.testing.assert_allclose(fit[names], theirs.params, atol=1e-4)
    np.testing.assert_allclose(fit[[f"{n}_low" for n in names]], theirs.conf_int()[:, 0], atol=0.02)
    assert fit.weber_low < 0.2 < fit.weber_high and fit.weber == 1 / (2**0.5 * fit.number)
    people = analysis.weber(choices.assign(participant=np.arange(2000) % 40))
    assert people.weber_high == pytest.approx(fit.weber_high, abs=0.01)


def test_faultless_and_guessing_observers_and_confounded_trials():
    rng = np.random.default_rng(0)
    choices, _ = simulated_choices(rng, 300)
    choices = choices.query("count_a != count_b")
    faultless = analysis.weber(choices.assign(chose_b=choices.count_b > choices.count_a))
    assert 0 <= faultless.weber < faultless.weber_high < 0.05
    guessing = analysis.weber(choices.assign(chose_b=rng.random(len(choices)) < 0.5))
    assert guessing.weber_high == np.inf
    for changed, cause in (
        (choices.assign(item_area_a=1, item_area_b=1), "cannot tell"),
        (choices.assign(count_a=0), "count_a must be a number above 0"),
        (choices.assign(chose_b="b"), "chose_b must be"),
        (choices.drop(columns="field_area_b"), "lack field_area_b"),
    ):
        with pytest.raises(ZscError, match=cause):
            analysis.weber(changed)


def test_streamed_sums_select_the_units_that_the_anova_does():
    rng = np.random.default_rng(0)
    found = recording(0.1 * rng.normal(size=(1, 5, 3000)), rng)
    activity = (found.activity + 1000).astype(np.float32)
    activity[:, :500] = 0.1  # constant units, whose rounding must not look like an effect
    sums = CellSums(5, 3, 3000)
    for cell in rng.permutation(15):
        for batch in np.array_split(activity[found.cells == cell], 3):
            sums.add(cell, batch)
    whole = analysis.preferences(analysis.selectivity(Recording(activity, TRIALS)), found.counts)
    assert whole.units.sum() > 300
    np.testing.assert_allclose(sums.preferences(), whole.units, atol=1)


def test_dewinds_axes_are_orthogonal_and_his_cues_are_in_the_pixels(tmp_path):
    displays = dewind_images(counts=(8, 16, 32), per_cell=1)
    table = displays.trials
    size = np.log(table.total_area * table.item_area)
    spacing = np.log(table.field_area**2 / table["count"])
    r = np.corrcoef([np.log(table["count"]), size, spacing])
    np.testing.assert_allclose(r, np.eye(3), atol=1e-9)
    for image, row in zip(displays.images, table.to_dict("records"), strict=True):
        cover = (image - BACKGROUND) / (1 - BACKGROUND)
        ink = cover > 0.5
        assert measure.label(ink).max() == row["count"]
        assert cover.sum() == pytest.approx(row["total_area"], rel=0.01)
        assert measure.perimeter_crofton(ink) == pytest.approx(row["perimeter"], rel=0.05)
        assert morphology.convex_hull_image(ink).sum() == pytest.approx(row["hull"], rel=0.03)
        reach = np.hypot(*(np.argwhere(ink) - 111.5).T).max()
        assert 0.7 < reach / np.sqrt(row["field_area"] / np.pi) < 1.005
    displays.save(tmp_path)
    np.testing.assert_allclose(read_images(tmp_path), displays.images, atol=0.002)
    assert pd.read_csv(tmp_path / "trials.csv").image[3] == "0003.png"
    with pytest.raises(ZscError, match="exists"):
        displays.save(tmp_path)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sizes": [6]}, "would not fit apart"),
        ({"sizes": [-9]}, "raise the size"),
        ({"spacings": [3]}, "lower the spacing"),
        ({"counts": [0]}, "whole numbers from 1"),
    ],
)
def test_displays_that_cannot_be_drawn_are_refused(settings, cause):
    with pytest.raises(ZscError, match=cause):
        dewind_images(**settings)
