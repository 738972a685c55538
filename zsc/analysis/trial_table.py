"""A recording's table of trials, checked and put in the activity's order."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from zsc.arrays import as_array
from zsc.errors import ZscError

COUNT_NAMES = ("count", "counts")
SET_NAMES = ("set", "sets", "stimulusset", "stimset")
MAYBE_SET_NAMES = ("condition", "conditions", "cond")  # often the sets, and as often not


def name_key(name: object) -> str:
    """A column's or array's name, without letter case and separators."""
    return re.sub(r"[\s_.-]", "", str(name)).casefold()


def checked_trials(
    trials: Any, length: int, labels: pd.Index | None
) -> tuple[pd.DataFrame, list[str]]:
    """The table for `length` trials, and a sentence for each thing that was assumed.

    `labels` is the activity's own index, if it has one.
    """
    table = _renamed(_renamed(_as_table(trials), "count", COUNT_NAMES), "set", SET_NAMES)
    if "count" not in table:
        raise ZscError(f"the trial table has no 'count' column; it has {list(table.columns)}")
    if len(table) != length:
        raise ZscError(
            f"lengths differ: activity has {length:,} trials on its first axis, "
            f"and the trial table has {len(table):,} rows"
        )
    columns = trials.values() if isinstance(trials, Mapping) else [trials]
    if labels is not None and any(isinstance(c, pd.Series | pd.DataFrame) for c in columns):
        table = _aligned(table, labels)
    table = table.reset_index(drop=True)
    table["count"] = _whole_numbers(_values(table["count"]))
    table, notes = _with_likely_set(table)
    if "set" in table:
        table["set"] = _values(table["set"])
    return table, notes


def _as_table(trials: Any) -> pd.DataFrame:
    if isinstance(trials, Mapping):
        trials = {name: _column(name, values) for name, values in trials.items()}
        lengths = {name: len(values) for name, values in trials.items() if np.ndim(values)}
        if len(set(lengths.values())) > 1:
            raise ZscError(f"lengths differ among the trial table's columns: {lengths}")
    try:
        return pd.DataFrame(trials)
    except ValueError as error:
        raise ZscError(f"trials must be a table with a row a trial: {error}") from error


def _column(name: str, values: Any) -> Any:
    """One value a trial, from a list, a tensor, or a matrix of one row or column."""
    if isinstance(values, pd.Series | pd.api.extensions.ExtensionArray) or np.isscalar(values):
        return values
    if isinstance(values, list):  # as an array, its NaNs among text would turn into text
        return values
    array = as_array(repr(name), values)
    if array.squeeze().ndim > 1:
        raise ZscError(f"{name!r} must hold one value a trial, and has shape {list(array.shape)}")
    return array.ravel()


def _renamed(table: pd.DataFrame, name: str, keys: tuple[str, ...]) -> pd.DataFrame:
    found = [column for column in table if column == name]
    found = found or [column for column in table if name_key(column) in keys]
    if len(found) > 1:
        raise ZscError(f"the trial table has several columns for {name!r}: {found}; keep one")
    return table.rename(columns=dict.fromkeys(found, name))


def _aligned(table: pd.DataFrame, labels: pd.Index) -> pd.DataFrame:
    """Pair rows by their labels, as pandas does; by position if one side has none of its own."""
    if labels.name in table.columns and not labels.equals(table.index):
        table = table.set_index(labels.name, drop=False)
    if labels.equals(table.index):
        return table
    if labels.is_unique and labels.isin(table.index).all():
        return table.loc[labels]
    if any(index.equals(pd.RangeIndex(len(table))) for index in (labels, table.index)):
        return table
    raise ZscError(
        "the activity's index and the trial table's do not name the same trials, once each; "
        "to pair their rows by position, give activity.to_numpy()"
    )


def _values(column: pd.Series) -> pd.Series:
    """Plain values, none missing. A loop over tensors leaves one small tensor in each row."""

    def plain(value: Any) -> Any:
        if hasattr(value, "shape") or isinstance(value, list):
            array = as_array(repr(column.name), value)
            if array.size != 1:
                raise ZscError(f"{column.name!r} must hold one value a trial, not {array.size}")
            value = array.item()
        return value.strip() if isinstance(value, str) else value

    if column.dtype in (object, "str"):
        column = pd.Series([plain(value) for value in column], name=column.name)
    if column.isna().any():
        raise ZscError(f"{column.name!r} is missing (NaN) in trial {column.isna().argmax()}")
    return column


def _whole_numbers(column: pd.Series) -> pd.Series:
    counts = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
    bad = ~((counts >= 0) & (counts % 1 == 0))
    if bad.any():
        raise ZscError(
            f"'count' must hold whole numbers from 0 up; trial {bad.argmax()} "
            f"has {column[bad.argmax()]}"
        )
    return counts.astype(int)


def _with_likely_set(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Take `condition` as the stimulus set if there is no other, and it is crossed with count."""
    name = next((column for column in table if name_key(column) in MAYBE_SET_NAMES), None)
    if name is None or "set" in table:
        return table, []
    if table[name].isna().any():
        return table, [f"{name!r} is not used as the stimulus set: some trials have none."]
    sizes = _values(table[name]).groupby(table["count"]).value_counts().unstack(fill_value=0)
    if sizes.to_numpy().min() < 2:
        return table, [f"{name!r} is not used as the stimulus set: it is not crossed with count."]
    return table.rename(columns={name: "set"}), [f"{name!r} is taken as the stimulus set."]
