import numpy as np
import pytest

from zsc import ZscError
from zsc.stimuli import log_polar
from zsc.stimuli.images import checked_images, luminances

BYTES = np.random.default_rng(0).integers(0, 256, (2, 48, 42), np.uint8)


def test_integer_images_are_checked_without_a_copy_and_read_as_bytes():
    assert checked_images(BYTES) is BYTES
    np.testing.assert_allclose(luminances(BYTES), BYTES / 255, rtol=1e-6)


def test_zeros_and_ones_are_black_and_white():
    np.testing.assert_array_equal(luminances(checked_images(BYTES // 128)), BYTES > 127)


@pytest.mark.parametrize("noise", [0.05, 0.5, 10])
def test_noisy_luminances_are_not_mistaken_for_bytes(noise):
    images = np.random.default_rng(0).normal(0.9, noise, (1, 48, 42))
    assert checked_images(images) is images


@pytest.mark.parametrize(
    "images, fixations, cause",
    [
        (BYTES.astype(float), [[[1, 1]]] * 2, "divide them by 255"),
        (BYTES, [[[1, 1]], [[1, 1], [2, 2]]], "fixations must be one rectangular array"),
        ([BYTES[0], BYTES[1, 1:]], [[[1, 1]]] * 2, "images must be one rectangular array"),
        (np.ma.masked_less(BYTES / 255, 0.1), [[[1, 1]]] * 2, "NaN"),
    ],
)
def test_images_and_fixations_that_would_be_misread_are_refused(images, fixations, cause):
    with pytest.raises(ZscError, match=cause):
        log_polar(images, fixations)
