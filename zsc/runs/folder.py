"""The run folder and its manifest. `docs/format.md` describes both."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zsc import devices
from zsc.config import Config, resolve
from zsc.config.values import build
from zsc.errors import ZscError
from zsc.runs.checkpoints import SeedFolder
from zsc.runs.files import read_manifest, versions, write_json
from zsc.storage import atomic, digest, locked
from zsc.training.inputs import Arrays
from zsc.training.optimizers import Rates

FORMAT = 2


def default_name(config: Config, gaze: Arrays | None = None) -> str:
    """`simple-dual-stream-quick`, with a digest added where settings were overridden."""
    names = config.task, config.model_name, config.recipe
    if config == resolve(*names):
        return "-".join(names)
    points = [digest(array.tobytes().hex()) for array in (gaze or {}).values()]
    return "-".join([*names, digest(config.settings(), points)[:8]])


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.parquet"

    @property
    def ventral(self) -> Path:
        return self.path / "ventral.safetensors"

    @property
    def _manifest(self) -> Path:
        return self.path / "manifest.json"

    def seed(self, seed: int, config: Config) -> SeedFolder:
        return SeedFolder(self.path / "seeds" / str(seed), seed, Rates.of(config.train))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held while a file that all seeds share is rewritten."""
        with locked(self.path / ".lock"):
            yield

    def read(self) -> tuple[Config, dict[str, Any]]:
        """The run's config, and its whole manifest."""
        fields = {"task": str, "model": str, "recipe": str, "settings": dict}
        manifest = read_manifest(self._manifest, FORMAT, **fields, seeds=list, environments=list)
        try:
            return build(*(manifest[name] for name in fields)), manifest
        except ZscError as error:
            raise ZscError(f"{self._manifest}: {error}") from error

    def gaze(self) -> Arrays:
        """The fixations that a user's function chose for each split, if this run has one."""
        if not (self.path / "gaze.npz").exists():
            return {}
        with np.load(self.path / "gaze.npz") as file:
            return dict(file)

    def check(self, config: Config, gaze: Arrays) -> None:
        """Refuse a folder that holds anything but this very run."""
        if not self._manifest.exists():
            if self.path.exists() and not self.path.is_dir():
                raise ZscError(f"{self.path} is a file; choose a folder with --out")
            if any(not path.name.startswith(".") for path in self.path.glob("*")):
                raise ZscError(f"{self.path} is not empty and holds no run; choose another --out")
            return
        held, wanted = self.read()[0].settings(), config.settings()
        changes = [
            f"{key} is {held.get(key)} there, {wanted.get(key)} here"
            for key in held | wanted
            if held.get(key) != wanted.get(key)
        ]
        saved = self.gaze()
        if any(not np.array_equal(saved[split], gaze[split]) for split in saved.keys() & gaze):
            changes.append("the gaze function gives other fixations")
        if changes:
            more = f", and {len(changes) - 3} more" if len(changes) > 3 else ""
            raise ZscError(
                f"{self.path} holds another config ({'; '.join(changes[:3])}{more}); "
                "choose another --out"
            )

    def enrol(self, config: Config, seeds: list[int], gaze: Arrays) -> None:
        """Create the run if it is new, and note that `seeds` are about to be trained here."""
        self.path.mkdir(parents=True, exist_ok=True)
        with self.locked():
            self.check(config, gaze)
            manifest = self.read()[1] if self._manifest.exists() else _new_manifest(config)
            manifest["format"] = FORMAT
            manifest["seeds"] = sorted({*manifest["seeds"], *seeds})
            environment = {
                "seeds": seeds,
                "device": devices.describe(),
                "precision": devices.training_format(),
                "versions": versions(),
            }
            if environment not in manifest["environments"]:
                manifest["environments"].append(environment)
            write_json(self._manifest, manifest, indent=1)
            if gaze:
                with atomic(self.path / "gaze.npz") as scratch:
                    np.savez(scratch, allow_pickle=False, **gaze)


def _new_manifest(config: Config) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "task": config.task,
        "model": config.model_name,
        "recipe": config.recipe,
        "settings": config.settings(),
        "seeds": [],
        "environments": [],
    }
