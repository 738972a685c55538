"""The population's geometry: its number line, and how many dimensions it uses."""

import itertools

import numpy as np
import pandas as pd

from zsc.analysis.recording import Recording
from zsc.errors import ZscError

SUBSPACE = 64  # principal components in which `split_half_curve` embeds each half
MAX_RANK = 256
FEWEST_TRIALS = 12


def number_line(recording: Recording) -> pd.DataFrame:
    """Classical MDS of the Euclidean distances between the counts' mean responses.

    A row a count: coordinates `x` and `y`, and each axis's share of the variance. `x` is turned
    to rise with count and `y` to arch upward, so that seeds can be compared.
    """
    means = recording.count_means(recording.responses)
    left, values, _ = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    if values[0] <= 1e-12 * np.abs(means).max():
        raise ZscError("there is no number line: every count has the same mean response")
    x, y = np.pad(left * values, ((0, 0), (0, 1))).T[:2]
    shares = np.append(values**2 / (values**2).sum(), 0)
    return pd.DataFrame(
        {
            "count": recording.counts,
            "x": x if x @ recording.counts >= 0 else -x,
            "y": y if y[0] + y[-1] <= 0 else -y,
            "share_x": shares[0],
            "share_y": shares[1],
        }
    )


def split_half_curve(
    recording: Recording, splits: int = 1000, dimensions: int = 5, seed: int = 0
) -> pd.DataFrame:
    """The first paper's Fig. S6: `r2` and its `sem` over splits, for 1 … `dimensions`.

    Each half of the trials is embedded by its own classical MDS, and the regression of the first
    half on its embedding is applied to the second's. The embeddings are never aligned: an axis
    points at its half's most extreme trial. So the curve peaks where axes begin to flip or swap,
    which need not be the rank; `cross_validated_curve` estimates that.

    With principal axes a, b and sums of squares λ of the second half B, the residual for k
    dimensions is ‖B − mean of A‖² − Σ_{j≤k} λ_j (2 a_j·b_j − 1). The halves are embedded within
    the whole's first 64 components; all of the variance counts in the residual.
    """
    from sklearn.decomposition import PCA

    if splits < 1:
        raise ZscError(f"splits must be 1 or more, not {splits}")
    responses = _centred(recording)
    squares = np.einsum("tu,tu->t", responses, responses)
    kept = min(max(SUBSPACE, dimensions), *responses.shape)
    scores = PCA(kept, svd_solver="randomized", random_state=seed).fit_transform(responses)
    dimensions = min(dimensions, kept)
    rng = np.random.default_rng(seed)
    r2 = np.empty((splits, dimensions))
    for split in range(splits):
        first, second = np.array_split(rng.permutation(len(scores)), 2)
        mean_a, _, axes_a = _embed(scores[first], dimensions)
        mean_b, spread_b, axes_b = _embed(scores[second], dimensions)
        total = squares[second].sum() - len(second) * mean_b @ mean_b
        shift = len(second) * ((mean_b - mean_a) ** 2).sum()
        gained = np.cumsum(spread_b * (2 * (axes_a * axes_b).sum(axis=0) - 1))
        r2[split] = (gained - shift) / (total if total > 0 else np.nan)
    return _curve(r2, first_rank=1)


def cross_validated_curve(recording: Recording, repeats: int = 2, seed: int = 0) -> pd.DataFrame:
    """Held-out `r2` for each number of dimensions from 0, holding out trials and units at once.

    Bi-cross-validation: halve both, so that the responses are [[A, B], [C, D]], and predict A as
    B D⁺ C from D's first k components. Noise in A is in none of the others, so a dimension that
    fits noise lowers the score. Each quarter takes its turn, in each of `repeats` halvings.
    """
    responses = _centred(recording)
    if responses.shape[1] < 4:
        raise ZscError(f"dimensionality needs 4 units or more; there are {responses.shape[1]}")
    rng = np.random.default_rng(seed)
    ranks = min(MAX_RANK, min(responses.shape) // 2 - 1)
    r2 = []
    for _ in range(repeats):
        rows, columns = (np.array_split(rng.permutation(n), 2) for n in responses.shape)
        blocks = [[responses[np.ix_(row, column)] for column in columns] for row in rows]
        gained = sum(
            _explained(
                blocks[i][j], blocks[i][1 - j], blocks[1 - i][j], blocks[1 - i][1 - j], ranks
            )
            for i, j in itertools.product((0, 1), repeat=2)
        )
        r2.append(gained / np.einsum("tu,tu->", responses, responses))
    return _curve(np.array(r2), first_rank=0)


def dimensionality(curve: pd.DataFrame, share: float = 1.0) -> int:
    """The fewest dimensions whose `r2` reaches `share` of the curve's best."""
    best = curve.r2.max()
    return int(curve.dimensions[curve.r2 >= min(share * best, best) - 1e-6].min())


def _centred(recording: Recording) -> np.ndarray:
    responses = recording.responses
    if len(responses) < FEWEST_TRIALS:
        raise ZscError(
            f"too few trials: dimensionality needs {FEWEST_TRIALS}, and there are {len(responses)}"
        )
    if not np.ptp(responses, axis=0).any():
        raise ZscError("dimensionality needs a unit that varies; every unit is constant")
    return responses - responses.mean(axis=0, dtype=float)


def _principal_axes(scatter: np.ndarray, kept: int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(scatter)
    return values[::-1][:kept], vectors[:, ::-1][:, :kept].copy()


def _embed(half: np.ndarray, dimensions: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean, sums of squares and principal axes, each pointing at its most extreme trial."""
    mean = half.mean(axis=0)
    spread, axes = _principal_axes(half.T @ half - len(half) * np.outer(mean, mean), dimensions)
    embedded = axes.T @ half.T - (mean @ axes)[:, None]
    return mean, spread, axes * np.where(embedded.max(axis=1) >= -embedded.min(axis=1), 1, -1)


def _explained(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, ranks: int
) -> np.ndarray:
    """‖A‖² − ‖A − B D_k⁺ C‖² for k = 0 … ranks."""
    if d.shape[0] < d.shape[1]:
        return _explained(a.T, c.T, b.T, d.T, ranks)
    squares, axes = _principal_axes(d.T @ d, ranks)
    squares = np.where(squares > 1e-12 * squares[0], squares, np.inf)  # past D's rank, add nothing
    by_trial, by_unit = b @ axes, (d @ axes).T @ c / squares[:, None]
    overlap = ((by_trial.T @ a) * by_unit).sum(axis=1).cumsum()
    size = ((by_trial.T @ by_trial) * (by_unit @ by_unit.T)).cumsum(0).cumsum(1).diagonal()
    return np.append(0, 2 * overlap - size)


def _curve(r2: np.ndarray, first_rank: int) -> pd.DataFrame:
    samples = pd.DataFrame(r2)
    return pd.DataFrame(
        {"dimensions": samples.columns + first_rank, "r2": samples.mean(), "sem": samples.sem()}
    )
