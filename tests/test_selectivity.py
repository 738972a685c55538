import numpy as np
import pandas as pd
import pytest
from populations import population
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from zsc import ZscError
from zsc.analysis import Recording, preferences, selective_share, selectivity

DESIGN = pd.DataFrame({"count": np.repeat(range(5), 30), "set": np.tile(["a", "b", "c"], 50)})


@pytest.mark.parametrize("kept", [150, 95], ids=["balanced", "unbalanced"])
def test_two_way_anova_agrees_with_statsmodels(kept, monkeypatch):
    monkeypatch.setattr("zsc.analysis.recording.BLOCK", 2 * kept)
    rng = np.random.default_rng(0)
    trials = DESIGN.sample(kept, random_state=1)
    count, in_b = trials["count"].to_numpy(), (trials["set"] == "b").to_numpy()
    effects = np.column_stack([0 * count, count, 2 * in_b, count * in_b, count + 1e6])
    activity = effects + rng.normal(size=effects.shape)
    ours = selectivity(Recording(activity, trials))
    for unit, response in enumerate(activity.T):
        model = ols("y ~ C(count, Sum) * C(set, Sum)", trials.assign(y=response)).fit()
        expected = anova_lm(model, typ=3)["PR(>F)"].iloc[1:4]
        found = ours.loc[unit, ["p_count", "p_set", "p_interaction"]].astype(float)
        np.testing.assert_allclose(found, expected, rtol=1e-5)
    assert ours.selective.tolist() == [False, True, False, False, True]


def test_one_set_is_a_one_way_anova_with_its_effect_size():
    recording, _ = population("log", units=3, noise=2)
    recording = recording.averaged(np.arange(170))
    groups = [recording.activity[recording.trials["count"] == n] for n in recording.counts]
    ours = selectivity(recording)
    np.testing.assert_allclose(ours.p_count, stats.f_oneway(*groups).pvalue)
    within = sum(len(group) * group.var(axis=0) for group in groups)
    total = 170 * recording.activity.var(axis=0)
    expected = (total - within - 4 * within / 165) / (total + within / 165)
    np.testing.assert_allclose(ours.omega2, expected)
    assert ours.p_set.isna().all()


def test_noise_is_selective_at_the_nominal_rate():
    noise = np.random.default_rng(0).normal(size=(150, 20_000))
    units = selectivity(Recording(noise, DESIGN))
    assert units.selective.mean() == pytest.approx(0.01 * 0.99**2, abs=0.002)
    assert units.omega2.mean() == pytest.approx(0, abs=0.002)


def test_silent_units_are_not_selective_and_noiseless_tuned_ones_are():
    activity = np.column_stack([np.zeros(150), np.full(150, 0.1), 0.3 * (DESIGN["count"] == 0)])
    units = selectivity(Recording(activity, DESIGN))
    assert units.selective.tolist() == [False, False, True]
    assert units.silent.tolist() == [True, True, False]
    assert units.preferred.tolist() == [pd.NA, pd.NA, 0]
    assert preferences(units, np.arange(5)).share.tolist() == [1, 0, 0, 0, 0]


def test_an_oversampled_set_does_not_decide_the_preferred_count():
    trials = pd.DataFrame({"count": [1] * 12 + [2] * 12, "set": list("a" * 10 + "bbaa" + "b" * 10)})
    activity = 10.0 * (trials["set"] == "a") + trials["count"]
    assert selectivity(Recording(activity.to_frame(), trials)).preferred[0] == 2


def test_the_selective_share_grows_with_the_sample_and_its_null_does_not():
    table = selective_share(population("log", units=1000, noise=1)[0])
    assert table.per_cell.tolist() == [5, 10, 20, 40, 60]
    assert table.share.is_monotonic_increasing
    assert table.share.iloc[0] < 0.2 and table.share.iloc[-1] > 0.9
    np.testing.assert_allclose(table.shuffled, 0.01, atol=0.015)


def spoilt(value, trials):
    activity = np.ones((150, 3))
    activity[trials, 2] = value
    return activity


@pytest.mark.parametrize(
    "activity, trials, message",
    [
        (np.ones((150, 3)), DESIGN.rename(columns={"count": "n"}), "no 'count' column"),
        (np.ones((149, 3)), DESIGN, "149 trials.*150 rows"),
        (spoilt(np.inf, 7), DESIGN, r"infinite.*\[7, 2\]"),
        (spoilt(np.nan, slice(30)), DESIGN, "unit 2 is missing.*count 0 in set 'a'"),
        (np.ones(150), DESIGN, r"\[trial, unit\]"),
        (np.full((150, 3), "x"), DESIGN, "real numbers"),
        (np.ones((3, 3)), {"count": [1, None, 2]}, "'count' is missing.*trial 1"),
        (np.ones((3, 3)), {"count": [1, 2.5, 2]}, "whole numbers.*2.5"),
        (np.ones((3, 3)), {"count": [2, 2, 2]}, "two counts"),
        (np.ones((3, 3)), {"count": [1, 2, 3]}, "too few trials"),
        (np.ones((3, 3)), {"count": [1, 1, 2], "set": list("aba")}, "count 2 in set 'b' has 0"),
    ],
)
def test_bad_input_names_its_cause(activity, trials, message):
    with pytest.raises(ZscError, match=message):
        selectivity(Recording(activity, trials))


def test_fixations_in_pixels_are_refused():
    with pytest.raises(ZscError, match="fractions of the image"):
        Recording(np.ones((150, 2, 3)), DESIGN, np.full((150, 2, 2), 21))
