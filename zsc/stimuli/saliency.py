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

BLUR = 1.2  # pixels
FAINTEST = 0.12  # of the image's most salient point; anything less is not looked at
ABOVE_NOISE = 3.5  # nor is anything within so many SDs of the blurred noise
PULL = 4  # pixels on each side of its target from which a saccade is pulled
INHIBITED = 3  # pixels on each side of a place that has been looked at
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


def _peaks(salience: Maps) -> Maps:
    """Zero wherever one of the eight neighbours is higher."""
    highest = salience.copy()
    for view in (highest, highest.mT):
        before = view.copy(order="K")
        np.maximum(view[:, 1:], before[:, :-1], out=view[:, 1:])
        np.maximum(view[:, :-1], before[:, 1:], out=view[:, :-1])
    return salience * (salience == highest)


def _scan(
    salience: Maps, least: Float[np.ndarray, " image"], glimpses: int
) -> Int[np.ndarray, "image glimpse 2"]:
    """The highest peak, then the highest away from it; when none is left, over again."""
    salience[salience < least[:, None, None]] = 0
    mass = np.pad(salience, ((0, 0), (PULL, PULL), (PULL, PULL)))
    peaks = _peaks(mass)
    flat = peaks.reshape(len(peaks), -1)
    masses, peaks_near = (
        sliding_window_view(each, (2 * PULL + 1,) * 2, (1, 2), writeable=True)
        for each in (mass, peaks)
    )
    near = slice(PULL - INHIBITED, PULL + INHIBITED + 1)
    path = np.full((len(mass), glimpses, 2), np.array(salience.shape[:0:-1]) // 2)
    found = np.zeros(len(mass), int)
    for glimpse in range(glimpses):
        best = flat.argmax(axis=1)
        (image,) = np.nonzero(flat[np.arange(len(flat)), best])
        if not len(image):
            break
        y, x = np.array(np.divmod(best[image], mass.shape[2])) - PULL
        y, x = _centre_of_mass(masses, image, y, x)
        masses[image, y, x, near, near] = peaks_near[image, y, x, near, near] = 0
        flat[image, best[image]] = 0
        path[image, glimpse] = np.stack([x, y], axis=1)
        found[image] += 1
    turns = np.arange(glimpses) % np.maximum(found, 1)[:, None]
    return np.take_along_axis(path, turns[..., None], axis=1)


def _centre_of_mass(
    windows: np.ndarray, image: np.ndarray, y: np.ndarray, x: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Three steps towards the middle of the salience nearby, so a ring is looked at once."""
    down, across = np.indices(windows.shape[-2:], np.float32).reshape(2, -1) - PULL
    weights = np.stack([down, across, np.ones_like(down)], axis=1)
    for _ in range(3):
        *moments, total = (windows[image, y, x].reshape(len(image), -1) @ weights).T
        step_y, step_x = np.rint(np.array(moments) / total.clip(min=1e-9)).astype(int)
        y, x = y + step_y, x + step_x
    return y, x


def _draws(images: np.ndarray, glimpses: int, seed: int) -> Float[np.ndarray, "image glimpse 2"]:
    """Uniform numbers, from a hash of each image: a generator each would be slower."""
    keys = (b"%d %d" % (seed, zlib.crc32(image)) for image in np.ascontiguousarray(images))
    bits = b"".join(hashlib.shake_128(key).digest(4 * glimpses) for key in keys)
    return (np.frombuffer(bits, "<u2").reshape(-1, glimpses, 2) + 0.5) / 2**16
