"""Gaze from the image alone: look at each patch that stands out, in turn, and over again."""

import hashlib
import zlib

import numpy as np
import scipy
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from zsc.config.values import parse
from zsc.errors import ZscError
from zsc.stimuli import gaze
from zsc.stimuli.scenes import Fixations, ImageScenes, Scenes, pages
from zsc.stimuli.shapes import label_each

BLUR = 0.5  # pixels; more would join items that are two pixels apart
FAINTEST = 0.3  # of the image's most salient pixel, for a pixel to stand out
ABOVE_NOISE = 2.2  # SDs of the blurred noise, for the same
LEAST_MASS = 12  # such SDs, summed over a patch, for it to be looked at
JITTER = 1.0  # pixels, as an SD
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
        centres = (_scan(_salience(shown), glimpses) - gaze.MARGIN) / inside
        points = gaze.jittered(centres, JITTER / inside, _draws(shown, glimpses, seed))
        fixations[page] = np.rint(points * inside) + gaze.MARGIN
    return fixations


def _salience(images: Maps) -> Maps:
    """How far the blurred image is from its median luminance."""
    down, across = (
        scipy.ndimage.gaussian_filter1d(np.eye(side, dtype=np.float32), BLUR, mode="constant")
        for side in images.shape[1:]
    )
    return np.abs(down @ (images - _median(images)[:, None, None]) @ across)


def _median(images: Maps) -> Float[np.ndarray, " image"]:
    """Several times as fast as `np.median`, which also averages the middle two."""
    flat = images.reshape(len(images), -1)
    middle = flat.shape[1] // 2
    return np.partition(flat, middle, axis=1)[:, middle]


def _scan(salience: Maps, glimpses: int) -> Float[np.ndarray, "image glimpse 2"]:
    """The centres of mass of the salient patches, the heaviest first; with none, the middle."""
    noise = _median(salience) / 0.6745  # the SD of a normal with that median deviation
    least = np.maximum(FAINTEST * salience.max(axis=(1, 2)), ABOVE_NOISE * noise)
    salient = salience > least[:, None, None]
    labels, patches = label_each(salient)

    pixels = np.flatnonzero(salient)
    image, y, x = np.unravel_index(pixels, salience.shape)
    patch, weight = labels.ravel()[pixels] - 1, salience.ravel()[pixels]
    mass, *moments = (np.bincount(patch, weight * each, patches) for each in (1, x, y))
    owner = np.zeros(patches, int)
    owner[patch] = image

    order = np.lexsort((-mass, owner))
    order = order[(mass > LEAST_MASS * noise[owner])[order]]
    middle = (np.array(salience.shape[:0:-1]) - 1) / 2
    centres = np.vstack([(np.array(moments) / mass).T[order], middle])
    found = np.bincount(owner[order], minlength=len(salience))[:, None]
    first = found.cumsum(axis=0) - found
    return centres[np.where(found, first + np.arange(glimpses) % found.clip(min=1), -1)]


def _draws(images: np.ndarray, glimpses: int, seed: int) -> Float[np.ndarray, "image glimpse 2"]:
    """Uniform numbers, from a hash of each image: a generator each would be slower."""
    keys = (b"%d %d" % (seed, zlib.crc32(image)) for image in np.ascontiguousarray(images))
    bits = b"".join(hashlib.shake_128(key).digest(4 * glimpses) for key in keys)
    return (np.frombuffer(bits, "<u2").reshape(-1, glimpses, 2) + 0.5) / 2**16
