"""The variables in a MATLAB file of any version. Text and cells come back as plain arrays."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

from zsc import memory
from zsc.analysis.files.stored import Stored
from zsc.errors import ZscError

ITEMSIZES = {"single": 4, "logical": 1} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def contents(path: Path) -> dict[str, Stored]:
    """Every variable, by name."""
    version, _ = io.matlab.matfile_version(path)
    if version == 2:
        return _hdf5_group(path, "/")
    if version == 0:
        return {name: _variable(path, name, *rest) for name, *rest in io.whosmat(path)}
    # SciPy cannot list a whole file that holds an object, so each variable is listed alone.
    memory.require(2 * path.stat().st_size, "opening it", "save fewer variables, or use -v7.3")
    with path.open("rb") as file:
        parts = io.matlab.varmats_from_mat(file)
    found = {}
    for name, part in parts:
        try:
            ((_, shape, kind),) = io.whosmat(part, chars_as_strings=False)
        except TypeError:  # an object has no shape
            shape, kind = (), "object"
        if name:  # the nameless one holds the objects' contents
            found[name] = _variable(path, name, shape, kind)
    return found


def _variable(path: Path, name: str, shape: tuple[int, ...], kind: str) -> Stored:
    def load() -> Any:
        return io.loadmat(path, variable_names=[name], spmatrix=False)[name]

    def fields() -> dict[str, Stored]:
        return _fields(load()) if (kind, shape) == ("struct", (1, 1)) else {}

    return Stored(shape, lambda: _plain(name, load()), ITEMSIZES.get(kind, 8), True, fields)


def _fields(struct: np.ndarray) -> dict[str, Stored]:
    values = {field: struct[0, 0][field] for field in struct.dtype.names or ()}
    return {
        field: Stored(value.shape, partial(_plain, field, value), value.dtype.itemsize, True)
        for field, value in values.items()
    }


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, io.matlab.MatlabOpaque):
        _refuse_object(name)
    return _cells(list(value.ravel()), value.shape) if value.dtype == object else value


def _cells(values: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """A cell array's labels or numbers, with None for an empty cell."""
    if any(value.size > 1 for value in values):
        raise ZscError("a cell array must hold one label or number a cell; use cell2mat or cat")
    return np.array([v.item() if v.size else None for v in values], object).reshape(shape)


def _refuse_object(name: str) -> None:
    raise ZscError(
        f"{name!r} is a MATLAB string, categorical or table, which only MATLAB can read; "
        f"save cellstr({name}) or double({name})"
    )


# Version 7.3 is HDF5, with every array's axes reversed.


def _hdf5_group(path: Path, address: str) -> dict[str, Stored]:
    if find_spec("h5py") is None:
        raise ZscError("a -v7.3 file needs h5py; install it, or save the file again with -v7")
    import h5py

    found = {}
    with h5py.File(path) as file:
        for name, node in file[address].items():
            read = partial(_hdf5_read, path, node.name)
            if isinstance(node, h5py.Dataset):
                found[name] = Stored(node.shape[::-1], read, node.dtype.itemsize, True)
            elif "MATLAB_sparse" in node.attrs:
                found[name] = Stored(_sparse_shape(node), read)
            elif not name.startswith("#"):  # those hold the contents of cells and objects
                found[name] = Stored((1, 1), read, fields=partial(_hdf5_group, path, node.name))
    return found


def _hdf5_read(path: Path, address: str) -> Any:
    import h5py

    with h5py.File(path) as file:
        return _hdf5_value(file[address])


def _hdf5_value(node: Any) -> Any:
    kind = np.asarray(node.attrs.get("MATLAB_class", ""), str).item()
    name = node.name.rpartition("/")[-1]
    if "MATLAB_object_decode" in node.attrs:
        _refuse_object(name)
    if "MATLAB_sparse" in node.attrs:
        values, rows = (np.asarray(node.get(key, [])) for key in ("data", "ir"))
        return sparse.csc_array((values, rows, node["jc"][()]), _sparse_shape(node))
    if kind == "struct":
        raise ZscError(f"{name!r} is a struct, and must be an array")
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    array = node[()].T
    if kind == "cell":
        return _cells([_hdf5_value(node.file[cell]) for cell in array.ravel()], array.shape)
    if kind == "char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in array])
    return array


def _sparse_shape(node: Any) -> tuple[int, int]:
    return int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
