"""A user's array, from whichever library made it."""

import sys
from typing import Any

import numpy as np

from zsc.errors import ZscError


def as_array(name: str, values: Any) -> np.ndarray:
    """`values` as a NumPy array, copied only if need be. Masked values become NaN.

    They may be tensors on any device, sparse matrices, pandas tables, or lists of these.
    """
    if isinstance(values, list | tuple) and any(map(_needs_care, values)):
        values = [as_array(name, value) for value in values]
    elif _is_tensor(values):
        values = values.detach().cpu().to_dense()
        narrow = values.is_floating_point() and values.element_size() < 4  # NumPy has no bfloat16
        values = (values.float() if narrow else values).numpy()
    elif _is_nullable_table(values):
        values = values.to_numpy(float, na_value=np.nan)
    elif hasattr(values, "toarray"):
        values = values.toarray()
    elif isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        gaps = np.result_type(values.dtype, np.float32) if is_real(values) else object
        values = values.astype(gaps).filled(np.nan)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise ZscError(
            f"{name} must be one rectangular array, and its rows differ in length"
        ) from error


def is_real(array: np.ndarray) -> bool:
    """Whether it holds booleans, integers or floats, bfloat16 among them."""
    return array.dtype.kind != "c" and np.can_cast(array.dtype, np.float64, "same_kind")


def chosen_rows(name: str, choice: Any, length: int) -> np.ndarray:
    """The positions among `length` that a slice, a mask or a list of positions chooses.

    Exactly `length` zeros and ones are a mask, whatever their type.
    """
    if isinstance(choice, slice):
        return np.arange(length)[choice]
    array = as_array(name, choice).ravel()
    if len(array) == length and np.isin(array, (0, 1)).all():
        return np.flatnonzero(array)
    if array.dtype == bool:
        raise ZscError(f"a mask of {name} needs {length:,} values, and this has {len(array):,}")
    if not is_real(array) or (array % 1 != 0).any() or (abs(array + 0.5) > length).any():
        raise ZscError(f"{name} must be a mask, or whole positions below {length:,}")
    return np.arange(length)[array.astype(int)]


def _is_nullable_table(values: Any) -> bool:
    """Whether it is a table of numbers that `np.asarray` would turn into Python objects."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(values, pandas.DataFrame):
        return False
    numbers = all(map(pandas.api.types.is_numeric_dtype, set(values.dtypes)))
    return numbers and values.head(1).to_numpy().dtype == object


def _is_tensor(values: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(values, torch.Tensor)


def _needs_care(values: Any) -> bool:
    """Whether `np.asarray` would fail on a list of these, or drop their masks."""
    return _is_tensor(values) or isinstance(values, np.ma.MaskedArray)
