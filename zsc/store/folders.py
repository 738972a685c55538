"""Result folders. Each has a manifest that says what it holds; `docs/format.md` lists them."""

import json
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from zsc.errors import ZscError
from zsc.store.files import write_json
from zsc.store.locks import exclusive
from zsc.store.space import require_writable

Manifest = dict[str, Any]
_LIBRARIES = ("zsc", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")


@dataclass(frozen=True, eq=False)
class Kind:
    """One sort of result, known by the name of its manifest."""

    name: str
    file: str
    fields: Mapping[str, type]  # that the manifest must have
    format: int = 1
    migrate: Callable[[Manifest], Manifest] = dict  # from any earlier format's manifest

    def is_in(self, folder: Path) -> bool:
        return (folder / self.file).exists()

    def read(self, folder: Path) -> Manifest:
        path = folder / self.file
        try:
            manifest = self.migrate(json.loads(path.read_bytes()))
            newer = manifest["format"] > self.format
        except (FileNotFoundError, NotADirectoryError):
            raise ZscError(f"{folder} holds no {self.file}") from None
        except (ValueError, KeyError, TypeError) as error:
            raise ZscError(f"{path} is damaged: {error!r}") from error
        if newer:
            raise ZscError(
                f"{folder} has format {manifest['format']}, and this zsc reads up to "
                f"format {self.format}: upgrade zsc"
            )
        for name, expected in self.fields.items():
            if not isinstance(manifest.get(name), expected):
                raise ZscError(f"{path} is damaged: it lacks {name}")
        return manifest

    def write(self, folder: Path, manifest: Manifest) -> None:
        write_json(folder / self.file, manifest | {"format": self.format}, indent=1)

    def check(self, folder: Path, names: Iterable[str] = ("*",)) -> None:
        """Refuse a folder of another kind that holds anything, or any of `names`."""
        if folder.exists() and not folder.is_dir():
            raise ZscError(f"{folder} is a file; choose a folder with --out")
        held = [path.name for name in names for path in folder.glob(name) if path.name[0] != "."]
        if self.is_in(folder):  # asked last, since another process may be making it just now
            return
        if held:
            raise ZscError(
                f"{folder} holds {min(held)}, which is not from {self.name}; "
                "choose a new or empty folder with --out"
            )
        require_writable(folder)

    @contextmanager
    def claim(self, folder: Path, settings: Manifest, **about: Any) -> Iterator[None]:
        """Hold a folder alone. It must be new, empty, or begun with the same `settings`."""
        self.check(folder)
        with exclusive(folder):
            if not self.is_in(folder):
                self.write(folder, {"settings": settings, **about, "versions": versions()})
            if changed := differences(self.read(folder)["settings"], settings):
                raise ZscError(
                    f"{folder} was begun with other settings ({'; '.join(changed)}); "
                    "choose another folder with --out"
                )
            yield


def differences(held: Manifest, wanted: Manifest) -> list[str]:
    """How the settings in a folder differ from those that are asked for."""
    return [
        f"{key} is {held.get(key)} there, {wanted.get(key)} here"
        for key in held | wanted
        if held.get(key) != wanted.get(key)
    ]


def versions() -> dict[str, str]:
    """What a manifest records of the software. Run from a checkout, zsc may not be installed."""
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES}
    installed = {name: package.version for name, package in found.items() if package}
    return installed | {"python": platform.python_version()}


def _migrate_run(manifest: Manifest) -> Manifest:
    return {"checksums": {}, "network": {}} | manifest


def _migrate_experiment(manifest: Manifest) -> Manifest:
    return manifest if "format" in manifest else {"format": 1, "settings": manifest}


_SETTINGS = {"settings": dict}
_RUN_FIELDS = {"task": str, "model": str, "recipe": str, "seeds": list, "environments": list}
RUN = Kind("a run", "manifest.json", _SETTINGS | _RUN_FIELDS, 2, _migrate_run)
SEED = Kind("a seed", "origin.json", _SETTINGS | {"seed": int, "checksums": dict}, 2, _migrate_run)
STUDY = Kind("a study", "study.json", {"title": str, "conditions": list})
ANALYSIS = Kind("zsc analyze", "analysis.json", {"files": list})
ZERO = Kind("zsc zero", "zero.json", _SETTINGS)
SURVEY = Kind("zsc survey", "survey.json", _SETTINGS)
HCNN = Kind("zsc train-hcnn", "hcnn.json", _SETTINGS, 2)
EXPERIMENT = Kind("zsc stimuli", "experiment.json", _SETTINGS, 2, _migrate_experiment)
