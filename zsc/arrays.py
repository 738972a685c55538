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


def _is_tensor(values: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(values, torch.Tensor)


def _needs_care(values: Any) -> bool:
    """Whether `np.asarray` would fail on a list of these, or drop their masks."""
    return _is_tensor(values) or isinstance(values, np.ma.MaskedArray)
