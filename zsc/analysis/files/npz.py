"""The arrays in NumPy's `.npz`. Nothing is unpickled."""

import zipfile
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from zsc.analysis.files.stored import Stored
from zsc.errors import ZscError


def contents(path: Path) -> dict[str, Stored]:
    """Every array, by name."""
    found = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if not member.endswith(".npy"):
                continue
            with archive.open(member) as file:
                first = npy.read_magic(file) == (1, 0)
                read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
                shape, fortran_order, dtype = read_header(file)
            name = member.removesuffix(".npy")
            read = partial(_refuse_objects, name) if dtype.hasobject else partial(_read, path, name)
            found[name] = Stored(shape, read, dtype.itemsize, fortran_order)
    return found


def _read(path: Path, name: str) -> np.ndarray:
    with np.load(path, allow_pickle=False) as arrays:
        return arrays[name]


def _refuse_objects(name: str) -> np.ndarray:
    raise ZscError(
        f"{name!r} holds Python objects, which are never unpickled; "
        "save it as numbers, or as text with .astype(str)"
    )
