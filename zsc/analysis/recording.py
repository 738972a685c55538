"""The one input of every analysis: activity, with a table that describes each trial."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np
import pandas as pd
from jaxtyping import Float, Int, Shaped
from numpy.typing import ArrayLike
from scipy import sparse

from zsc.analysis.trial_table import checked_trials
from zsc.arrays import as_array, chosen_rows, is_real
from zsc.errors import ZscError

BLOCK = 2**20  # values converted to float64 at a time
Index = Int[np.ndarray, " chosen"] | slice
ALL = slice(None)


class Recording:
    """Activity of any network, or of neurons.

    `activity` is [trial, unit] or [trial, time, unit]. An array is kept as it is, in any type of
    number, and is never copied whole. NaN or a mask marks what was not recorded.
    `trials` has a row a trial, with the number of items in "count" and, optionally, the
    stimulus set in "set". `fixations` is [trial, time, (x, y)], in 0–1 of the image.
    `notes` are sentences that say what was assumed in reading all these.
    """

    def __init__(
        self,
        activity: ArrayLike,
        trials: Any,
        fixations: ArrayLike | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.notes = list(notes)
        array = as_array("activity", activity)
        if array.dtype == "V2":  # all that NumPy's files record of bfloat16
            array = array.view(ml_dtypes.bfloat16)
            self.notes.append("The activity is two raw bytes a value, assumed to be bfloat16.")
        self._activity = _checked_activity(array)
        self.unit_count = array.shape[-1]
        labels = activity.index if isinstance(activity, pd.DataFrame) else None
        self.trials, assumed = checked_trials(trials, len(array), labels)
        self.notes += assumed
        self.fixations = None if fixations is None else _checked_fixations(fixations, array)
        self.gaps = _gaps(array)  # how many values each trial lacks
        if self.gaps.any():
            self._require_every_cell()
            self.notes.append(
                f"{self.gaps.sum():,} values are missing (NaN): each unit is analysed on its own "
                f"trials, and dimensionality on the {len(self.complete().trials):,} complete ones."
            )

    def __repr__(self) -> str:
        return (
            f"Recording(activity {list(self.shape)}, counts {self.counts.tolist()}, "
            f"columns {list(self.trials.columns)}{f', notes {self.notes}' if self.notes else ''})"
        )

    @property
    def activity(self) -> Shaped[np.ndarray, "trial *time unit"]:
        return self._activity

    @property
    def shape(self) -> tuple[int, ...]:
        """The activity's shape."""
        return self._activity.shape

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
        """All of the activity, averaged over time, as floats. `pieces` takes far less memory."""
        return self.time_means.astype(_float_type(self.time_means), copy=False)

    def block(self, trials: Index = ALL, units: Index = ALL) -> Float[np.ndarray, "trial unit"]:
        """A float64 copy of part of `responses`."""
        return self._read(trials, units).astype(float, order="C")

    def pieces(
        self, units: Int[np.ndarray, " unit"] | None = None
    ) -> Iterator[tuple[slice, Float[np.ndarray, "trial piece"]]]:
        """The responses of `units`, or of all, a few at a time: their places, and their `block`."""
        for piece in slices(self.unit_count if units is None else len(units), len(self.trials)):
            yield piece, self.block(units=piece if units is None else units[piece])

    def cell_sizes(self, at_least: int, purpose: str) -> Int[np.ndarray, "count set"]:
        """Trials in each cell of the design, refusing a design too small for `purpose`."""
        if len(self.counts) < 2:
            raise ZscError(f"{purpose} needs two counts or more; every trial has {self.counts[0]}")
        shape = len(self.counts), len(self.sets.categories)
        sizes = np.bincount(self.cells, minlength=shape[0] * shape[1]).reshape(shape)
        if sizes.min() < at_least:
            raise ZscError(
                f"too few trials: {purpose} needs {at_least} for every count"
                f"{' and set' if shape[1] > 1 else ''}, and {self._cell_name(sizes.argmin())} "
                f"has {sizes.min()}"
            )
        return sizes

    def count_means(
        self, values: Shaped[np.ndarray, "trial ..."] | None = None
    ) -> Float[np.ndarray, "count ..."]:
        """Means of `values`, or else of the responses, for each count. Sets weigh alike."""
        if values is None:
            return np.hstack([self.count_means(block) for _, block in self.pieces()])
        sizes = self.cell_sizes(1, "a mean for each count")
        means = group_means(values, self.cells, sizes.size)
        return means.reshape(*sizes.shape, *values.shape[1:]).mean(axis=1)

    def draw(self, rng: np.random.Generator) -> Int[np.ndarray, " trial"]:
        """Number the trials of each cell 0, 1, 2, … in random order, to sample cells evenly.

        Trials with fewer gaps come first, so that each unit's own trials are dealt evenly too.
        """
        order = rng.permutation(len(self.cells))
        order = order[np.argsort(self.gaps[order], kind="stable")]
        places = np.empty_like(order)
        places[order] = pd.Series(self.cells[order]).groupby(self.cells[order]).cumcount()
        return places

    def averaged(self, trials: ArrayLike | slice = ALL) -> "Recording":
        """The trials that a mask or a list of positions chooses, averaged over time."""
        if isinstance(trials, pd.Series) and trials.dtype == bool:
            # A mask made from a reordered `self.trials` still names each trial by its label.
            same_trials = trials.index.sort_values().equals(self.trials.index)
            trials = trials.sort_index() if same_trials else trials
        rows = chosen_rows("trials", trials, len(self.trials))
        return _View(self, rows, self.trials.iloc[rows])

    def complete(self) -> "Recording":
        """The trials on which every unit has a response, averaged over time."""
        if not self.gaps.any():
            return self.averaged()
        lacking = sum(np.isnan(block).any(axis=1) for _, block in self.pieces())
        return self.averaged(lacking == 0)

    def shuffled(self, rng: np.random.Generator) -> "Recording":
        """The null: time-averaged responses, with counts dealt anew within each set."""
        counts = self.trials["count"].groupby(self.sets.codes).transform(rng.permutation)
        return _View(self, np.arange(len(counts)), self.trials.assign(count=counts))

    def _read(self, trials: Index, units: Index) -> np.ndarray:
        if isinstance(trials, slice) or isinstance(units, slice):
            return self.time_means[trials, units]
        return self.time_means[np.ix_(trials, units)]

    @cached_property
    def time_means(self) -> Shaped[np.ndarray, "trial unit"]:
        """`responses` without a copy: activity that has no time axis keeps its own type."""
        activity = self._activity
        if activity.ndim == 2:
            return activity
        if not self.gaps.any():
            return activity.mean(axis=1, dtype=_float_type(activity))
        means: np.ndarray = np.empty((len(activity), self.unit_count), _float_type(activity))
        for rows in slices(len(activity), activity[0].size):
            means[rows] = np.ma.masked_invalid(activity[rows].astype(float)).mean(1).filled(np.nan)
        return means

    def _cell_name(self, cell: int | np.integer) -> str:
        row, column = divmod(cell, len(self.sets.categories))
        where = f" in set {self.sets.categories[column]!r}" if "set" in self.trials else ""
        return f"count {self.counts[row]}{where}"

    def _require_every_cell(self) -> None:
        cells, labels = np.unique(self.cells, return_inverse=True)
        for piece, block in self.pieces():
            empty = np.argwhere(group_sums(~np.isnan(block), labels, len(cells)).T == 0)
            if len(empty):
                unit, cell = empty[0]
                raise ZscError(
                    f"unit {piece.start + unit} is missing (NaN) in every trial of "
                    f"{self._cell_name(cells[cell])}; leave out such units"
                )


class _View(Recording):
    """Some trials of another recording, averaged over time and read from it on demand."""

    def __init__(self, source: Recording, rows: np.ndarray, trials: pd.DataFrame) -> None:
        self._source, self._rows = source, rows
        self.trials = trials.reset_index(drop=True)
        self.unit_count, self.notes = source.unit_count, source.notes
        self.gaps, self.fixations = source.gaps[rows], None

    @property
    def activity(self) -> Float[np.ndarray, "trial unit"]:
        return self.responses

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self._rows), self.unit_count

    @cached_property
    def time_means(self) -> Shaped[np.ndarray, "trial unit"]:
        whole = np.array_equal(self._rows, np.arange(len(self._source.trials)))
        return self._source._read(ALL if whole else self._rows, ALL)

    def _read(self, trials: Index, units: Index) -> np.ndarray:
        return self._source._read(self._rows[trials], units)


def slices(length: int, values_each: int) -> Iterator[slice]:
    """Cut an axis into pieces of at most `BLOCK` values, or else of one entry."""
    step = max(1, BLOCK // max(1, values_each))
    return (slice(start, start + step) for start in range(0, length, step))


def group_sums(values: np.ndarray, labels: np.ndarray, groups: int) -> np.ndarray:
    """Sums of the rows of a matrix for labels 0 … groups − 1, in float64."""
    rows = np.arange(len(labels))
    return sparse.csr_array((np.ones(len(rows)), (labels, rows)), (groups, len(rows))) @ values


def group_means(values: np.ndarray, labels: np.ndarray, groups: int) -> np.ndarray:
    """Means over the first axis for labels 0 … groups − 1, in float64.

    NaNs are left out, and a group with nothing else has NaN.
    """
    sums = np.zeros((groups, values[0].size))
    sizes = np.bincount(labels, minlength=groups)[:, None]
    for rows in slices(len(values), values[0].size):
        block = values[rows].astype(float, order="C").reshape(len(labels[rows]), -1)
        missing = np.isnan(block)
        if missing.any():
            block[missing] = 0
            sizes = sizes - group_sums(missing, labels[rows], groups)
        sums += group_sums(block, labels[rows], groups)
    sums /= np.where(sizes, sizes, np.nan)
    return sums.reshape(groups, *values.shape[1:])


def _float_type(array: np.ndarray) -> type:
    return np.float32 if array.itemsize < 4 or array.dtype == np.float32 else np.float64


def _checked_activity(array: np.ndarray) -> np.ndarray:
    if not is_real(array):
        raise ZscError(f"activity must hold real numbers, not {array.dtype}")
    if array.ndim not in (2, 3) or 0 in array.shape:
        hint = "; for feature maps, use activity.reshape(len(activity), -1)" * (array.ndim == 4)
        raise ZscError(
            f"activity must be [trial, unit] or [trial, time, unit], not {list(array.shape)}{hint}"
        )
    return array


def _gaps(activity: np.ndarray) -> Int[np.ndarray, " trial"]:
    gaps = np.zeros(len(activity), int)
    for rows in slices(len(activity), activity[0].size):
        block = activity[rows]
        if np.isfinite(block).all():
            continue
        if np.isinf(block).any():
            trial, *place = np.argwhere(np.isinf(block))[0].tolist()
            first = [rows.start + trial, *place]
            raise ZscError(f"activity holds infinite values, the first at {first}")
        gaps[rows] = np.isnan(block).reshape(len(block), -1).sum(axis=1)
    return gaps


def _checked_fixations(values: ArrayLike, activity: np.ndarray) -> np.ndarray:
    fixations = as_array("fixations", values)
    if not is_real(fixations):
        raise ZscError(f"fixations must hold real numbers, not {fixations.dtype}")
    if activity.ndim != 3 or fixations.shape != (*activity.shape[:2], 2):
        raise ZscError(
            "fixations must be [trial, time, 2] beside activity of [trial, time, unit]; "
            f"they are {list(fixations.shape)} and {list(activity.shape)}"
        )
    fixations = fixations.astype(_float_type(fixations), copy=False)
    if np.isnan(fixations).any():
        raise ZscError("fixations hold NaN; leave out those trials, or the fixations")
    if fixations.min() < 0 or fixations.max() > 1:
        raise ZscError(
            "fixations must be fractions of the image, in 0–1; "
            f"these run from {fixations.min():g} to {fixations.max():g}"
        )
    return fixations
