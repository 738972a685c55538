"""Fit a picture of any size, grey or in colour, to the retina."""

import numpy as np
import scipy
from jaxtyping import Float
from PIL import Image

from zsc.config import DataConfig
from zsc.errors import ZscError
from zsc.stimuli.images import luminances

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R 601, as in most image programs
FAINT = 0.15  # items must differ from the background by this much
SMALLEST = 3  # square pixels of the retina that the typical item must cover
SPECK = 9  # pixels of the picture; fewer may be noise, and are allowed to vanish


def fitted(
    picture: Float[np.ndarray, "y x *rgb"], data: DataConfig, name: str
) -> Float[np.ndarray, "rows columns"]:
    """Grey, scaled evenly to fit the scenes, and centred on its own median luminance.

    It is shrunk further if its typical item would be larger than those of the scenes.
    """
    shape, largest = data.shape, max(data.item_size)
    grey = picture if picture.ndim == 2 else _grey(picture, name)
    if grey.shape == shape:
        return grey
    background = float(np.median(grey))
    scale = min(shape[0] / grey.shape[0], shape[1] / grey.shape[1])
    areas, widths = _items(np.abs(grey - background))
    if len(areas):
        area, width = (
            np.quantile(values, 0.5, weights=areas, method="inverted_cdf")
            for values in (areas, widths)
        )
        if width * scale > largest + 1:
            scale = largest / width
        if area * scale**2 < SMALLEST or (areas[areas >= SPECK] * scale**2 < 0.9).any():
            raise ZscError(
                f"{name} has items that would vanish on a retina of {shape[1]} × {shape[0]} "
                f"pixels, where it is scaled by {scale:.2g}; crop it, or draw them larger"
            )
    rows, columns = (max(1, round(side * scale)) for side in grey.shape)
    top, left = (shape[0] - rows) // 2, (shape[1] - columns) // 2
    image = np.full(shape, background, np.float32)
    scaled = Image.fromarray(grey).resize((columns, rows), Image.Resampling.BOX)
    image[top : top + rows, left : left + columns] = np.asarray(scaled)
    return image


class FittedScenes:
    """Checked images [image, y, x, *rgb], each `fitted` to a run's scenes when it is shown."""

    trials = fixations = attended = None

    def __init__(self, pictures: np.ndarray, data: DataConfig) -> None:
        self._pictures, self._data = pictures, data

    def __len__(self) -> int:
        return len(self._pictures)

    def images(self, start: int = 0, stop: int | None = None) -> Float[np.ndarray, "scene y x"]:
        if self._pictures.shape[1:] == self._data.shape:
            return luminances(self._pictures[start:stop])
        places = range(len(self))[start:stop]
        images = np.empty((len(places), *self._data.shape), np.float32)
        for image, place in zip(images, places, strict=True):
            image[:] = fitted(luminances(self._pictures[place]), self._data, f"image {place}")
        return images


def _grey(picture: Float[np.ndarray, "y x 3"], name: str) -> Float[np.ndarray, "y x"]:
    grey = picture[..., 0] if (picture == picture[..., :1]).all() else picture @ LUMA
    colourful = np.abs(picture - np.median(picture, axis=(0, 1))).max(axis=-1) > 3 * FAINT
    lost = colourful & (np.abs(grey - np.median(grey)) < FAINT)
    if scipy.ndimage.binary_erosion(lost).any():  # more than the fringe of an item
        raise ZscError(
            f"{name} has items that would vanish in grey, since they are as bright as their "
            "background; draw them lighter or darker"
        )
    return grey


def _items(contrast: Float[np.ndarray, "y x"]) -> tuple[np.ndarray, np.ndarray]:
    """The area and the longer side of each connected region that stands out."""
    ink = contrast > max(FAINT, contrast.max() / 2)
    labels, _ = scipy.ndimage.label(ink, np.ones((3, 3)))
    widths = [max(labels[box].shape) for box in scipy.ndimage.find_objects(labels)]
    return np.bincount(labels.ravel())[1:], np.array(widths)
