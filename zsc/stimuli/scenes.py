"""What a network is shown. Letter scenes and a user's own images come through this one door."""

from typing import Any, Protocol

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from zsc.stimuli.images import checked_fixations, checked_images, luminances

PAGE = 500  # scenes that are drawn, and passed through a network, at a time
Fixations = Int[np.ndarray, "scene glimpse 2"]


class Scenes(Protocol):
    def __len__(self) -> int: ...

    def images(self, start: int = 0, stop: int | None = None) -> Float[np.ndarray, "scene y x"]:
        """A range of the scenes, as luminances."""

    @property
    def trials(self) -> pd.DataFrame:
        """A row a scene, with its `count` and any other labels."""

    @property
    def fixations(self) -> Fixations | None:
        """The (x, y) pixels at which glimpses are taken."""

    @property
    def attended(self) -> Fixations | None:
        """The pixels that are reported to the network."""


class ImageScenes:
    """Images [scene, y, x], with a table of their labels and whole-pixel fixations, if known."""

    def __init__(
        self, images: ArrayLike, trials: Any = None, fixations: ArrayLike | None = None
    ) -> None:
        self._images = checked_images(images)
        self.trials = trials
        self.fixations = None if fixations is None else checked_fixations(fixations, self._images)
        self.attended = self.fixations

    def __len__(self) -> int:
        return len(self._images)

    def images(self, start: int = 0, stop: int | None = None) -> Float[np.ndarray, "scene y x"]:
        return luminances(self._images[start:stop])


def pages(scenes: int) -> list[slice]:
    return [slice(start, start + PAGE) for start in range(0, scenes, PAGE)]
