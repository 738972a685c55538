"""A user's own images and fixations: their checks, and the glimpses that they give."""

import jax
import numpy as np
from jaxtyping import Array, Float, Int, Shaped
from numpy.typing import ArrayLike

from zsc.arrays import as_array, is_real
from zsc.errors import ZscError
from zsc.stimuli.retina import retina

Images = Shaped[np.ndarray, "image y x"]


def checked_images(images: ArrayLike, colour: bool = False) -> Images:
    """A user's images, checked but not converted: give `luminances` a page of them at a time."""
    array = as_array("images", images)
    rgb = colour and array.shape[3:] == (3,)
    if not is_real(array) or array.ndim != 3 + rgb or min(array.shape[1:3]) < 2:
        raise ZscError(
            f"images must be numbers of shape [image, y, x]{' or [image, y, x, 3]' * colour}, "
            f"not {array.dtype} {array.shape}"
        )
    low, high = (float(array.min()), float(array.max())) if array.size else (0, 0)
    if not np.isfinite([low, high]).all():
        raise ZscError("images hold NaN or infinite values")
    if array.dtype.kind in "iu":
        if low < 0 or high > 255:
            raise ZscError("integer images must lie in 0–255; give others as floats in 0–1")
        return array.astype(bool) if high == 1 else array  # 0 and 1 alone are black and white
    # Scenes are not clipped, but noise that takes them far above 1 also takes them below 0.
    if high > 4 + 2 * max(-low, 0):
        raise ZscError(
            f"float images must be luminances in 0–1, and these run from {low:g} to {high:g}; "
            "if they are in 0–255, divide them by 255"
        )
    return array


def luminances(images: Images) -> Float[np.ndarray, "image y x"]:
    """Checked images as float32 in 0–1. Integers are read as 0–255."""
    floats = images.astype(np.float32, copy=False)
    return floats / 255 if images.dtype.kind in "iu" else floats


def checked_fixations(fixations: ArrayLike, images: Images) -> Int[np.ndarray, "image glimpse 2"]:
    """A user's fixations of `images`, which must be whole pixels inside them."""
    array = as_array("fixations", fixations)
    count, rows, columns = images.shape
    if array.dtype.kind not in "iuf" or array.ndim != 3 or array.shape[::2] != (count, 2):
        raise ZscError(
            f"fixations for {count} images must be numbers of shape [{count}, glimpse, (x, y)], "
            f"not {array.dtype} {array.shape}"
        )
    if not array.shape[1]:
        raise ZscError("fixations must hold at least one glimpse an image")
    for fault, rule in (
        (array != np.round(array), "is not a whole pixel"),
        ((array < 0) | (array >= (columns, rows)), f"is outside x < {columns}, y < {rows}"),
    ):
        if fault.any():
            image, glimpse, _ = np.argwhere(fault)[0]
            raise ZscError(f"fixation {array[image, glimpse].tolist()} of image {image} {rule}")
    return array.astype(np.int32)


@jax.jit
def _warp(images: Array, fixations: Array) -> Array:
    eye = retina((images.shape[1], images.shape[2]))
    with jax.default_matmul_precision("highest"):
        return eye.expand(eye.sample(images, fixations))


def log_polar(images: ArrayLike, fixations: ArrayLike) -> Float[np.ndarray, "image glimpse y x"]:
    """Glimpses of `images` [image, 48, 42] at whole-pixel `fixations` [image, glimpse, (x, y)]."""
    pixels = checked_images(images)
    points = checked_fixations(fixations, pixels)
    glimpses = np.empty((*points.shape[:2], *pixels.shape[1:]), np.float32)
    for start in range(0, len(pixels), 100):
        page = slice(start, start + 100)
        glimpses[page] = _warp(luminances(pixels[page]), points[page])
    return glimpses
