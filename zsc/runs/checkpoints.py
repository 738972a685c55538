"""One seed's folder: its state while it trains, and its weights and scores once it has finished."""

import json
import logging
import os
import re
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jax.tree_util import SequenceKey, keystr

from zsc.errors import ZscError
from zsc.runs.files import checksum, read_arrays, write_arrays
from zsc.storage import require_disk
from zsc.training.blocks import Member, nbytes
from zsc.training.inputs import Arrays
from zsc.training.optimizers import Rates

Layout = dict[str, jax.ShapeDtypeStruct]  # an optimiser's arrays by name, in its leaves' order
_ORBAX = threading.Lock()


def layout_of(moments: Any) -> Layout:
    """Names leave out positions in optax's chains, which shift whenever a link is added."""
    layout: Layout = {}
    seen: Counter[str] = Counter()
    for path, leaf in jax.tree.leaves_with_path(moments):
        keys = tuple(key for key in path if not isinstance(key, SequenceKey))
        name = keystr(keys, simple=True, separator="/")
        layout[f"{name}#{seen[name]}" if seen[name] else name] = leaf
        seen[name] += 1
    return layout


@dataclass(frozen=True)
class SeedFolder:
    """Holds `step-<n>.npz` during training, then an Orbax checkpoint `step-<n>/` and `scores.npz`.

    Orbax writes two files an array, which is too slow for state that is saved again and again.
    Each checkpoint appears only once it is complete, and after its scores.
    """

    path: Path
    seed: int
    rates: Rates

    @property
    def step(self) -> int:
        """Steps saved so far."""
        return max(self._checkpoints(), default=0)

    def _checkpoints(self) -> dict[int, Path]:
        matches = (re.fullmatch(r"step-(\d+)(\.npz)?", p.name) for p in self.path.glob("step-*"))
        return {int(match[1]): self.path / match[0] for match in matches if match}

    def save_state(self, member: Member, layout: Layout) -> None:
        """Save all that is needed to go on training."""
        moments = dict(zip(layout, member.moments, strict=True))
        tree = {"params": member.params, "moments": moments, "scores": member.history}
        require_disk(self.path, nbytes(tree), "a checkpoint")
        target = self.path / f"step-{member.step}.npz"
        write_arrays(target, flatten_dict(tree, sep="/"))
        self._keep_only(target)

    def save_result(self, member: Member) -> None:
        """Save a finished seed."""
        write_arrays(self.path / "scores.npz", member.history, compress=True)
        target = self.path.absolute() / f"step-{member.step}"
        tree = {"params": member.params}
        # Orbax meets a full disk with a traceback for each array, so look first.
        arrays = jax.tree.leaves(tree)
        require_disk(self.path, nbytes(tree) + 4 * 4096 * len(arrays), "a checkpoint")
        try:
            _write_orbax(target, tree | {"checksum": np.array(checksum(arrays))})
        except (OSError, ValueError) as error:  # TensorStore reports a failed write as the latter
            raise ZscError(f"could not save {target}: {_cause(error)}") from error
        self._keep_only(target)

    def _keep_only(self, target: Path) -> None:
        for older in self.path.glob("step-*"):
            if older.name == target.name:
                continue
            if older.is_dir():
                shutil.rmtree(older)
            else:
                older.unlink()

    def restore(self, steps_per_epoch: int, layout: Layout | None = None) -> Member:
        """The seed as it was last saved; with the optimiser's moments, given their `layout`."""
        checkpoints = self._checkpoints()
        if not checkpoints:
            return Member(self.seed, self.rates)
        step, path = max(checkpoints.items())
        with self._reading():
            tree = self._read_result(path) if path.is_dir() else _read_state(path)
        history = {
            name: scores[: step if name.startswith("train/") else step // steps_per_epoch]
            for name, scores in tree["scores"].items()
        }
        moments = self._arranged(tree["moments"], layout) if layout and tree["moments"] else []
        return Member(self.seed, self.rates, step, tree["params"], moments, history)

    def _read_result(self, path: Path) -> dict[str, Any]:
        tree = _read_orbax(path)
        if tree.pop("checksum") != checksum(jax.tree.leaves(tree)):
            raise ValueError("its arrays fail their checksum")
        return {"moments": {}, "scores": read_arrays(self.path / "scores.npz")} | tree

    def _arranged(self, saved: Arrays, layout: Layout) -> list[np.ndarray]:
        if "0" in saved:  # format 1 numbered them
            saved = {name: saved[str(i)] for i, name in enumerate(layout) if str(i) in saved}
        for name, expected in layout.items():
            if name not in saved or saved[name].shape != expected.shape:
                raise ZscError(
                    f"{self.path} was saved with another model or optimiser (its {name} does not "
                    "fit); finish it with the versions in manifest.json, or delete that folder"
                )
        # NumPy's files hold bfloat16 as bare bytes.
        return [saved[name].view(expected.dtype) for name, expected in layout.items()]

    def scores(self) -> Arrays:
        """A finished seed's scores."""
        with self._reading():
            return read_arrays(self.path / "scores.npz")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (MemoryError, PermissionError):
            raise
        except Exception as error:  # Orbax, TensorStore and zipfile share no narrower class
            raise ZscError(
                f"{self.path} is damaged ({_cause(error)}); delete that folder and run the "
                "same command again to retrain this seed"
            ) from error


def _read_state(path: Path) -> dict[str, Any]:
    parts: dict[str, Arrays] = {"params": {}, "moments": {}, "scores": {}}
    for key, array in read_arrays(path).items():
        part, name = key.split("/", 1)
        parts[part][name] = array
    return parts | {"params": unflatten_dict(parts["params"], sep="/")}


def _write_orbax(path: Path, tree: Any) -> None:
    """Call Orbax one at a time, and in a thread that has no event loop, as Jupyter's has."""
    import orbax.checkpoint as ocp  # slow to import, and not needed until a seed finishes

    logging.getLogger("absl").setLevel(logging.CRITICAL)  # it logs the errors that it raises
    # With OCDBT, Orbax globs the path, and saves no arrays into a folder named like "a [b]".
    checkpointer = ocp.PyTreeCheckpointer(use_ocdbt=False, use_compression=False)
    with _ORBAX, ThreadPoolExecutor(1) as thread, checkpointer:
        thread.submit(checkpointer.save, path, tree).result()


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
