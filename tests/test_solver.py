import itertools

import numpy as np
import pytest

from zsc import ZscError, analysis

SLOTS = np.array(list(itertools.product([0.2, 0.5, 0.8], repeat=2)))
BOUND = 0.57 * 0.3
REACH = np.sqrt(2) * BOUND


def solve(points, occupied):
    near = np.maximum(0, 1 - np.linalg.norm(points[:, :, None] - SLOTS, axis=-1) / REACH)
    return analysis.solve(points, (near * occupied[:, None]).sum(axis=-1), SLOTS, REACH)


@pytest.mark.parametrize(
    "points, items, score",
    [
        ([(0.2, 0.2), (0.8, 0.8)], [0, 8], 1),
        ([(0.2, 0.2), (0.2, 0.33)], [0], 2),
        ([(0.2, 0.33), (0.2, 0.34)], [0, 1], 2),
        ([(0.2, 0.33), (0.2, 0.2), (0.2, 0.5)], [0, 1], 1),
        ([(0.2, 0.33), (0.8, 0.67)], [1, 8], 3),
    ],
)
def test_contents_are_queried_only_where_positions_are_ambiguous(points, items, score):
    result = solve(np.array([points]), np.isin(range(9), items)[None])
    assert (result["count"][0], result.score[0]) == (len(items), score)


def test_the_solver_counts_every_scene_rightly_and_caps_its_score():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 10, 500)
    items = np.array([np.resize(rng.permutation(9)[:count], 12) for count in counts])
    occupied = (items[..., None] == np.arange(9)).any(axis=1)
    result = solve(SLOTS[items] + rng.uniform(-BOUND, BOUND, (500, 12, 2)), occupied)
    np.testing.assert_array_equal(result["count"], counts)
    assert result.queries.max() > 5 and result.score.max() == 6


def test_a_glimpse_out_of_reach_of_every_item_is_refused():
    with pytest.raises(ZscError, match="bounded"):
        solve(np.array([[(0.8, 0.8)]]), np.eye(9)[:1])


def test_accuracy_by_score():
    table = analysis.accuracy_by_score([1, 3, 1, 3, 3], [True, False, True, True, False])
    np.testing.assert_allclose(table, [[1, 2, 1], [3, 3, 1 / 3]])
