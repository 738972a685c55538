import numpy as np
import pytest

from zsc import ZscError, analysis

RNG = np.random.default_rng(0)
FIXATIONS = RNG.uniform(0, 1, (1500, 12, 2))
CENTRES = RNG.uniform(0.2, 0.8, (60, 2))
ECCENTRICITY = np.linalg.norm(CENTRES - 0.5, axis=1)


def fits_of(activity, fixations=FIXATIONS):
    recording = analysis.Recording(activity, {"count": np.arange(1500) % 5}, fixations)
    return analysis.field_fits(analysis.response_fields(recording))


def planted(widths):
    squares = ((FIXATIONS[:, :, None] - CENTRES) ** 2).sum(axis=-1)
    noise = np.random.default_rng(1).normal(0, 0.02, squares.shape)
    return np.exp(-squares / (2 * widths**2)) + noise + 2


def test_planted_fields_are_recovered():
    widths = 0.06 + 0.2 * ECCENTRICITY
    fits = fits_of(planted(widths))
    np.testing.assert_allclose(fits[["x", "y"]], CENTRES, atol=0.01)
    np.testing.assert_allclose(fits.width, widths, rtol=0.08)
    assert fits.peaked.all()
    assert analysis.width_against_eccentricity(fits).r > 0.98


def test_widths_unrelated_to_eccentricity_stay_unrelated():
    widths = np.random.default_rng(2).uniform(0.06, 0.15, 60)
    found = analysis.width_against_eccentricity(fits_of(planted(widths)))
    assert found.r == pytest.approx(np.corrcoef(widths, ECCENTRICITY)[0, 1], abs=0.05)
    assert found.p > 0.05


def test_noise_gradients_and_silence_are_not_peaked_fields():
    noise = np.random.default_rng(3).normal(size=(1500, 12, 100))
    fits = fits_of(np.dstack([np.full((1500, 12, 1), 0.1), FIXATIONS, noise]))
    assert fits.unit.tolist() == list(range(1, 103))
    assert not fits.peaked[:2].any() and (fits.reliability[:2] > 0.99).all()
    assert fits.peaked.sum() <= 3


def test_a_fixed_gaze_has_no_fields():
    with pytest.raises(ZscError, match="too little gaze"):
        fits_of(planted(np.full(60, 0.1)), np.full_like(FIXATIONS, 0.5))


def test_offsets_are_from_the_nearest_item_not_the_nearest_slot():
    slots = np.array([[0.2, 0.2], [0.5, 0.2], [0.9, 0.9]])
    fixations = np.array([[[0.45, 0.25], [0.8, 0.9]]] * 2)
    occupied = np.array([[True, False, True], [False, False, False]])
    offsets = analysis.fixation_offsets(fixations, slots, occupied)
    np.testing.assert_allclose(offsets, [[0.25, 0.05], [-0.1, 0]])
