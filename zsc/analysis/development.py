"""How counting develops, from the confusion matrix of every training mini-batch."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from zsc.errors import ZscError

WINDOW = 25
MILESTONES = (0.25, 0.5, 0.75)


def count_accuracy(
    confusions: Int[np.ndarray, "step true predicted"], window: int = WINDOW
) -> Float[np.ndarray, "step true"]:
    """The share of each true count's scenes answered rightly, over `window` batches about a step.

    This is recall. NaN where the window holds no scene of that count.
    """
    pooled = _pooled(confusions, window)
    shown = pooled.sum(axis=2)
    return pooled.diagonal(axis1=1, axis2=2) / np.where(shown, shown, np.nan)


def learned_at(accuracy: Float[np.ndarray, "step true"], level: float = 0.75) -> np.ndarray:
    """For each count, the step from which accuracy stays at `level` or above; NaN if none.

    First reaching it would not do: a network that always answers 3 is right on every 3.
    """
    stays = np.logical_and.accumulate(~(accuracy[::-1] < level), axis=0).sum(axis=0)
    return np.where((stays > 0) & np.isfinite(accuracy).any(axis=0), len(accuracy) - stays, np.nan)


def milestone_confusions(
    confusions: Int[np.ndarray, "step true predicted"],
    counts: Sequence[int],
    milestones: Sequence[float] = MILESTONES,
    window: int = WINDOW,
) -> pd.DataFrame:
    """Confusions where smoothed accuracy first reaches each milestone, and at the end.

    A row a `milestone` ("25%", …, "end"), `true` and `predicted` count: the `share` of that true
    count's scenes, with the `step` and overall `accuracy` there. One never reached is left out.
    """
    pooled = _pooled(confusions, window)
    accuracy = pooled.trace(axis1=1, axis2=2) / pooled.sum(axis=(1, 2))
    steps = {f"{m:.0%}": int((accuracy >= m).argmax()) for m in milestones if accuracy.max() >= m}
    index = pd.MultiIndex.from_product([counts, counts], names=["true", "predicted"])
    tables = []
    for name, step in {**steps, "end": len(pooled) - 1}.items():
        shown = pooled[step].sum(axis=1, keepdims=True)
        share = (pooled[step] / np.where(shown, shown, np.nan)).ravel()
        columns = {"milestone": name, "step": step, "accuracy": accuracy[step], "share": share}
        tables.append(pd.DataFrame(columns, index).reset_index())
    return pd.concat(tables, ignore_index=True)


def _pooled(confusions: np.ndarray, window: int) -> np.ndarray:
    """Sums over a centred window, which is cut short at both ends of training."""
    if confusions.ndim != 3 or not len(confusions) or confusions.shape[1] != confusions.shape[2]:
        raise ZscError(f"confusions must be [step, true, predicted], not {list(confusions.shape)}")
    flat = pd.DataFrame(confusions.reshape(len(confusions), -1).astype(float))
    sums = flat.rolling(window, min_periods=1, center=True).sum()
    return sums.to_numpy().reshape(confusions.shape)
