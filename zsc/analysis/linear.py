"""What the linear read-outs share: standardised units, and a regularised solve."""

import numpy as np
from jaxtyping import Float
from scipy import linalg

from zsc.analysis.recording import Recording

MOST_UNITS = 4096  # a read-out of a wider layer takes so many units, drawn at random


def sampled_units(count: int, seed: int = 0) -> np.ndarray:
    chosen = np.random.default_rng(seed).choice(count, min(count, MOST_UNITS), replace=False)
    return np.sort(chosen)


def features(recording: Recording, seed: int = 0) -> Float[np.ndarray, "trial feature"]:
    """Units weigh alike, except that a nearly silent one is not blown up. No label is used.

    More units than trials are rotated into as many features as trials, which changes no read-out.
    """
    x = recording.block(units=sampled_units(recording.unit_count, seed))
    x -= x[0].copy()  # a constant unit is now exactly zero
    x -= x.mean(axis=0)
    spread = np.sqrt(np.einsum("tu,tu->u", x, x) / len(x))
    x /= spread + (0.1 * spread.mean() or 1)
    if x.shape[1] <= len(x):
        return x
    return np.linalg.cholesky(x @ x.T + 1e-6 * np.eye(len(x)))


def solve(
    rows: Float[np.ndarray, "trial unit"], right: Float[np.ndarray, "unit *column"], ridge: float
) -> Float[np.ndarray, "unit *column"]:
    """(rowsᵀ rows / trials + ridge)⁻¹ right, through the smaller of the two Gram matrices."""
    trials, units = rows.shape
    if units <= trials:
        return linalg.solve(rows.T @ rows / trials + ridge * np.eye(units), right, assume_a="pos")
    gram = rows @ rows.T + trials * ridge * np.eye(trials)
    return (right - rows.T @ linalg.solve(gram, rows @ right, assume_a="pos")) / ridge
