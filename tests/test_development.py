import numpy as np

from zsc import analysis

ALWAYS_TWO = np.array([[0, 10, 0]] * 3)
ONE_KNOWER = np.array([[10, 0, 0], [0, 0, 10], [0, 0, 10]])
PERFECT = 10 * np.eye(3, dtype=int)
TRAINING = np.array([ALWAYS_TWO] * 40 + [ONE_KNOWER] * 40 + [PERFECT] * 40, np.uint8)


def test_accuracy_is_recall_not_precision():
    accuracy = analysis.count_accuracy(TRAINING)
    np.testing.assert_array_equal(accuracy[[0, 60, -1]], [[0, 1, 0], [1, 0, 1], [1, 1, 1]])
    np.testing.assert_allclose(accuracy[40], [13 / 25, 12 / 25, 13 / 25])


def test_a_count_is_learned_only_when_it_stays_learned():
    accuracy = analysis.count_accuracy(TRAINING, window=1)
    np.testing.assert_array_equal(analysis.learned_at(accuracy), [40, 80, 40])
    np.testing.assert_array_equal(analysis.learned_at(accuracy[:80]), [40, np.nan, 40])


def test_milestones_are_the_first_steps_that_reach_them():
    table = analysis.milestone_confusions(TRAINING, [1, 2, 3], window=1)
    steps = table.groupby("milestone").step.first().to_dict()
    assert steps == {"25%": 0, "50%": 40, "75%": 80, "end": 119}
    half = table[table.milestone == "50%"].pivot(index="true", columns="predicted", values="share")
    np.testing.assert_array_equal(half, ONE_KNOWER / 10)


def test_a_milestone_never_reached_is_left_out():
    table = analysis.milestone_confusions(TRAINING[:40], [1, 2, 3])
    assert table.milestone.unique().tolist() == ["25%", "end"]
