"""The one input of every analysis: activity, with a table that describes each trial."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import psutil
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy import sparse

from zsc.errors import ZscError

BLOCK = 2**22  # values converted to float64 at a time


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Activity of any network, or of neurons.

    `activity` is [trial, unit] or [trial, time, unit], and is not copied if it holds floats.
    `trials` has a row a trial, with the number of items in "count" and, optionally, the
    stimulus set in "set". `fixations` is [trial, time, (x, y)], in 0–1 of the image.
    """

    activity: Float[np.ndarray, "trial *time unit"]
    trials: pd.DataFrame
    fixations: Float[np.ndarray, "trial time 2"] | None = None

    def __post_init__(self) -> None:
        activity = _finite("activity", self.activity)
        if activity.ndim not in (2, 3) or 0 in activity.shape:
            raise ZscError(
                f"activity must be [trial, unit] or [trial, time, unit], not {list(activity.shape)}"
            )
        object.__setattr__(self, "activity", activity)
        object.__setattr__(self, "trials", _checked_trials(self.trials, len(activity)))
        if self.fixations is not None:
            object.__setattr__(self, "fixations", _checked_fixations(self.fixations, activity))

    def __repr__(self) -> str:
        return (
            f"Recording(activity {list(self.activity.shape)}, counts {self.counts.tolist()}, "
            f"columns {list(self.trials.columns)})"
        )

    @cached_property
    def counts(self) -> Int[np.ndarray, " count"]:
        """The counts that occur, in rising order."""
        return np.unique(self.trials["count"])

    @cached_property
    def count_index(self) -> Int[np.ndarray, " trial"]:
        """Each trial's place in `counts`."""
        return np.searchsorted(self.counts, self.trials["count"])

    @cached_property
    def sets(self) -> pd.Categorical:
        """Each trial's stimulus set; one set where the table names none."""
        return pd.Categorical(list(self.trials.get("set", ["all"] * len(self.trials))))

    @cached_property
    def cells(self) -> Int[np.ndarray, " trial"]:
        """Each trial's cell of the count × set design, numbered count first."""
        return self.count_index * len(self.sets.categories) + self.sets.codes

    @cached_property
    def responses(self) -> Float[np.ndarray, "trial unit"]:
        """Activity averaged over time."""
        return self.activity.mean(axis=1) if self.activity.ndim == 3 else self.activity

    def cell_sizes(self, at_least: int, purpose: str) -> Int[np.ndarray, "count set"]:
        """Trials in each cell of the design, refusing a design too small for `purpose`."""
        if len(self.counts) < 2:
            raise ZscError(f"{purpose} needs two counts or more; every trial has {self.counts[0]}")
        shape = len(self.counts), len(self.sets.categories)
        sizes = np.bincount(self.cells, minlength=shape[0] * shape[1]).reshape(shape)
        if sizes.min() < at_least:
            row, column = np.unravel_index(sizes.argmin(), shape)
            where = f" in set {self.sets.categories[column]!r}" if shape[1] > 1 else ""
            raise ZscError(
                f"too few trials: {purpose} needs {at_least} for every count"
                f"{' and set' if where else ''}, and count {self.counts[row]}{where} "
                f"has {sizes.min()}"
            )
        return sizes

    def count_means(self, values: Float[np.ndarray, "trial ..."]) -> Float[np.ndarray, "count ..."]:
        """Means of `values` for each count, sets weighing alike."""
        sizes = self.cell_sizes(1, "a mean for each count")
        means = group_means(values, self.cells, sizes.size)
        return means.reshape(*sizes.shape, *values.shape[1:]).mean(axis=1)

    def draw(self, rng: np.random.Generator) -> Int[np.ndarray, " trial"]:
        """Number the trials of each cell 0, 1, 2, … in random order, to sample cells evenly."""
        order = rng.permutation(len(self.cells))
        places = np.empty_like(order)
        places[order] = pd.Series(self.cells[order]).groupby(self.cells[order]).cumcount()
        return places

    def averaged(self, trials: np.ndarray | slice = slice(None)) -> "Recording":
        """The chosen trials, averaged over time."""
        return Recording(self.responses[trials], self.trials.iloc[trials])

    def shuffled(self, rng: np.random.Generator) -> "Recording":
        """The null: time-averaged responses, with counts dealt anew within each set."""
        counts = self.trials["count"].groupby(self.sets.codes).transform(rng.permutation)
        return Recording(self.responses, self.trials.assign(count=counts))


def group_means(values: np.ndarray, labels: np.ndarray, groups: int) -> np.ndarray:
    """Means over the first axis for labels 0 … groups − 1, in float64; NaN for an empty group."""
    sums = np.zeros((groups, values[0].size))
    step = max(1, BLOCK // values[0].size)
    for start in range(0, len(values), step):
        part = labels[start : start + step]
        members = sparse.csr_array(
            (np.ones(len(part)), (part, np.arange(len(part)))), shape=(groups, len(part))
        )
        sums += members @ values[start : start + step].reshape(len(part), -1)
    sizes = np.bincount(labels, minlength=groups)[:, None]
    return (sums / np.where(sizes, sizes, np.nan)).reshape(groups, *values.shape[1:])


def require_memory(size: int, what: str) -> None:
    """Refuse `size` bytes of activity unless twice that is free."""
    free = psutil.virtual_memory().available
    if 2 * size > free:
        raise ZscError(
            f"analysing {what} needs {2 * size / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free"
        )


def _finite(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ZscError(f"{name} must be one rectangular array: {error}") from error
    if array.dtype.kind == "c" or not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise ZscError(f"{name} must hold real numbers, not {array.dtype}")
    if array.dtype not in (np.float32, np.float64):
        array = array.astype(np.float32)
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        bad = ~np.isfinite(array)
        first = [int(i) for i in np.unravel_index(bad.argmax(), bad.shape)]
        raise ZscError(f"{name} holds {bad.sum():,} NaN or infinite values, the first at {first}")
    return array


def _checked_trials(trials: pd.DataFrame, length: int) -> pd.DataFrame:
    table = pd.DataFrame(trials).reset_index(drop=True)
    if "count" not in table:
        raise ZscError(f"the trial table has no 'count' column; it has {list(table.columns)}")
    if len(table) != length:
        raise ZscError(
            f"lengths differ: activity has {length:,} trials on its first axis, "
            f"and the trial table has {len(table):,} rows"
        )
    for column in table.columns.intersection(["count", "set"]):
        if table[column].isna().any():
            raise ZscError(f"{column!r} is missing (NaN) in trial {table[column].isna().argmax()}")
    counts = pd.to_numeric(table["count"].astype(object), errors="coerce").astype(float)
    bad = ~((counts >= 0) & (counts % 1 == 0))
    if bad.any():
        raise ZscError(
            f"'count' must hold whole numbers from 0 up; trial {bad.argmax()} "
            f"has {table['count'][bad.argmax()]}"
        )
    return table.assign(count=counts.astype(int))


def _checked_fixations(values: ArrayLike, activity: np.ndarray) -> np.ndarray:
    fixations = _finite("fixations", values)
    if activity.ndim != 3 or fixations.shape != (*activity.shape[:2], 2):
        raise ZscError(
            "fixations must be [trial, time, 2] beside activity of [trial, time, unit]; "
            f"they are {list(fixations.shape)} and {list(activity.shape)}"
        )
    if fixations.min() < 0 or fixations.max() > 1:
        raise ZscError(
            "fixations must be fractions of the image, in 0–1; "
            f"these run from {fixations.min():g} to {fixations.max():g}"
        )
    return fixations
