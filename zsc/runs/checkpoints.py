"""One seed's folder: its latest Orbax checkpoint, and its scores up to there."""

import logging
import os
import re
import shutil
import threading
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

from zsc.errors import ZscError
from zsc.storage import atomic, require_disk
from zsc.training.blocks import Member, nbytes
from zsc.training.inputs import Arrays
from zsc.training.optimizers import Rates

_ORBAX = threading.Lock()


def _orbax(action: str, *arguments: Any) -> Any:
    """Call Orbax one at a time, and in a thread that has no event loop, as Jupyter's has."""
    import orbax.checkpoint as ocp  # slow to import, and not needed until the first save

    logging.getLogger("absl").setLevel(logging.CRITICAL)  # it logs the errors that it raises
    # With OCDBT, Orbax globs the path, and saves no arrays into a folder named like "a [b]".
    checkpointer = ocp.PyTreeCheckpointer(use_ocdbt=False)
    with _ORBAX, ThreadPoolExecutor(1) as thread, checkpointer:
        return thread.submit(getattr(checkpointer, action), *arguments).result()


@dataclass(frozen=True)
class SeedFolder:
    """Holds `step-<n>/`, which exists only once complete, and `scores.npz`.

    The scores are written first, so they reach at least as far as the checkpoint.
    """

    path: Path
    seed: int
    rates: Rates

    @property
    def step(self) -> int:
        """Steps saved so far."""
        steps = (path.name.removeprefix("step-") for path in self.path.glob("step-*"))
        return max((int(step) for step in steps if step.isdigit()), default=0)

    def save(self, member: Member) -> None:
        with atomic(self.path / "scores.npz") as scratch:
            np.savez_compressed(scratch, allow_pickle=False, **member.history)
        target = self.path.absolute() / f"step-{member.step}"
        # Moments are kept by position, so that the format does not depend on optax's classes.
        moments = {str(index): leaf for index, leaf in enumerate(member.moments)}
        tree = {"params": member.params} | ({"moments": moments} if moments else {})
        # Orbax meets a full disk with a traceback for each array, so look first.
        files = 4 * len(jax.tree.leaves(tree))
        require_disk(self.path, nbytes(tree) + 4096 * files, "a checkpoint")
        try:
            _orbax("save", target, tree | {"checksum": np.array(_checksum(tree))})
        except (OSError, ValueError) as error:  # TensorStore reports a failed write as the latter
            raise ZscError(f"could not save {target}: {_cause(error)}") from error
        for older in self.path.glob("step-*"):
            if older.name != target.name:
                shutil.rmtree(older)

    def restore(self, steps_per_epoch: int) -> Member:
        step = self.step
        if not step:
            return Member(self.seed, self.rates)
        with self._reading():
            tree = _orbax("restore", self.path.absolute() / f"step-{step}")
            if tree.pop("checksum") != _checksum(tree):
                raise ValueError("its arrays fail their checksum")
        saved = tree.get("moments", {})
        moments = [saved[str(index)] for index in range(len(saved))]
        history = {
            name: scores[: step if name.startswith("train/") else step // steps_per_epoch]
            for name, scores in self.scores().items()
        }
        return Member(self.seed, self.rates, step, tree["params"], moments, history)

    def scores(self) -> Arrays:
        with self._reading(), np.load(self.path / "scores.npz") as file:
            return dict(file)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Orbax, TensorStore and zipfile share no narrower class
            raise ZscError(
                f"{self.path} is damaged ({_cause(error)}); delete that folder and run the "
                "same command again to retrain this seed"
            ) from error


def _checksum(tree: Any) -> int:
    return sum(zlib.crc32(np.ascontiguousarray(leaf).data) for leaf in jax.tree.leaves(tree))


def _cause(error: Exception) -> str:
    """TensorStore's errors run to pages, with the system's own somewhere inside."""
    code = re.search(r"os_error_code='(\d+)'", str(error))
    return os.strerror(int(code[1])) if code else str(error).partition("\n")[0][:200]
