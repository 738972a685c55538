"""Named arrays in a file."""

import zlib
from pathlib import Path
from typing import Any

import jax
import numpy as np

from zsc.store.files import atomic

Arrays = dict[str, np.ndarray]


def nbytes(tree: Any) -> int:
    """The size of a pytree of arrays, or of their shapes."""
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def checksum(tree: Any) -> int:
    """The sum of the arrays' CRC-32s."""
    return sum(zlib.crc32(np.ascontiguousarray(leaf).data) for leaf in jax.tree.leaves(tree))


def write_arrays(path: Path, arrays: Arrays, compress: bool = False) -> None:
    save = np.savez_compressed if compress else np.savez
    with atomic(path) as scratch:
        save(scratch, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> Arrays:
    """An .npz file holds a checksum for each array, which reading verifies."""
    with path.open("rb") as file, np.load(file) as arrays:
        return dict(arrays)
