"""The population's geometry: its number line, and how many dimensions it uses."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import linalg

from zsc.analysis.recording import Recording, slices
from zsc.errors import ZscError

SUBSPACE = 64  # principal components in which `split_half_curve` embeds each half
SPARE, PASSES = 10, 8  # extra axes and passes over the data, in the search for those components
MAX_RANK = 256
FEWEST_TRIALS = 12


def number_line(recording: Recording) -> pd.DataFrame:
    """Classical MDS of the Euclidean distances between the counts' mean responses.

    A row a count: coordinates `x` and `y`, and each axis's share of the variance. `x` is turned
    to rise with count and `y` to arch upward, so that seeds can be compared.
    """
    means = recording.count_means()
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
    if splits < 1:
        raise ZscError(f"splits must be 1 or more, not {splits}")
    responses = _Centred(recording)
    squares = responses.squares
    kept = min(max(SUBSPACE, dimensions), *responses.shape)
    scores = _component_scores(responses, kept, np.random.default_rng(seed))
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
    fits noise lowers the score. Each quarter takes its turn, in each of `repeats` halvings;
    `best_sd`, the same in every row, is the SD of the rank that each of them finds best.
    """
    responses = _Centred(recording)
    if responses.shape[1] < 4:
        raise ZscError(f"dimensionality needs 4 units or more; there are {responses.shape[1]}")
    rng = np.random.default_rng(seed)
    ranks = min(MAX_RANK, min(responses.shape) // 2 - 1)
    quarters = []
    for _ in range(repeats):
        halves = [np.array_split(rng.permutation(n), 2) for n in responses.shape]
        rows, columns = halves[::-1] if responses.wide else halves
        turns = itertools.product((rows, rows[::-1]), (columns, columns[::-1]))
        quarters.append([_explained(responses, down, across, ranks) for down, across in turns])
    shares = np.array(quarters) / responses.squares.sum()
    best = (shares >= shares.max(axis=-1, keepdims=True) - 1e-6).argmax(axis=-1)
    return _curve(shares.sum(axis=1), first_rank=0).assign(best_sd=best.std(ddof=1))


def dimensionality(curve: pd.DataFrame, share: float = 1.0) -> int:
    """The fewest dimensions whose `r2` reaches `share` of the curve's best."""
    best = curve.r2.max()
    return int(curve.dimensions[curve.r2 >= min(share * best, best) - 1e-6].min())


class _Centred:
    """The responses of the complete trials, less each unit's mean.

    They are read in strips of a tall matrix, whose rows are the trials, or the units if those are
    more (`wide`). So nothing larger is held than a square of the shorter side.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording.complete()
        self.shape = trials, units = self.recording.shape
        self.wide = units > trials
        if trials < FEWEST_TRIALS:
            kind = " with every unit recorded" if recording.gaps.any() else ""
            raise ZscError(
                f"too few trials: dimensionality needs {FEWEST_TRIALS}{kind}, "
                f"and there are {trials}"
            )
        self.mean, self.squares = np.empty(units), np.zeros(trials)
        varies = False
        for piece, block in self.recording.pieces():
            varies = varies or np.ptp(block, axis=0).any()
            self.mean[piece] = block.mean(axis=0)
            block -= self.mean[piece]
            self.squares += np.einsum("tu,tu->t", block, block)
        if not varies:
            raise ZscError("dimensionality needs a unit that varies; every unit is constant")

    def strips(
        self, rows: np.ndarray | None = None, columns: np.ndarray | slice = slice(None)
    ) -> Iterator[np.ndarray]:
        """Those `rows` and `columns` of the tall matrix, or all of it, a few rows at a time."""
        ordered = None if rows is None else np.sort(rows)
        for piece in slices(max(self.shape) if rows is None else len(rows), min(self.shape)):
            chosen = piece if ordered is None else ordered[piece]
            trials, units = (columns, chosen) if self.wide else (chosen, columns)
            block = self.recording.block(trials, units)
            block -= self.mean[units]
            yield block.T if self.wide else block


def _component_scores(responses: _Centred, kept: int, rng: np.random.Generator) -> np.ndarray:
    """Each trial's place on the first principal axes, by randomised subspace iteration."""
    product = rng.standard_normal((min(responses.shape), kept + SPARE))
    for _ in range(PASSES):
        basis = np.linalg.qr(product).Q
        product = np.zeros_like(basis)
        for strip in responses.strips():
            product += strip.T @ (strip @ basis)
    squares, turn = _principal_axes(basis.T @ product, kept)
    axes = basis @ turn
    if responses.wide:
        return axes * np.sqrt(squares.clip(0))
    return np.concatenate([strip @ axes for strip in responses.strips()])


def _principal_axes(scatter: np.ndarray, kept: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues and their vectors. `scatter` is overwritten."""
    largest = len(scatter) - kept, len(scatter) - 1
    values, vectors = linalg.eigh(scatter.T, subset_by_index=largest, overwrite_a=True)
    return values[::-1], vectors[:, ::-1].copy()


def _embed(half: np.ndarray, dimensions: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean, sums of squares and principal axes, each pointing at its most extreme trial."""
    mean = half.mean(axis=0)
    spread, axes = _principal_axes(half.T @ half - len(half) * np.outer(mean, mean), dimensions)
    embedded = axes.T @ half.T - (mean @ axes)[:, None]
    return mean, spread, axes * np.where(embedded.max(axis=1) >= -embedded.min(axis=1), 1, -1)


def _explained(
    responses: _Centred,
    down: list[np.ndarray],
    across: list[np.ndarray],
    ranks: int,
) -> np.ndarray:
    """‖A‖² − ‖A − B D_k⁺ C‖² for k = 0 … ranks, where A is at the top left and D opposite.

    With D's right singular vectors V and squared singular values λ, B D_k⁺ C is the product of
    BV and VᵀDᵀC / λ, each cut to k components.
    """
    (top, bottom), (left, right) = down, across
    scatter = np.zeros((len(right), len(right)))
    for d in responses.strips(bottom, right):
        scatter += d.T @ d
    squares, axes = _principal_axes(scatter, ranks)
    squares = np.where(squares > 1e-12 * squares[0], squares, np.inf)  # past D's rank, add nothing

    def pairs(rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return zip(responses.strips(rows, left), responses.strips(rows, right), strict=True)

    loadings = sum((d @ axes).T @ c for c, d in pairs(bottom)) / squares[:, None]
    overlap, scores_scatter = np.zeros(ranks), np.zeros((ranks, ranks))
    for a, b in pairs(top):
        scores = b @ axes
        overlap += ((scores.T @ a) * loadings).sum(axis=1)
        scores_scatter += scores.T @ scores
    size = (scores_scatter * (loadings @ loadings.T)).cumsum(0).cumsum(1).diagonal()
    return np.append(0, 2 * overlap.cumsum() - size)


def _curve(r2: np.ndarray, first_rank: int) -> pd.DataFrame:
    samples = pd.DataFrame(r2)
    return pd.DataFrame(
        {"dimensions": samples.columns + first_rank, "r2": samples.mean(), "sem": samples.sem()}
    )
