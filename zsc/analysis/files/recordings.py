"""Activations on disk: a user's `.npz` or `.mat`, or the first paper's authors' files."""

import math
import zipfile
import zlib
from pathlib import Path

import numpy as np
from scipy.io.matlab import MatReadError

from zsc.analysis import footprint
from zsc.analysis.files import matlab, npz
from zsc.analysis.files.stored import Stored
from zsc.analysis.recording import Recording
from zsc.analysis.trial_table import COUNT_NAMES, MAYBE_SET_NAMES, SET_NAMES, name_key
from zsc.arrays import as_array
from zsc.errors import ZscError

FORMATS = {".npz": npz.contents, ".mat": matlab.contents}
# Arrays' names, as `name_key` gives them. All but the first of each are the authors'.
ACTIVITY = ("activity", "acthidden", "actpremap")
FIXATIONS = ("fixations", "glimpsexy")
COLUMNS = {"set": SET_NAMES, "distracters": ("numdistractor",), "correct": ("correct",)}
DAMAGED = (
    zipfile.BadZipFile, zlib.error, MatReadError,
    EOFError, LookupError, OSError, TypeError, ValueError,
)  # fmt: skip


def read_recording(
    path: str | Path, smallest_count: int = 1, *, layer: str | None = None
) -> Recording:
    """Read `activity`, or the array named `layer`; `count`; and `set` and `fixations` if present.

    The authors' names are read too: `act_hidden` or `act_premap`, `glimpse_xy`, and `numerosity`,
    which is the count less `smallest_count` (1 in their main tasks, 3 in the gaze simulation).
    Nothing is unpickled. The recording's `notes` say what was assumed, and what was left unused.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() not in FORMATS:
        raise ZscError(f"{path} is neither an .npz nor a .mat file")
    if not path.is_file():
        raise ZscError(f"{path} does not exist")
    try:
        return _recording(_Arrays(FORMATS[path.suffix.lower()](path)), layer, smallest_count)
    except ZscError as error:
        raise ZscError(f"{path}: {error}") from error
    except PermissionError:
        raise
    except DAMAGED as error:
        raise ZscError(f"{path} is damaged, or is not a {path.suffix} file: {error}") from error


class _Arrays:
    """A file's arrays, found by name in any letter case. A struct's are named `struct.field`."""

    def __init__(self, stored: dict[str, Stored]) -> None:
        self.stored = stored
        self.keys = {name: name_key(name) for name in stored}
        self.used: set[str] = set()

    def open_structs(self) -> None:
        for struct, variable in list(self.stored.items()):
            for field, array in variable.fields().items():
                self.stored[f"{struct}.{field}"] = array
                self.keys[f"{struct}.{field}"] = name_key(field)

    def find(self, keys: tuple[str, ...], beside: str = "") -> str | None:
        """The array with the first of `keys` that any has; of several, that `beside` another."""
        for key in keys:
            found = [name for name in self.stored if self.keys[name] == key]
            struct = beside.rpartition(".")[0]
            found = [name for name in found if name.rpartition(".")[0] in (struct, "")] or found
            if len(found) > 1:
                cure = "keep one" if beside else "choose one with --layer"
                raise ZscError(f"{' and '.join(found)} have the same name; {cure}")
            if found:
                return found[0]
        return None

    def vectors(self, length: int) -> list[str]:
        """The arrays that are one row or column of `length` values."""
        shapes = (length,), (length, 1), (1, length)
        return [name for name, array in self.stored.items() if array.shape in shapes]

    def read(self, name: str) -> np.ndarray:
        self.used.add(name)
        return as_array(name, self.stored[name].read())

    def __str__(self) -> str:
        names = (f"{name} {list(array.shape)}" for name, array in self.stored.items())
        return ", ".join(names) or "nothing"


def _recording(arrays: _Arrays, layer: str | None, smallest_count: int) -> Recording:
    if not _activity_name(arrays, layer) or not arrays.find((*COUNT_NAMES, "numerosity")):
        arrays.open_structs()
    source = _activity_name(arrays, layer)
    if source is None:
        raise ZscError(
            f"no array is named {layer or 'activity'}; choose one with --layer. It holds {arrays}"
        )
    stored = arrays.stored[source]
    counts = _counts(arrays, source, smallest_count)
    columns = {"count": counts} | _labels(arrays, source, counts.size)
    fixations = None if arrays.keys[source] == "actpremap" else arrays.find(FIXATIONS, source)
    shape, notes = _layout(source, stored.shape, counts.size)
    if len(shape) == 2 and fixations:
        notes.append(f"{fixations} is not used: {source} has no time axis.")
        fixations = None

    reordered = stored.fortran_order and len(stored.shape) > 2
    footprint.require(
        shape,
        len(set(counts.ravel().tolist())),
        fixations is not None,
        stored.nbytes * (2 if reordered else 1),
    )
    activity = arrays.read(source)
    if activity.ndim > 2:
        activity = np.ascontiguousarray(activity).reshape(shape)
    elif stored.shape != shape:
        activity = activity.T
    points = arrays.read(fixations) if fixations else None
    unused = [name for name in arrays.vectors(counts.size) if name not in arrays.used]
    if unused and "set" not in columns:
        notes.append(f"Not used: {', '.join(unused)}. If one gives the stimulus sets, name it set.")
    return Recording(activity, columns, points, notes)


def _activity_name(arrays: _Arrays, layer: str | None) -> str | None:
    if layer is None:
        return arrays.find(ACTIVITY)
    alike = (name for name in arrays.stored if name.casefold() == layer.casefold())
    return layer if layer in arrays.stored else next(alike, None)


def _counts(arrays: _Arrays, source: str, smallest: int) -> np.ndarray:
    if name := arrays.find(COUNT_NAMES, source):
        return arrays.read(name)
    name = arrays.find(("numerosity",), source)
    if name is None or arrays.keys[source] not in ACTIVITY[1:]:
        raise ZscError(f"no array is named count, for each trial's items. It holds {arrays}")
    offsets = arrays.read(name)
    if offsets.dtype.kind not in "iuf" or offsets.min() > 0:
        raise ZscError(
            "the authors' numerosity is numbers that start at 0; "
            "if yours holds true counts, name it count"
        )
    return offsets.astype(float) + smallest


def _labels(arrays: _Arrays, source: str, trials: int) -> dict[str, np.ndarray]:
    """The trial table's optional columns."""
    names = {column: arrays.find(keys, source) for column, keys in COLUMNS.items()}
    if not names["set"] and (name := arrays.find(MAYBE_SET_NAMES, source)):
        per_trial = trials in arrays.stored[name].shape
        names["condition"] = name if per_trial else None
    labels = {column: arrays.read(name) for column, name in names.items() if name}
    return {
        column: np.strings.decode(values, "utf-8") if values.dtype.kind == "S" else values
        for column, values in labels.items()
    }


def _layout(name: str, shape: tuple[int, ...], trials: int) -> tuple[tuple[int, ...], list[str]]:
    """The shape in which to analyse an array, and a note if that is not its own."""
    if not 2 <= len(shape) <= 4:
        raise ZscError(
            f"{name} must be [trial, unit], [trial, time, unit] or [trial, channel, y, x], "
            f"not {list(shape)}"
        )
    if len(shape) == 2 and shape[0] != trials == shape[1]:
        return shape[::-1], [f"{name} is read as [unit, trial], since count has {trials:,} values."]
    if shape[0] != trials:
        raise ZscError(
            f"lengths differ: {name} has {shape[0]:,} trials on its first axis, of {list(shape)}, "
            f"and count has {trials:,} values"
        )
    if len(shape) == 4:
        note = f"{name} is {list(shape)}: its last three axes are units, numbered in that order."
        return (trials, math.prod(shape[1:])), [note]
    return shape, []
