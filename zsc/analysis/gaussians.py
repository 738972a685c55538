"""Least-squares Gaussians for thousands of curves or fields at once."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import pdist

STEPS = 40
BLOCK = 1024  # curves fitted at a time


class Gaussians(NamedTuple):
    """amplitude × exp(−|x − centre|² / 2 width²), for each curve."""

    amplitude: Float[np.ndarray, " curve"]
    centre: Float[np.ndarray, "curve axis"]
    width: Float[np.ndarray, " curve"]
    error: Float[np.ndarray, " curve"]  # residual sum of squares
    r2: Float[np.ndarray, " curve"]  # NaN for a constant curve

    def at(self, points: np.ndarray) -> Float[np.ndarray, "curve point"]:
        """The fitted curves' values at other points."""
        bells = _bells(points.reshape(len(points), -1), self.centre, self.width)
        return self.amplitude[:, None] * bells


def unit_range(curves: np.ndarray) -> np.ndarray:
    """Scale each curve (last axis) to 0–1; one that is constant but for rounding becomes 0."""
    shifted = curves - curves.min(axis=-1, keepdims=True)
    span = shifted.max(axis=-1, keepdims=True)
    varies = span > 1e-12 * np.abs(curves).max(axis=-1, keepdims=True)
    return shifted / np.where(varies, span, np.inf)


def fit_gaussians(
    points: np.ndarray, curves: Float[np.ndarray, "curve point"], *, baseline: bool = False
) -> Gaussians:
    """Fit an isotropic Gaussian to each curve, at `points` [point, (axis)].

    A grid search picks the start and Levenberg–Marquardt refines it. The centre stays within
    the sampled range, and the width between a quarter of the closest spacing and twice that
    range: without bounds, a ramp's best Gaussian runs off to infinity.

    With `baseline`, each curve also has a free constant, which is not returned.
    """
    points = np.asarray(points, float).reshape(len(points), -1)
    curves = np.asarray(curves, float)
    low = np.array([-np.inf, *points.min(axis=0), np.log(pdist(points).min() / 4)])
    high = np.array([np.inf, *points.max(axis=0), np.log(2 * np.ptp(points, axis=0).max())])
    level: Any = _centred if baseline else np.asarray
    fitted = np.empty((len(curves), len(low)))
    for start in range(0, len(curves), BLOCK):
        block = curves[start : start + BLOCK]
        guess = _grid_search(points, block, low, high, level)
        fitted[start : start + BLOCK] = _refine(points, block, guess, low, high, level)
    error = _error(points, curves, fitted, level)
    total = curves.var(axis=1) * curves.shape[1]
    r2 = 1 - error / np.where(total > 0, total, np.nan)
    return Gaussians(fitted[:, 0], fitted[:, 1:-1], np.exp(fitted[:, -1]), error, r2)


# Below, a row of parameters is (amplitude, centre on each axis, log width). `level` is
# applied to every curve that is compared: taking out its mean is the same as fitting a constant.
Level = Callable[[np.ndarray], np.ndarray]


def _centred(curves: np.ndarray) -> np.ndarray:
    return curves - curves.mean(axis=-1, keepdims=True)


def _bells(points: np.ndarray, centre: np.ndarray, width: np.ndarray) -> np.ndarray:
    squares = sum((points[:, k] - centre[:, k, None]) ** 2 for k in range(points.shape[1]))
    return np.exp(-squares / (2 * width[:, None] ** 2))


def _error(
    points: np.ndarray, curves: np.ndarray, parameters: np.ndarray, level: Level
) -> np.ndarray:
    bells = _bells(points, parameters[:, 1:-1], np.exp(parameters[:, -1]))
    return (level(curves - parameters[:, :1] * bells) ** 2).sum(axis=1)


def _grid_search(
    points: np.ndarray, curves: np.ndarray, low: np.ndarray, high: np.ndarray, level: Level
) -> np.ndarray:
    ticks = [61 if points.shape[1] == 1 else 21] * points.shape[1] + [12]
    grid = np.array(list(itertools.product(*map(np.linspace, low[1:], high[1:], ticks))))
    bells = level(_bells(points, grid[:, :-1], np.exp(grid[:, -1])))
    norms = np.linalg.norm(bells, axis=1)
    usable = norms > 0.1  # a narrow bell between two samples would need a huge amplitude
    grid, bells, norms = grid[usable], bells[usable], norms[usable]
    overlap = curves @ bells.T / norms
    best = overlap.argmax(axis=1)
    return np.column_stack([overlap.max(axis=1) / norms[best], grid[best]])


def _refine(
    points: np.ndarray,
    curves: np.ndarray,
    guess: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    level: Level,
) -> np.ndarray:
    parameters, error = guess, _error(points, curves, guess, level)
    damping = np.full(len(curves), 1e-2)
    for _ in range(STEPS):
        centre, width = parameters[:, 1:-1], np.exp(parameters[:, -1])
        bells = _bells(points, centre, width)[:, None]
        model = parameters[:, 0, None, None] * bells
        offsets = (points.T - centre[:, :, None]) / width[:, None, None]
        by_centre = model * offsets / width[:, None, None]
        by_width = model * (offsets**2).sum(axis=1, keepdims=True)
        jacobian = level(np.concatenate([bells, by_centre, by_width], axis=1))
        pull = (jacobian @ (curves - model[:, 0])[..., None])[..., 0]
        free = ~((parameters <= low) & (pull < 0) | (parameters >= high) & (pull > 0))
        normal = jacobian @ jacobian.mT * (free[:, None] & free[..., None])
        normal += np.eye(len(low)) * (damping[:, None, None] * normal + 1e-12)
        step = np.linalg.solve(normal, (pull * free)[..., None])[..., 0]
        moved = np.clip(parameters + step, low, high)
        moved_error = _error(points, curves, moved, level)
        better = moved_error < error
        parameters = np.where(better[:, None], moved, parameters)
        error = np.minimum(moved_error, error)
        damping = np.maximum(damping * np.where(better, 0.3, 5), 1e-8)
    return parameters
