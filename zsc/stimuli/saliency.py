"""Gaze from the image alone: look at what stands out, then at what is left."""

import hashlib
import zlib

import numpy as np
import scipy
from jaxtyping import Float, Int
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from zsc.config.values import parse
from zsc.errors import ZscError
from zsc.stimuli import gaze
from zsc.stimuli.scenes import Fixations, ImageScenes, Scenes, pages

BLUR = 1.0  # pixels
FAINTEST = 0.15  # of the image's most salient point; anything less is not looked at
ABOVE_NOISE = 3.75  # nor is anything within so many SDs of the blurred noise
INHIBITED = (4, 4)  # rows and columns on each side of a point that has been looked at
JITTER = 2.9  # pixels: the SD of the `items` gaze, midway between its two axes
Maps = Float[np.ndarray, "image y x"]


def look(
    images: ArrayLike, glimpses: int = 12, seed: int = 0
) -> Int[np.ndarray, "image glimpse 2"]:
    """Fixations (x, y) of grey `images` [image, y, x], whose items are 3 to 7 pixels across.

    The jitter is drawn from the seed and the image itself, so it does not depend on its company.
    """
    glimpses, seed = parse({"data.glimpses": glimpses, "data.seed": seed}).values()
    return look_at(ImageScenes(images), glimpses, seed)


def look_at(scenes: Scenes, glimpses: int, seed: int = 0) -> Fixations:
    rows, columns = scenes.images(0, 1).shape[1:]
    inside = np.array([columns, rows]) - 2 * gaze.MARGIN
    if inside.min() < 1:
        raise ZscError(f"images of {columns} × {rows} pixels are too small to look around")
    fixations = np.empty((len(scenes), glimpses, 2), np.int32)
    for page in pages(len(scenes)):
        shown = scenes.images(page.start, page.stop)
        centres = (_scan(*_salience(shown), glimpses) - gaze.MARGIN) / inside
        points = gaze.jittered(centres, JITTER / inside, _draws(shown, glimpses, seed))
        fixations[page] = np.rint(points * inside) + gaze.MARGIN
    return fixations


def _salience(images: Maps) -> tuple[Maps, Float[np.ndarray, " image"]]:
    """How far the blurred image is from its median, and the least that is worth a look."""
    contrast = images - _median(images)[:, None, None]
    down, across = (
        scipy.ndimage.gaussian_filter1d(np.eye(side, dtype=np.float32), BLUR, mode="constant")
        for side in images.shape[1:]
    )
    salience = np.abs(down @ contrast @ across)
    noise = _median(np.abs(contrast)) / 0.6745  # the SD of a normal with that median deviation
    blurred_noise = noise / (2 * np.sqrt(np.pi) * BLUR)
    peak = salience.max(axis=(1, 2))
    return salience, np.clip(ABOVE_NOISE * blurred_noise, FAINTEST * peak, peak)


def _median(images: Maps) -> Float[np.ndarray, " image"]:
    """Several times as fast as `np.median`, which also averages the middle two."""
    flat = images.reshape(len(images), -1)
    middle = flat.shape[1] // 2
    return np.partition(flat, middle, axis=1)[:, middle]


def _scan(
    salience: Maps, least: Float[np.ndarray, " image"], glimpses: int
) -> Int[np.ndarray, "image glimpse 2"]:
    """The most salient point, then the most salient away from it; when none is left, over again."""
    rows, columns = INHIBITED
    left = np.pad(salience, ((0, 0), (rows, rows), (columns, columns)), constant_values=-1)
    flat, image = left.reshape(len(left), -1), np.arange(len(left))
    boxes = sliding_window_view(left, (2 * rows + 1, 2 * columns + 1), (1, 2), writeable=True)
    peaks = np.zeros((len(left), glimpses, 2), int)
    found = np.zeros(len(left), int)
    for glimpse in range(glimpses):
        best = flat.argmax(axis=1)
        salient = flat[image, best] >= least
        if not salient.any():
            break
        y, x = np.divmod(best[salient], left.shape[2])
        peaks[salient, glimpse] = np.stack([x - columns, y - rows], axis=1)
        boxes[image[salient], y - rows, x - columns] = -1
        found += salient
    return peaks[image[:, None], np.arange(glimpses) % found[:, None]]


def _draws(images: np.ndarray, glimpses: int, seed: int) -> Float[np.ndarray, "image glimpse 2"]:
    """Uniform numbers, from a hash of each image: a generator each would be slower."""
    keys = (b"%d %d" % (seed, zlib.crc32(image)) for image in np.ascontiguousarray(images))
    bits = b"".join(hashlib.shake_128(key).digest(4 * glimpses) for key in keys)
    return (np.frombuffer(bits, "<u2").reshape(-1, glimpses, 2) + 0.5) / 2**16
