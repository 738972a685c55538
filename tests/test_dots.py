import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from skimage import measure, morphology

from zsc import ZscError
from zsc.stimuli import dots


@pytest.fixture(scope="module", params=[(dots.NARROW, 6), ((0, 2, 4, 16, 30), 2)])
def drawn(request):
    return dots.dot_images(*request.param, seed=1)


def items(image):
    """Each item as scikit-image finds it, independently of the trial table."""
    lit = image > (image.min() + image.max()) / 2 + 1e-6
    return measure.regionprops(measure.label(lit)), lit


def of_set(drawn, name):
    rows = drawn.trials[drawn.trials["set"] == name]
    return [(drawn.images[index], row) for index, row in rows.iterrows()]


def test_every_image_shows_its_count_with_gaps_and_as_measured(drawn):
    assert drawn.trials.groupby(["set", "count"]).size().nunique() == 1
    for image, (_, row) in zip(drawn.images, drawn.trials.iterrows(), strict=True):
        found, lit = items(image)
        assert len(found) == row["count"]
        assert lit.sum() == lit[5:-5, 5:-5].sum()
        assert row.luminance == pytest.approx(image.mean())
        assert row.area == pytest.approx(lit.sum(), rel=0.1)
        if len(found) > 1:
            assert row.spacing == pytest.approx(pdist([r.centroid for r in found]).mean(), abs=1)
            assert row.hull == pytest.approx(morphology.convex_hull_image(lit).sum(), rel=0.08)
        if len(found) <= 4:
            assert all(
                cdist(a.coords, b.coords).min() >= 5 for a, b in itertools.combinations(found, 2)
            )


def test_the_standard_set_grows_in_area(drawn):
    rows = drawn.trials.query("set == 'standard'")
    radius = 18 if rows["count"].max() == 4 else 5
    assert rows.area.sum() / rows["count"].sum() == pytest.approx(np.pi * radius**2, rel=0.08)
    for image, row in of_set(drawn, "standard"):
        assert image.min() == pytest.approx(50 / 255)
        if row["count"]:
            assert image.max() == 1 and len(np.unique(image)) > 5  # anti-aliased


def test_control_1_holds_area_spacing_and_luminance(drawn):
    for image, row in of_set(drawn, "control-1"):
        found, lit = items(image)
        assert image.mean() == pytest.approx(50 / 255, rel=1e-5)
        assert row.area == pytest.approx(1200 if found else 0, rel=0.01)
        assert lit.sum() == pytest.approx(row.area, rel=0.05)
        if len(found) > 1:
            assert 89.5 <= pdist([region.centroid for region in found]).mean() <= 100.5


def test_control_2_holds_the_hull_and_mixes_shapes(drawn):
    roundness = []
    for image, row in of_set(drawn, "control-2"):
        found, _ = items(image)
        roundness += [region.eccentricity for region in found]
        if row["count"] >= 3:
            centres = np.array([region.centroid for region in found]) - 111.5
            centres = centres[np.argsort(-np.hypot(*centres.T))]
            np.testing.assert_allclose(np.hypot(*centres[:3].T), 85, atol=5.6)
            np.testing.assert_allclose(pdist(centres[:3]), 85 * np.sqrt(3), atol=10)
            assert (np.hypot(*centres[3:].T) < 49.6).all()
    hulls = drawn.trials.query("count >= 3").groupby(["set", "count"]).hull.mean()
    assert hulls["control-2"].max() / hulls["control-2"].min() < 1.2
    assert min(roundness) < 0.3 and max(roundness) > 0.7


@pytest.mark.parametrize(
    ("largest", "asked", "radius"), [(5, None, 18), (9, None, 18), (12, None, 12), (4, 6, 6)]
)
def test_a_dot_shrinks_only_as_far_as_the_largest_count_needs(largest, asked, radius):
    trials = dots.dot_images((1, largest), 3, radius=asked).trials
    standard = trials.query("set == 'standard'")
    assert standard.area.sum() / standard["count"].sum() == pytest.approx(
        np.pi * radius**2, rel=0.15
    )
    # Nor does control 1's luminance depend on which counts are drawn.
    np.testing.assert_allclose(trials.query("set == 'control-1'").luminance, 50 / 255, rtol=1e-5)


def test_the_seed_decides_the_images():
    first, again, other = (dots.dot_images((2,), 1, seed).images for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize(
    "request_",
    [
        ((31,), 1),
        ((1.5,), 1),
        ((), 1),
        ((1,), 0),
        ((1,), 10**6),
        ((20,), 1, 0, 18),
        ((1,), 1, 0, 0),
    ],
)
def test_impossible_requests_are_refused(request_):
    with pytest.raises(ZscError):
        dots.dot_images(*request_)
