"""An array in a file, known by its header until it is wanted."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple


class Stored(NamedTuple):
    """A variable: how to `read` it, or how to list its `fields` if it is a struct."""

    shape: tuple[int, ...]
    read: Callable[[], Any]
    itemsize: int = 8
    fortran_order: bool = False
    fields: Callable[[], dict[str, "Stored"]] = dict

    @property
    def nbytes(self) -> int:
        """Its size in memory, once read and dense."""
        return math.prod(self.shape) * self.itemsize
