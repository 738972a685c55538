"""Activations on disk: a user's `.npz` or `.mat`, or the first paper's authors' files."""

import math
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import io

from zsc.analysis.recording import Recording, require_memory
from zsc.errors import ZscError

SUFFIXES = (".npz", ".mat")
ACTIVITY = ("activity", "act_hidden", "act_premap")
FIXATIONS = ("fixations", "glimpse_xy")
COLUMNS = {"count": "count", "set": "set", "num_distractor": "distracters", "correct": "correct"}
WANTED = (*ACTIVITY, *FIXATIONS, *COLUMNS, "numerosity")
DAMAGED = (
    zipfile.BadZipFile, zlib.error, io.matlab.MatReadError,
    EOFError, IndexError, OSError, TypeError, ValueError,
)  # fmt: skip


def read_recording(path: str | Path, smallest_count: int = 1) -> Recording:
    """Read `activity` and `count`, and `set` and `fixations` if present. Nothing is unpickled.

    The authors' names are read too: `act_hidden` or `act_premap`, `glimpse_xy`, and `numerosity`,
    which is the count less `smallest_count` (1 in their main tasks, 3 in the gaze simulation).
    """
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise ZscError(f"{path} is neither an .npz nor a .mat file")
    if not path.is_file():
        raise ZscError(f"{path} does not exist")
    try:
        names, arrays = (_read_npz if path.suffix.lower() == ".npz" else _read_mat)(path)
        return _recording(arrays, names, smallest_count)
    except ZscError as error:
        raise ZscError(f"{path}: {error}") from error
    except NotImplementedError as error:
        raise ZscError(f"{path} is a MATLAB v7.3 file; save it again with -v7") from error
    except DAMAGED as error:
        raise ZscError(f"{path} is damaged, or is not a {path.suffix} file: {error}") from error


def _read_npz(path: Path) -> tuple[list[str], dict[str, np.ndarray]]:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        wanted = [name for name in members if name.lower() in WANTED]
        require_memory(sum(members[name].file_size for name in wanted), "its arrays")
        for name in wanted:
            with archive.open(members[name]) as file:
                try:
                    arrays[name.lower()] = np.lib.format.read_array(file, allow_pickle=False)
                except ValueError as error:
                    if "allow_pickle" not in str(error):
                        raise
                    raise ZscError(
                        f"{name!r} holds Python objects, which are never unpickled; "
                        "save it as numbers, or as text with .astype(str)"
                    ) from error
    return list(members), arrays


def _read_mat(path: Path) -> tuple[list[str], dict[str, np.ndarray]]:
    shapes = {name: shape for name, shape, _ in io.whosmat(path)}
    wanted = [name for name in shapes if name.lower() in WANTED]
    require_memory(sum(8 * math.prod(shapes[name]) for name in wanted), "its arrays")
    loaded = io.loadmat(path, variable_names=wanted) if wanted else {}
    return list(shapes), {name.lower(): loaded[name] for name in wanted}


def _recording(arrays: dict[str, np.ndarray], names: Collection[str], smallest: int) -> Recording:
    held = f"it holds {', '.join(names) or 'nothing'}"
    source = next((name for name in ACTIVITY if name in arrays), None)
    if source is None:
        raise ZscError(f"no array is named {' or '.join(ACTIVITY)}; {held}")
    activity = np.ascontiguousarray(arrays.pop(source))  # MATLAB's order is the other way
    if "count" not in arrays:
        if source == "activity" or "numerosity" not in arrays:
            raise ZscError(f"no array is named count; {held}")
        offsets = arrays["numerosity"]
        if offsets.dtype.kind not in "iuf" or offsets.min() > 0:
            raise ZscError(
                "the authors' numerosity is numbers that start at 0; "
                "if yours holds true counts, name it count"
            )
        arrays["count"] = offsets.astype(float) + smallest
    columns = {
        column: _column(name, arrays[name], len(activity))
        for name, column in COLUMNS.items()
        if name in arrays
    }
    fixations = next((arrays[name] for name in FIXATIONS if name in arrays), None)
    return Recording(activity, pd.DataFrame(columns), None if source == "act_premap" else fixations)


def _column(name: str, values: np.ndarray, trials: int) -> np.ndarray:
    if values.size != trials or np.squeeze(values).ndim > 1:
        raise ZscError(
            f"lengths differ: the activity has {trials:,} trials on its first axis, "
            f"and {name} has shape {list(values.shape)}"
        )
    if values.dtype.kind == "O":  # a MATLAB cell array
        values = np.array([str(np.squeeze(cell)) for cell in values.ravel()])
    return (
        np.strings.strip(values.ravel().astype(str))
        if values.dtype.kind in "SU"
        else values.ravel()
    )
