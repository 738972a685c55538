"""What the linear read-outs share: standardised units, and a regularised solve."""

import numpy as np
from jaxtyping import Float
from scipy import linalg

MOST_UNITS = 4096  # a read-out of a wider layer takes so many units, drawn at random


def sampled_units(count: int, seed: int = 0) -> np.ndarray:
    chosen = np.random.default_rng(seed).choice(count, min(count, MOST_UNITS), replace=False)
    return np.sort(chosen)


def standardised(responses: Float[np.ndarray, "trial unit"]) -> Float[np.ndarray, "trial unit"]:
    """Units weigh alike, except that a nearly silent one is not blown up. No label is used."""
    centred = responses - responses[0]  # a constant unit is now exactly zero
    centred -= centred.mean(axis=0)
    spread = centred.std(axis=0)
    return centred / (spread + (0.1 * spread.mean() or 1))


def solve(
    rows: Float[np.ndarray, "trial unit"], right: Float[np.ndarray, "unit *column"], ridge: float
) -> Float[np.ndarray, "unit *column"]:
    """(rowsᵀ rows / trials + ridge)⁻¹ right, through the smaller of the two Gram matrices."""
    trials, units = rows.shape
    if units <= trials:
        return linalg.solve(rows.T @ rows / trials + ridge * np.eye(units), right, assume_a="pos")
    gram = rows @ rows.T + trials * ridge * np.eye(trials)
    return (right - rows.T @ linalg.solve(gram, rows @ right, assume_a="pos")) / ridge
