"""The symbolic counter of Fig. S3, which asks what a glimpse holds only when position fails."""

import itertools

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from zsc.errors import ZscError

MAX_SCORE = 6
MAX_CANDIDATES = 12
TOLERANCE = 1e-4
EMPTY, UNDECIDED, FILLED = -1, 0, 1


def solve(
    points: Float[np.ndarray, "scene glimpse 2"],
    contents: Float[np.ndarray, "scene glimpse"],
    slots: Float[np.ndarray, "slot 2"],
    reach: float,
) -> pd.DataFrame:
    """Count each scene by rule; a row a scene, with its `count`, `queries` and `score`.

    Every glimpse must lie within `reach` of an item, and its contents are the sum over items of
    max(0, 1 − distance / reach). The slots within reach are its candidates, and a sole candidate
    is filled. Then, in order, each glimpse that still has an undecided candidate is queried: the
    candidates whose proximities sum to its contents are filled, and the others are empty.
    The integration score is 1 + queries, at most 6.
    """
    if contents.shape != points.shape[:2]:
        raise ZscError(
            f"lengths differ: points are {list(points.shape)} and contents {list(contents.shape)}"
        )
    if not (contents > 0).all():
        raise ZscError(
            "the solver needs every glimpse within reach of an item: no empty scenes, "
            "and bounded jitter (data.gaze=bounded)"
        )
    proximity = np.maximum(0, 1 - np.linalg.norm(points[:, :, None] - slots, axis=-1) / reach)
    if (proximity > 0).sum(axis=-1).max() > MAX_CANDIDATES:
        raise ZscError(f"a reach of {reach:g} gives a glimpse over {MAX_CANDIDATES} candidates")
    solved = [_solve_scene(*scene) for scene in zip(proximity, contents, strict=True)]
    table = pd.DataFrame(solved, columns=["count", "queries"])
    return table.assign(score=np.minimum(1 + table.queries, MAX_SCORE))


def accuracy_by_score(scores: np.ndarray, correct: Bool[np.ndarray, " scene"]) -> pd.DataFrame:
    """A row an integration score: its number of `scenes`, and a network's `accuracy` on them."""
    table = pd.DataFrame({"score": np.asarray(scores), "correct": np.asarray(correct, float)})
    return table.groupby("score", as_index=False).correct.agg(scenes="size", accuracy="mean")


def _solve_scene(proximity: np.ndarray, contents: np.ndarray) -> tuple[int, int]:
    candidates = proximity > 0
    state = np.where(candidates[candidates.sum(axis=1) == 1].any(axis=0), FILLED, UNDECIDED)
    queries = 0
    for near, seen in zip(proximity, contents, strict=True):
        undecided = np.flatnonzero((near > 0) & (state == UNDECIDED))
        if not len(undecided):
            continue
        queries += 1
        subsets = np.array(list(itertools.product((False, True), repeat=len(undecided))))
        misfit = np.abs(subsets @ near[undecided] + near[state == FILLED].sum() - seen)
        if misfit.min() > TOLERANCE:
            raise ZscError(f"no items on these slots give a glimpse's contents of {seen:g}")
        state[undecided] = np.where(subsets[misfit.argmin()], FILLED, EMPTY)
    return int((state == FILLED).sum()), queries
