import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from zsc import ZscError
from zsc.analysis import Recording
from zsc.zero import behaviour
from zsc.zero import behaviour_summary as summary
from zsc.zero.units import unit_tables

PREFERRED = np.repeat(np.arange(5), 8)


def population(seed, noise=0.5, gain=1.0, per_cell=80, preferred=PREFERRED):
    """Units with Gaussian tuning on log2(n + 1)."""
    cells = [(name, count) for name in "ab" for count in range(5)] * per_cell
    trials = pd.DataFrame(cells, columns=["set", "count"])
    distance = np.log2(trials[["count"]].to_numpy() + 1) - np.log2(preferred + 1)
    jitter = np.random.default_rng(seed).normal(0, noise, distance.shape)
    return Recording(gain * np.exp(-(distance**2) / 0.5) + jitter, trials)


def repetitions(count, preferred=PREFERRED, **options):
    matching, naming = [], []
    for index in range(count):
        train, test = (population([index, i], preferred=preferred, **options) for i in (1, 2))
        trials = behaviour.match_counts(train, test, index)
        answers = behaviour.categorise(test, trials, preferred, index)
        matching.append(summary.tally_matching(trials).assign(repetition=index, features="units"))
        naming.append(summary.tally_naming(answers).assign(repetition=index))
    return pd.concat(matching, ignore_index=True), pd.concat(naming, ignore_index=True)


def test_trials_are_balanced_and_use_every_image_once():
    pool = population(0)
    pairs = behaviour.draw_pairs(pool, np.random.default_rng(0))
    assert sorted([*pairs["first"], *pairs["second"]]) == list(range(800))
    assert (pairs.groupby(["set", "sample"]).match.mean() == 0.5).all()
    assert (pairs[~pairs.match].groupby(["set", "sample", "test"]).size() == 5).all()
    for image, count in (("first", "sample"), ("second", "test")):
        shown = pool.trials.iloc[pairs[image]][["set", "count"]].to_numpy()
        assert (shown == pairs[["set", count]].to_numpy()).all()
    with pytest.raises(ZscError, match="too few trials"):
        behaviour.draw_pairs(population(0, per_cell=15), np.random.default_rng(0))


def test_the_classifier_is_scikit_learns_default():
    train, test = population(0), population(1)
    labels = train.trials["count"].to_numpy()
    ours = behaviour.fit_classifier(7 * train.activity, labels, 0.5).predict(7 * test.activity)
    assert (ours == SVC(C=0.5).fit(7 * train.activity, labels).predict(7 * test.activity)).all()


def test_a_log_code_gives_the_papers_effects():
    matching, naming = repetitions(4, noise=0.35)
    means = summary.measures(matching, naming).mean()
    assert means.matching_units_zero_all > means.matching_units_all > 0.7
    assert means.naming_correct > means.naming_error
    assert means.intact_0 > 0.95 and means.control_0 > 0.9 and means.silenced_0 < 0.7
    assert (
        summary.performance_fits(matching).groupby("test").width_linear.mean().diff()[1:4].min() > 0
    )
    confusion = summary.confusion(summary.condition(naming, "correct"), list(range(5)))
    assert confusion.idxmax(axis=1).tolist() == list(range(5))
    np.testing.assert_allclose(confusion.sum(axis=1), 1)


def test_noise_stays_at_chance():
    means = summary.measures(*repetitions(4, gain=0)).mean()
    assert means.matching_units_all == pytest.approx(0.5, abs=0.05)
    assert means.naming_correct == pytest.approx(0.2, abs=0.05)


def test_there_is_no_control_without_enough_other_units():
    measures = summary.measures(*repetitions(1, preferred=np.repeat([0, 4], [5, 20])))
    assert measures[["silenced_0", "control_0", "silenced_4"]].notna().all(axis=None)
    assert measures[["control_4", "silenced_2", "control_2"]].isna().all(axis=None)


def test_accuracy_from_tallies():
    rows = [(0, 0, 10, 9), (0, 1, 10, 3), (1, 1, 20, 10)]
    tallies = pd.DataFrame(rows, columns=["sample", "test", "trials", "same"])
    tallies = tallies.assign(set="a", repetition=0)
    assert summary.matching_accuracy(tallies).loc[0, "all"] == pytest.approx((19 / 30 + 0.7) / 2)
    assert summary.matching_accuracy(tallies, with_zero=True).loc[0, "a"] == pytest.approx(0.8)
    assert summary.matching_accuracy(tallies.assign(same=0)).loc[0, "all"] == 0.5


def test_unit_tables_find_a_planted_code_and_none_in_noise():
    tables = unit_tables(population(0, noise=0.1, preferred=np.repeat(np.arange(5), 30)))
    np.testing.assert_allclose(tables["preferences"].share, 0.2, atol=0.03)
    for _, row in tables["effects"].iterrows():
        assert row.code == {"paper": "undecided", "held-out": "log"}[row.method]
        assert row.width_r > 0.5
        assert row.p_first_step < 0.01 and row.line_r2_log > row.line_r2_linear
    noise = unit_tables(population(0, gain=0, preferred=np.zeros(2000)))
    assert noise["summary"].selective[0] < 0.02
    assert noise["effects"].set_index("method").code["held-out"] == "none"
