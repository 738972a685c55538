"""Where the eye lands. Gaze lives in a unit square, as (x, y); glimpses are taken at pixels."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from zsc.config import DataConfig
from zsc.errors import ZscError

if TYPE_CHECKING:
    from zsc.stimuli.letters import LetterScenes

Points = Float[np.ndarray, "scene glimpse 2"]
Gaze = Callable[["LetterScenes", np.random.Generator], Points]  # scenes in, fixations out
# A user's function: (random generator, item centres [item, 2], glimpses) -> [glimpse, 2]
Policy = Callable[[np.random.Generator, np.ndarray, int], ArrayLike]

MARGIN = 3  # pixels between the unit square and each edge of the image
JITTER = 0.074 / 0.16  # SD of the `items` policy, in slot spacings
BOUND = 0.57  # cut-off of the `bounded` policy on each axis, in slot spacings; its SD is half that


def slot_centres(grid: int) -> Float[np.ndarray, "slot 2"]:
    """Slot `grid × column + row` in the unit square: 0.1 to 0.9 on the paper's grid."""
    line = np.linspace(0.6 / grid, 1 - 0.6 / grid, grid)
    return np.stack(np.meshgrid(line, line, indexing="ij"), axis=-1).reshape(-1, 2)


def spacing(grid: int) -> float:
    """The distance between neighbouring slots in the unit square."""
    return (1 - 1.2 / grid) / (grid - 1)


def reach(data: DataConfig) -> float:
    """The distance at which an item's proximity falls to zero."""
    return spacing(data.grid) * (2**0.5 * BOUND if data.gaze == "bounded" else 3 * JITTER)


def to_pixels(points: Float[np.ndarray, "... 2"], grid: int) -> Int[np.ndarray, "... 2"]:
    return np.rint(points * (6 * grid, 7 * grid) + MARGIN).astype(np.int32)


def from_pixels(pixels: Float[np.ndarray, "... 2"], grid: int) -> Float[np.ndarray, "... 2"]:
    return ((pixels - MARGIN) / (6 * grid, 7 * grid)).astype(np.float32)


def proximity(
    points: Points, occupied: Bool[np.ndarray, "scene slot"], data: DataConfig
) -> Float[np.ndarray, "scene glimpse"]:
    """The sum over items of max(0, 1 − distance / reach)."""
    return _sum_over_items(points, occupied, data, lambda offsets: np.ones(1))[..., 0]


def direction(
    points: Points, occupied: Bool[np.ndarray, "scene slot"], data: DataConfig
) -> Float[np.ndarray, "scene glimpse 2"]:
    """The sum over items of their proximity times their offset, in half reaches."""
    return _sum_over_items(points, occupied, data, lambda offsets: 2 * offsets)


def _sum_over_items(
    points: np.ndarray, occupied: np.ndarray, data: DataConfig, value: Callable
) -> Float[np.ndarray, "scene glimpse value"]:
    """`value` of each item's offset from the eye, in reaches, weighted by its proximity."""
    scene, slot = np.nonzero(occupied)
    offsets = (slot_centres(data.grid)[slot, None] - points[scene]) / reach(data)
    nearness = np.maximum(0, 1 - np.linalg.norm(offsets, axis=-1, keepdims=True))
    terms = nearness * value(offsets)
    total = np.zeros((*points.shape[:2], terms.shape[-1]))
    np.add.at(total, scene, terms)
    return total.astype(np.float32)


def centre(scenes: "LetterScenes", rng: np.random.Generator) -> Points:
    return np.full((len(scenes), scenes.data.glimpses, 2), 0.5, np.float32)


def uniform(scenes: "LetterScenes", rng: np.random.Generator) -> Points:
    return rng.random((len(scenes), scenes.data.glimpses, 2)).astype(np.float32)


def near_items(scenes: "LetterScenes", rng: np.random.Generator) -> Points:
    """Each item in turn, with Gaussian jitter. An empty scene is fixated uniformly."""
    data, occupied = scenes.data, scenes.letters > 0
    draws = rng.random((len(scenes), data.glimpses, 2))

    # Deal the glimpses round the items, taken in random order, then shuffle the deal.
    items = occupied.sum(axis=1, keepdims=True)
    in_turn = np.argsort(rng.random(occupied.shape) - occupied, axis=1)
    turns = rng.permuted(np.arange(data.glimpses) % np.maximum(items, 1), axis=1)
    slots = np.take_along_axis(in_turn, turns, axis=1)
    centres = np.take_along_axis(scenes.centres, slots[..., None], axis=1)

    sd, cut = JITTER * spacing(data.grid), np.inf
    if data.gaze == "bounded":
        cut = BOUND * spacing(data.grid)
        sd = cut / 2
    points = jittered(centres, sd, draws, cut)
    return np.where(items[..., None] > 0, points, draws).astype(np.float32)


def jittered(centres: Points, sd: Any, draws: Points, cut: float = np.inf) -> Points:
    """Gaussian jitter from uniform `draws`, within `cut` of the centres and in the unit square.

    Redrawing until inside a box is a normal truncated on each axis: invert its distribution.
    """
    centres = centres.clip(0, 1)
    low = ndtr(np.maximum(-centres, -cut) / sd)
    high = ndtr(np.minimum(1 - centres, cut) / sd)
    return centres + sd * ndtri(low + draws * (high - low))


def scene_by_scene(policy: Policy) -> Gaze:
    """A user's function, called once a scene with its items in random order."""

    def look(scenes: "LetterScenes", rng: np.random.Generator) -> Points:
        centres, shape = scenes.centres, (scenes.data.glimpses, 2)
        points = np.empty((len(scenes), *shape), np.float32)
        for scene, occupied in enumerate(scenes.letters > 0):
            items = rng.permutation(centres[scene, occupied].clip(0, 1))
            chosen = np.asarray(policy(rng, items, shape[0]), float)
            if chosen.shape != shape:
                raise ZscError(f"the gaze function must return shape {shape}, not {chosen.shape}")
            points[scene] = chosen
        if not ((points >= 0) & (points <= 1)).all():
            raise ZscError("the gaze function must return points in the unit square, from 0 to 1")
        return points

    return look


def replay(points: Points) -> Gaze:
    return lambda scenes, rng: points
