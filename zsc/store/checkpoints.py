"""The one checkpoint format: training's state on the way, and its weights and scores at the end."""

import json
import logging
import os
import re
import shutil
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jax.tree_util import SequenceKey, keystr

from zsc.errors import ZscError
from zsc.store.arrays import Arrays, checksum, nbytes, read_arrays, write_arrays
from zsc.store.space import require_disk

_ORBAX = threading.Lock()


class Snapshot(NamedTuple):
    """One network's training so far, on the host."""

    step: int = 0
    params: Any = None
    moments: Any = None  # the optimiser's state
    scores: Mapping[str, np.ndarray] = {}


@dataclass(frozen=True)
class Checkpoints:
    """A folder of `step-<n>.npz` during training, then of Orbax's `step-<n>/` and `scores.npz`.

    Orbax writes two files an array, which is too slow for state that is saved again and again.
    Each checkpoint appears only once it is complete, and after its scores.
    """

    path: Path

    @property
    def step(self) -> int:
        """Steps saved so far."""
        return max(self._by_step(), default=0)

    def save_state(self, snapshot: Snapshot) -> None:
        """Save all that is needed to go on training."""
        moments = by_name(snapshot.moments)
        tree = {"params": snapshot.params, "moments": moments, "scores": snapshot.scores}
        require_disk(self.path, nbytes(tree), "a checkpoint")
        target = self.path / f"step-{snapshot.step}.npz"
        write_arrays(target, flatten_dict(tree, sep="/"))
        self._keep_only(target)

    def save_result(self, snapshot: Snapshot) -> None:
        """Save finished training, which needs no optimiser."""
        write_arrays(self.path / "scores.npz", dict(snapshot.scores), compress=True)
        target = self.path.absolute() / f"step-{snapshot.step}"
        params = snapshot.params
        # Orbax meets a full disk with a traceback for each array, so look first.
        overhead = 4 * 4096 * len(jax.tree.leaves(params))
        require_disk(self.path, nbytes(params) + overhead, "a checkpoint")
        try:
            _write_orbax(target, {"params": params, "checksum": np.array(checksum(params))})
        except (OSError, ValueError) as error:  # TensorStore reports a failed write as the latter
            raise ZscError(f"could not save {target}: {_cause(error)}") from error
        self._keep_only(target)

    def load(self, moments_like: Any = None) -> Snapshot:
        """The last checkpoint; with the optimiser's state, given a pytree of its shapes."""
        if not (checkpoints := self._by_step()):
            return Snapshot()
        step, path = max(checkpoints.items())
        with self._reading():
            tree = self._read_result(path) if path.is_dir() else _read_state(path)
        moments = self._arranged(tree["moments"], moments_like)
        return Snapshot(step, tree["params"], moments, tree["scores"])

    def scores(self) -> Arrays:
        """Those of finished training."""
        with self._reading():
            return read_arrays(self.path / "scores.npz")

    def _by_step(self) -> dict[int, Path]:
        matches = (re.fullmatch(r"step-(\d+)(\.npz)?", p.name) for p in self.path.glob("step-*"))
        return {int(match[1]): self.path / match[0] for match in matches if match}

    def _keep_only(self, target: Path) -> None:
        for older in self.path.glob("step-*"):
            if older.name == target.name:
                continue
            if older.is_dir():
                shutil.rmtree(older)
            else:
                older.unlink()

    def _read_result(self, path: Path) -> dict[str, Any]:
        tree = _read_orbax(path)
        if tree.pop("checksum") != checksum(tree):
            raise ValueError("its arrays fail their checksum")
        return {"moments": {}, "scores": read_arrays(self.path / "scores.npz")} | tree

    def _arranged(self, saved: Arrays, like: Any) -> Any:
        shapes = by_name(like)
        if "0" in saved:  # format 1 numbered them
            saved = {name: saved[str(i)] for i, name in enumerate(shapes) if str(i) in saved}
        for name, expected in shapes.items():
            if name not in saved or saved[name].shape != expected.shape:
                raise ZscError(
                    f"{self.path} was saved with another model or optimiser (its {name} does not "
                    "fit); finish it with the versions in its manifest, or delete that folder"
                )
        # NumPy's files hold bfloat16 as bare bytes.
        arrays = [saved[name].view(expected.dtype) for name, expected in shapes.items()]
        return jax.tree.unflatten(jax.tree.structure(like), arrays)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (MemoryError, PermissionError):
            raise
        except Exception as error:  # Orbax, TensorStore and zipfile share no narrower class
            raise ZscError(
                f"{self.path} is damaged ({_cause(error)}); delete that folder and run the "
                "same command again to train it anew"
            ) from error


def by_name(moments: Any) -> dict[str, Any]:
    """An optimiser's arrays. Names leave out positions in optax's chains, which may shift."""
    named = {}
    seen: Counter[str] = Counter()
    for path, leaf in jax.tree.leaves_with_path(moments):
        keys = tuple(key for key in path if not isinstance(key, SequenceKey))
        name = keystr(keys, simple=True, separator="/")
        named[f"{name}#{seen[name]}" if seen[name] else name] = leaf
        seen[name] += 1
    return named


def _read_state(path: Path) -> dict[str, Any]:
    parts: dict[str, Arrays] = {"params": {}, "moments": {}, "scores": {}}
    for key, array in read_arrays(path).items():
        part, name = key.split("/", 1)
        parts[part][name] = array
    return parts | {"params": unflatten_dict(parts["params"], sep="/")}


def _write_orbax(path: Path, tree: Any) -> None:
    """Call Orbax one at a time, and in a thread that has no event loop, as Jupyter's has."""
    import orbax.checkpoint as ocp  # slow to import, and not needed until a seed finishes

    # With OCDBT, Orbax globs the path, and saves no arrays into a folder named like "a [b]".
    checkpointer = ocp.PyTreeCheckpointer(use_ocdbt=False, use_compression=False)
    with _ORBAX, _silenced("absl"), ThreadPoolExecutor(1) as thread, checkpointer:
        thread.submit(checkpointer.save, path, tree).result()


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    """Orbax logs the errors that it raises."""
    logger = logging.getLogger(name)
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _read_orbax(path: Path) -> dict[str, Any]:
    """Read an array at a time: at a damaged one, Orbax's other reads would end in tracebacks."""
    import tensorstore

    arrays = {}
    for entry in json.loads((path / "_METADATA").read_bytes())["tree_metadata"].values():
        if not entry["value_metadata"]["skip_deserialize"]:  # which marks an empty branch
            keys = tuple(part["key"] for part in entry["key_metadata"])
            store = {"driver": "file", "path": str(path.resolve() / ".".join(keys))}
            array = tensorstore.open({"driver": "zarr", "kvstore": store}, read=True).result()
            arrays[keys] = array.read().result()
    return unflatten_dict(arrays)


def _cause(error: Exception) -> str:
    """TensorStore's errors run to pages, with the system's own somewhere inside."""
    code = re.search(r"os_error_code='(\d+)'", str(error))
    return os.strerror(int(code[1])) if code else str(error).partition("\n")[0][:200]
