import numpy as np
import pytest
from populations import population
from scipy.spatial.distance import cdist

from zsc import analysis


def planted_rank(rank, trials=300, units=100, noise=0.5):
    rng = np.random.default_rng(rank)
    factors = rng.normal(size=(trials, rank)) * np.linspace(1, 0.4, rank)
    activity = factors @ rng.normal(size=(rank, units)) + noise * rng.normal(size=(trials, units))
    return analysis.Recording(activity + 5, {"count": np.arange(trials) % 5})


def classical_mds(points, dimensions):
    centring = np.eye(len(points)) - 1 / len(points)
    values, vectors = np.linalg.eigh(
        -centring @ cdist(points, points, "sqeuclidean") @ centring / 2
    )
    embedded = (vectors * np.sqrt(np.abs(values)))[:, ::-1][:, :dimensions]
    return embedded * np.sign(embedded[np.abs(embedded).argmax(axis=0), range(dimensions)])


@pytest.mark.parametrize(
    "rank, shape, noise",
    [
        (0, (300, 100), 0.5),
        (1, (300, 100), 0.5),
        (3, (300, 100), 0.5),
        (12, (300, 100), 0.5),
        (4, (60, 500), 0.5),
        (7, (300, 100), 0),
    ],
)
def test_cross_validation_recovers_a_planted_rank(rank, shape, noise):
    curve = analysis.cross_validated_curve(planted_rank(rank, *shape, noise))
    assert analysis.dimensionality(curve) == rank


@pytest.mark.parametrize("units, tolerance", [(40, 1e-9), (200, 5e-3)])
def test_the_split_half_curve_equals_the_papers_plain_procedure(units, tolerance):
    recording = planted_rank(6, units=units)
    rng = np.random.default_rng(0)
    expected = np.zeros(5)
    for _ in range(8):
        first, second = np.array_split(recording.activity[rng.permutation(300)], 2)
        a, b = (np.column_stack([np.ones(150), classical_mds(half, 5)]) for half in (first, second))
        for k in range(5):
            weights = np.linalg.lstsq(a[:, : k + 2], first)[0]
            residual = second - b[:, : k + 2] @ weights
            expected[k] += (1 - (residual**2).mean() / second.var(axis=0).mean()) / 8
    np.testing.assert_allclose(analysis.split_half_curve(recording, 8).r2, expected, atol=tolerance)


def test_the_papers_curve_does_not_find_the_rank():
    assert analysis.dimensionality(analysis.split_half_curve(planted_rank(5), 200)) != 5


def test_the_number_line_is_classical_mds_in_the_counts_order():
    recording, _ = population("log")
    line = analysis.number_line(recording)
    expected = classical_mds(recording.count_means(recording.activity), 2)
    np.testing.assert_allclose(np.abs(line[["x", "y"]]), np.abs(expected), atol=1e-9)
    assert line.x.corr(line["count"]) > 0.9


def test_a_log_ramp_gives_a_log_spaced_line():
    line = analysis.number_line(population("log ramp", noise=0)[0])
    np.testing.assert_allclose(np.diff(line.x) / np.diff(np.log(line["count"])), np.sqrt(200))
    assert line.share_x[0] == pytest.approx(1)
