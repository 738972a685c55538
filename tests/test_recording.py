"""Activity and labels as other libraries hand them over give the plain arrays' result."""

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
from populations import glimpsing
from scipy import sparse, stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from zsc import ZscError, analysis
from zsc.analysis import Recording, selectivity

COUNT, SET = np.tile(np.arange(1, 6), 20), np.repeat([0, 1], 50)
TRIALS = pd.DataFrame({"count": COUNT, "set": SET})
# Units 0 to 4 are tuned to count. Unit 5 is too, but the set shifts it.
SPIKES = np.random.default_rng(0).poisson(2 + 9 * (COUNT[:, None] == [1, 2, 3, 4, 5, 1, 0, 0]))
SPIKES[:, 5] += 9 * SET
PLAIN = selectivity(Recording(SPIKES.astype(float), TRIALS))
ORDER = np.random.default_rng(1).permutation(100)
NAMED = TRIALS.assign(trial=[f"t{number}" for number in range(100)])


def assert_plain(activity, trials):
    assert np.flatnonzero(PLAIN.selective).tolist() == [0, 1, 2, 3, 4]
    pd.testing.assert_frame_equal(selectivity(Recording(activity, trials)), PLAIN, atol=0)


@pytest.mark.parametrize(
    "activity",
    [
        SPIKES.astype(np.uint8),
        SPIKES.astype(np.float16),
        SPIKES.astype(ml_dtypes.bfloat16).view("V2"),
        SPIKES.astype(">f8", order="F"),
        np.stack([SPIKES] * 4, axis=1).astype(np.uint8) * 8,
        sparse.csr_array(SPIKES),
        pd.DataFrame(SPIKES).convert_dtypes(),
        pd.DataFrame(SPIKES).iloc[ORDER],
        pd.DataFrame(SPIKES, NAMED.trial).iloc[ORDER],
    ],
)
def test_activity_in_any_form(activity):
    assert_plain(activity, NAMED)


@pytest.mark.parametrize(
    "trials",
    [
        {"Count": COUNT, "Set": SET},
        {"count": COUNT[:, None], "stimulus_set": SET[None]},
        {"count": COUNT[:, None].tolist(), "set": [" a", "a"] * 25 + ["b"] * 50},
        {"count": COUNT, "condition": SET},
        TRIALS.astype("category"),
        TRIALS.iloc[ORDER],
    ],
)
def test_labels_in_any_form(trials):
    assert_plain(pd.DataFrame(SPIKES), trials)


def test_tensors_from_a_pytorch_loop():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(SPIKES).bfloat16().requires_grad_()
    labels = {"count": list(torch.tensor(COUNT)), "set": list(torch.tensor(SET))}
    assert_plain(tensor, pd.DataFrame(labels))
    assert_plain(list(tensor), labels)


def test_rows_pair_by_position_where_one_side_has_no_labels():
    assert_plain(SPIKES[ORDER], TRIALS.iloc[ORDER])
    assert_plain(pd.DataFrame(SPIKES).iloc[ORDER], {"count": COUNT[ORDER], "set": SET[ORDER]})
    with pytest.raises(ZscError, match="do not name the same trials"):
        Recording(pd.DataFrame(SPIKES, ORDER + 1), TRIALS.iloc[ORDER])


def test_a_condition_that_follows_count_is_no_set():
    recording = Recording(SPIKES, {"count": COUNT, "condition": COUNT > 2})
    assert len(recording.sets.categories) == 1 and "not used" in recording.notes[0]


@pytest.mark.parametrize("kind", [bool, int, float, list])
def test_zeros_and_ones_are_a_mask(kind):
    mask = SET.tolist() if kind is list else SET.astype(kind)
    chosen = Recording(SPIKES.astype(np.uint8), TRIALS).averaged(mask)
    np.testing.assert_array_equal(-chosen.responses, -SPIKES[50:])


def test_each_unit_is_tested_on_its_own_trials():
    absent = np.random.default_rng(2).random(SPIKES.shape) < np.linspace(0, 0.4, 8)
    masked = np.ma.array(np.where(absent, 1000 * COUNT[:, None], SPIKES), mask=absent)
    recording = Recording(masked, TRIALS)
    ours = selectivity(recording)
    assert ours.trials.tolist() == (~absent).sum(axis=0).tolist()
    for unit in (0, 5, 7):
        own = TRIALS.assign(y=SPIKES[:, unit])[~absent[:, unit]]
        expected = anova_lm(ols("y ~ C(count, Sum) * C(set, Sum)", own).fit(), typ=3)["PR(>F)"]
        np.testing.assert_allclose(ours.iloc[unit, :3].astype(float), expected[1:4], rtol=1e-6)
        means = own.groupby(["count", "set"]).y.mean().groupby("count").mean()
        np.testing.assert_allclose(recording.count_means()[:, unit], means)
    np.testing.assert_array_equal(recording.complete().activity, SPIKES[~absent.any(axis=1)])


def test_the_battery_takes_neurons_from_days_of_different_lengths():
    activity = np.stack([SPIKES, SPIKES], axis=1).astype(float)
    activity[40:, :, :3] = activity[::3, 1] = np.nan
    tables = analysis.battery(Recording(activity, {"count": COUNT}), splits=2)
    groups = [SPIKES[:40][COUNT[:40] == count, :3] for count in range(1, 6)]
    np.testing.assert_allclose(tables["units"].p_count[:3], stats.f_oneway(*groups).pvalue)
    assert tables["skipped"].analysis.tolist() == ["spatial fields"]
    assert np.isfinite(tables["tuning"].response).all()


@pytest.mark.parametrize("trials, units", [(200, 12), (60, 90)], ids=["tall", "wide"])
def test_the_size_of_the_pieces_changes_no_result(monkeypatch, trials, units):
    made = glimpsing(trials, units)

    def analysed():
        recording = Recording(made.activity, made.trials, made.fixations)
        fields = analysis.response_fields(recording, tiles=5)
        return [
            selectivity(recording).p_count,
            analysis.number_line(recording).x,
            analysis.split_half_curve(recording, 2).r2,
            analysis.cross_validated_curve(recording, 1).r2,
            fields.maps,
            fields.p,
        ]

    whole = analysed()
    monkeypatch.setattr("zsc.analysis.recording.BLOCK", 1000)
    for pieced, expected in zip(analysed(), whole, strict=True):
        np.testing.assert_allclose(pieced, expected, rtol=1e-6)
