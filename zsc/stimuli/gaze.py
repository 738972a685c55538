"""Where the eye lands. Gaze lives in a unit square, as (x, y); glimpses are taken at pixels."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from zsc.config import DataConfig
from zsc.errors import ZscError

# (random generator, item centres [item, (x, y)], number of glimpses) -> [glimpse, (x, y)]
Policy = Callable[[np.random.Generator, np.ndarray, int], ArrayLike]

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
    return np.rint(points * (6 * grid, 7 * grid) + 3).astype(np.int32)


def proximity(
    points: Float[np.ndarray, "scene glimpse 2"],
    occupied: Bool[np.ndarray, "scene slot"],
    data: DataConfig,
) -> Float[np.ndarray, "scene glimpse"]:
    """The sum over items of max(0, 1 − distance / reach)."""
    return _sum_over_items(points, occupied, data, lambda offsets: np.ones(1))[..., 0]


def direction(
    points: Float[np.ndarray, "scene glimpse 2"],
    occupied: Bool[np.ndarray, "scene slot"],
    data: DataConfig,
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


def look(
    rng: np.random.Generator, occupied: Bool[np.ndarray, "scene slot"], data: DataConfig
) -> Float[np.ndarray, "scene glimpse 2"]:
    """Fixations under one of the built-in policies."""
    shape = (len(occupied), data.glimpses, 2)
    if data.gaze == "centre":
        return np.full(shape, 0.5, np.float32)
    uniform = rng.random(shape)
    if data.gaze == "uniform":
        return uniform.astype(np.float32)

    # Deal the glimpses round the items, taken in random order, then shuffle the deal.
    items = occupied.sum(axis=1, keepdims=True)
    in_turn = np.argsort(rng.random(occupied.shape) - occupied, axis=1)
    turns = rng.permuted(np.arange(data.glimpses) % np.maximum(items, 1), axis=1)
    centres = slot_centres(data.grid)[np.take_along_axis(in_turn, turns, axis=1)]

    # Redrawing until inside a box is a normal truncated on each axis: invert its distribution.
    sd, cut = JITTER * spacing(data.grid), np.inf
    if data.gaze == "bounded":
        cut = BOUND * spacing(data.grid)
        sd = cut / 2
    low, high = ndtr(np.maximum(-centres, -cut) / sd), ndtr(np.minimum(1 - centres, cut) / sd)
    jittered = centres + sd * ndtri(low + uniform * (high - low))
    return np.where(items[..., None] > 0, jittered, uniform).astype(np.float32)


def look_with(
    policy: Policy,
    rng: np.random.Generator,
    occupied: Bool[np.ndarray, "scene slot"],
    data: DataConfig,
) -> Float[np.ndarray, "scene glimpse 2"]:
    """Fixations from a user's function, called once a scene with its items in random order."""
    centres = slot_centres(data.grid)
    points = np.empty((len(occupied), data.glimpses, 2), np.float32)
    for scene, slots in enumerate(occupied):
        chosen = np.asarray(policy(rng, rng.permutation(centres[slots]), data.glimpses), float)
        if chosen.shape != points.shape[1:]:
            raise ZscError(
                f"the gaze function must return shape {points.shape[1:]}, not {chosen.shape}"
            )
        points[scene] = chosen
    if not ((points >= 0) & (points <= 1)).all():
        raise ZscError("the gaze function must return points in the unit square, from 0 to 1")
    return points
