import numpy as np
import pandas as pd
import pytest
from populations import population
from scipy import optimize

from zsc import ZscError, analysis


@pytest.mark.parametrize("counts", [range(1, 6), range(5)], ids=["1-5", "0-4"])
@pytest.mark.parametrize(
    "planted, verdict",
    [
        ("flat", "none"),
        ("linear", "linear"),
        ("log", "log"),
        ("ramp", "monotonic"),
        ("log ramp", "monotonic"),
    ],
)
def test_known_codes_give_the_known_answer(planted, verdict, counts):
    recording, _ = population(planted, counts, units=4000 if planted == "flat" else 200)
    curves = analysis.tuning_curves(recording)
    assert len(curves.units) > 20
    assert analysis.compare_scales(curves).code == verdict


def test_a_few_peaked_units_are_not_lost_among_saturating_ramps():
    recording, preferred = population("log", units=100)
    shown = recording.trials["count"].to_numpy()[:, None]
    ramps = np.minimum(shown, 4) + 0.02 * shown + np.random.default_rng(1).normal(0, 1, (300, 400))
    activity = np.hstack([recording.activity[:, preferred == 2], ramps])
    curves = analysis.tuning_curves(analysis.Recording(activity, recording.trials))
    assert analysis.compare_scales(curves).code == "log"


def test_flat_units_that_share_their_noise_give_no_code_either():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(60):
        activity = rng.normal(size=(100, 2)) @ rng.normal(size=(2, 150))
        recording = analysis.Recording(activity, {"count": np.arange(100) % 5 + 1})
        curves = analysis.tuning_curves(recording, alpha=0.2)
        if len(curves.units) > 20:
            found.append(analysis.compare_scales(curves).code)
    assert len(found) > 10 and found.count("none") >= len(found) - 1


def test_flat_units_peak_only_when_the_same_trials_choose_and_draw():
    recording, _ = population("flat", units=4000)
    peaks = [
        analysis.distance_effect(analysis.tuning_curves(recording, held_out=held_out)).response[0]
        for held_out in (True, False)
    ]
    assert peaks[0] == pytest.approx(0.5, abs=0.15)
    assert peaks[1] == 1


def test_curves_are_plain_means_and_find_the_planted_preference():
    recording, preferred = population("log", noise=0)
    curves = analysis.tuning_curves(recording)
    np.testing.assert_array_equal(curves.preferred, preferred)
    means = pd.DataFrame(recording.activity).groupby(recording.trials["count"]).mean()
    np.testing.assert_allclose(curves.curves, means.T)
    groups = analysis.population_curves(curves)
    assert (groups[groups.scaled == 1].eval("preferred == count")).sum() == 5


def test_width_grows_with_count_in_a_log_code_alone():
    log, linear = (
        analysis.unit_fits(analysis.tuning_curves(population(code)[0]))
        for code in ("log", "linear")
    )
    assert analysis.width_against_count(log).r > 0.7
    assert abs(analysis.width_against_count(linear).r) < 0.2
    assert linear.width_linear.median() == pytest.approx(1, abs=0.1)


def test_the_population_f_ratio_spends_three_parameters_a_curve():
    result = analysis.compare_scales(analysis.tuning_curves(population("log")[0]))
    assert result.freedom == 5 * (5 - 3)
    assert result.f > 10 and result.p_population < 0.001


def test_zero_units_fall_off_with_distance_and_along_a_log_line():
    curves = analysis.tuning_curves(population("log ramp", range(5))[0]).preferring(0)
    effect = analysis.distance_effect(curves)
    assert effect.distance.tolist() == [0, 1, 2, 3, 4]
    assert (effect.p_next[:4] < 1e-4).all()
    fits = analysis.unit_fits(curves)
    assert fits.line_r2_log.mean() > 0.98 > fits.line_r2_linear.mean()


def test_gaussian_fits_are_as_good_as_scipys():
    rng = np.random.default_rng(0)
    x = np.log2(np.arange(1, 9))

    def bell(x, amplitude, centre, width):
        return amplitude * np.exp(-((x - centre) ** 2) / (2 * width**2))

    planted = rng.uniform([0.5, -0.3, 0.5], [2, 3.3, 1.5], (40, 3))
    curves = np.array([bell(x, *row) for row in planted]) + rng.normal(0, 0.03, (40, 8))
    ours = analysis.fit_gaussians(x, curves)
    for curve, row, error in zip(curves, planted, ours.error, strict=True):
        bounds = [0, 0, 0.05], [np.inf, 3, 6]
        best, _ = optimize.curve_fit(bell, x, curve, np.clip(row, *bounds), bounds=bounds)
        assert error <= ((bell(x, *best) - curve) ** 2).sum() * 1.001
    np.testing.assert_allclose(((ours.at(x) - curves) ** 2).sum(axis=1), ours.error)


def test_a_baseline_leaves_the_width_alone():
    x = np.linspace(0, 1, 20)
    lifted = 0.5 + np.exp(-((x - 0.3) ** 2) / (2 * 0.1**2))[None]
    assert analysis.fit_gaussians(x, lifted, baseline=True).width == pytest.approx([0.1])
    assert analysis.fit_gaussians(x, lifted).width > 0.2


def test_ramping_recovers_planted_slopes():
    counts = np.repeat([1, 2, 3], 4)
    activity = counts[:, None, None] * np.arange(6)[:, None] * np.array([0.5, -1, 0]) + 0.1
    recording = analysis.Recording(activity, {"count": counts})
    table = analysis.ramping(analysis.time_courses(recording), recording.counts)
    np.testing.assert_allclose(table.slope, [0.5, 1, 1.5, -1, -2, -3, 0, 0, 0], atol=1e-12)
    assert (table.p < 0.01).tolist() == [True] * 6 + [False] * 3


def test_three_counts_cannot_tell_the_scales_apart():
    with pytest.raises(ZscError, match="four counts"):
        analysis.compare_scales(analysis.tuning_curves(population("log", range(1, 4))[0]))
