"""Cross-validated distances between counts, and the models that they are compared with."""

import numpy as np
import pandas as pd
from jaxtyping import Float

from zsc.analysis.held_out import FOLDS, Evidence
from zsc.analysis.recording import Recording, group_means
from zsc.analysis.statistics import jackknife_margin
from zsc.analysis.tuning import row_correlations
from zsc.errors import ZscError

Products = Float[np.ndarray, "fold count fold count"]
MOST_COUNTS = 200


def rdm(recording: Recording, seed: int = 0) -> pd.DataFrame:
    """Squared Euclidean distance a unit between counts, each factor from another fold of trials.

    So it is 0 on average where two counts do not differ, and may be negative. It is rsatoolbox's
    `crossnobis` without a noise matrix, on the `folds`. Sets weigh alike.
    """
    counts = pd.Index(recording.counts, name="count")
    return pd.DataFrame(_distances(_products(recording, seed)), counts, counts)


def folds(recording: Recording, seed: int = 0) -> np.ndarray:
    """Each trial's fold. Every cell is dealt evenly into ten, or into as many as it has trials."""
    smallest = recording.cell_sizes(2, "a cross-validated distance").min()
    return recording.draw(np.random.default_rng(seed)) % min(FOLDS, smallest)


def rdm_models(distances: pd.DataFrame) -> pd.Series:
    """The cosine between an `rdm`'s unsquared distances and each model's; 1 is a perfect fit.

    The models are |n − m|, the same of log n (or of log(n + 1) with zero), and all equal.
    """
    counts = distances.index.to_numpy(float)
    ours = _unsquared(_upper(distances.to_numpy()))
    models = _models(counts + (counts[0] == 0)) | {"categorical": np.ones(len(ours))}
    size = np.linalg.norm(ours) or np.nan
    return pd.Series({name: ours @ m / size / np.linalg.norm(m) for name, m in models.items()})


def of_distances(recording: Recording, seed: int = 0) -> dict[str, Evidence]:
    """Whether counts differ at all, and whether those above zero lie on a log or a linear scale.

    A bare step from 0 to 1 would favour the log.
    """
    products, above = _products(recording, seed), recording.counts > 0
    every = np.arange(len(products))
    if len(every) < 4:
        return {"distances": Evidence(), "log_distances": Evidence()}
    kept = [every, *(np.delete(every, fold) for fold in every)]
    versions = np.array([_distances(products[rows][:, :, rows]) for rows in kept])
    # In units of the distance within a fold, which noise inflates: so that layers are comparable.
    within = np.mean([_upper(_from_gram(products[fold, :, fold])) for fold in every])
    found = {"distances": (_upper(versions).mean(axis=1) / (within or np.nan), len(every))}
    found["log_distances"] = np.full(len(kept), np.nan), int(above.sum())
    if above.sum() >= 3:
        ours = _unsquared(_upper(versions[:, above][:, :, above]))
        r = {
            name: row_correlations(ours, np.broadcast_to(model, ours.shape))[0]
            for name, model in _models(recording.counts[above]).items()
        }
        found["log_distances"] = r["log"] - r["linear"], int(above.sum())
    return {
        name: Evidence(values[0], 0, jackknife_margin(values[1:]), sample)
        for name, (values, sample) in found.items()
    }


def _products(recording: Recording, seed: int) -> Products:
    """The mean product over units of every two of the folds' count means."""
    if len(recording.counts) > MOST_COUNTS:
        raise ZscError(f"distances are taken between at most {MOST_COUNTS} counts")
    counts, recording = len(recording.counts), recording.complete()
    if len(recording.counts) < counts:
        raise ZscError("distances need trials of every count on which all units were recorded")
    fold, sets = folds(recording, seed), len(recording.sets.categories)
    rows = (fold.max() + 1) * counts
    total = np.zeros((rows, rows))
    for _, block in recording.pieces():
        means = group_means(block - block[0], fold * counts * sets + recording.cells, rows * sets)
        means = means.reshape(rows, sets, -1).mean(axis=1)
        total += means @ means.T
    return total.reshape(-1, counts, rows // counts, counts) / recording.unit_count


def _distances(products: Products) -> Float[np.ndarray, "count count"]:
    between = products.sum(axis=(0, 2)) - np.einsum("fafb->ab", products)
    return _from_gram(between / (len(products) * (len(products) - 1)))


def _from_gram(gram: np.ndarray) -> np.ndarray:
    return np.diag(gram)[:, None] + np.diag(gram) - gram - gram.T


def _upper(square: np.ndarray) -> np.ndarray:
    rows, columns = np.triu_indices(square.shape[-1], 1)
    return square[..., rows, columns]


def _unsquared(distances: np.ndarray) -> np.ndarray:
    return np.sign(distances) * np.sqrt(np.abs(distances))


def _models(counts: np.ndarray) -> dict[str, np.ndarray]:
    scales = {"linear": counts, "log": np.log(counts)}
    return {name: _upper(np.abs(scale[:, None] - scale)) for name, scale in scales.items()}
