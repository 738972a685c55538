"""The run folder and its manifest. `docs/format.md` describes both."""

import re
import shlex
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zsc import devices
from zsc.config import Config
from zsc.config.values import build
from zsc.counting.own_files import SOURCES, reopen
from zsc.counting.presets import RECIPES
from zsc.counting.runs.fingerprint import differ, fingerprint
from zsc.counting.runs.pretraining import load_ventral
from zsc.counting.settings import resolve
from zsc.errors import ZscError
from zsc.models import KINDS
from zsc.stimuli import LetterScenes, split_scenes
from zsc.stimuli.gaze import replay
from zsc.store.arrays import Arrays, checksum, read_arrays, write_arrays
from zsc.store.files import digest
from zsc.store.folders import RUN, SEED, Manifest, differences, versions
from zsc.store.locks import locked
from zsc.training.fitting import SeedFolder
from zsc.training.inputs import FrozenVentral
from zsc.training.optimizers import Rates

GAZE, VENTRAL = "gaze.npz", "ventral.safetensors"


def default_name(config: Config, gaze: Arrays | None = None) -> str:
    """`simple-dual-stream-quick`, with a digest added where settings were overridden."""
    usual = config == resolve(config.task, config.model_name, config.recipe)
    return plain_name(config) if usual else digest_name(config, gaze or {})


def plain_name(config: Config) -> str:
    return f"{config.task}-{config.model_name}-{config.recipe}"


def digest_name(config: Config, gaze: Arrays) -> str:
    suffix = digest(config.settings(), checksum(gaze), fingerprint(config))
    return f"{plain_name(config)}-{suffix[:8]}"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.parquet"

    @property
    def ventral_file(self) -> Path:
        return self.path / VENTRAL

    @property
    def resume_command(self) -> str:
        return f"zsc resume {shlex.quote(str(self.path))}"

    def seed(self, seed: int, config: Config) -> SeedFolder:
        return SeedFolder(self.path / "seeds" / str(seed), seed, Rates.of(config.train))

    def seeds(self) -> list[int]:
        """The seeds that were asked for, and those whose folders were copied in."""
        return sorted({*self.read()[1]["seeds"], *self.begun()})

    def begun(self) -> set[int]:
        """The seeds that have a checkpoint."""
        names = {path.parent.name for path in self.path.glob("seeds/*/step-*")}
        return {int(name) for name in names if re.fullmatch("0|[1-9][0-9]*", name)}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held while a file that all seeds share is rewritten."""
        with locked(self.path / ".lock"):
            yield

    def read(self) -> tuple[Config, Manifest]:
        """The run's config, and its whole manifest."""
        manifest = RUN.read(self.path)
        try:
            config = build(*(manifest[name] for name in ("task", "model", "recipe", "settings")))
        except ZscError as error:
            raise ZscError(f"{self.path / RUN.file}: {error}") from error
        return config, manifest

    def load_network(self) -> None:
        """Make the run's class known, if it is from a file that the user has allowed."""
        config, manifest = self.read()
        if config.model.kind not in KINDS or config.model.kind in SOURCES:
            reopen(config.model.kind, manifest.get("source"))

    def outdated(self) -> bool:
        """Whether the run's recipe has changed since it was begun."""
        config, manifest = self.read()
        if "recipe_digest" not in manifest:  # format 1
            return config.recipe == "quick"
        return manifest["recipe_digest"] != digest(RECIPES.get(config.recipe))

    def gaze(self) -> Arrays:
        """The fixations that a user's function chose for each split, if this run has one."""
        if self.read()[0].data.gaze != "custom":
            return {}
        try:
            gaze = read_arrays(self.path / GAZE)
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile) as error:
            raise self._lost(GAZE) from error
        self._verify(GAZE, gaze)
        return gaze

    def scenes(self, split: str) -> LetterScenes:
        saved = self.gaze().get(split)
        return split_scenes(self.read()[0].data, split, None if saved is None else replay(saved))

    def ventral(self) -> FrozenVentral:
        try:
            ventral = load_ventral(self.ventral_file)
        except ZscError as error:
            raise self._lost(VENTRAL) from error
        if self.begun():  # until then, another may take its place
            self._verify(VENTRAL, ventral)
        return ventral

    def _verify(self, name: str, arrays: Any) -> None:
        found = checksum(arrays)
        if self.read()[1]["checksums"].get(name, found) != found:
            raise self._lost(name)

    def _lost(self, name: str) -> ZscError:
        return ZscError(
            f"{self.path / name} is missing, damaged or from another run; restore it from a copy"
        )

    def differences(self, config: Config, gaze: Arrays) -> list[str]:
        """How the run here differs from the one described."""
        held_config, manifest = self.read()
        if changes := differences(held_config.settings(), config.settings()):
            return changes
        if gaze:
            saved = manifest["checksums"].get(GAZE) or checksum(self.gaze())
            if saved != checksum(gaze):
                changes.append("the gaze function gives other fixations")
        if differ(manifest["network"], fingerprint(config)):
            changes.append("the network's code has changed")
        return changes

    def check(self, config: Config, gaze: Arrays) -> None:
        """Refuse a folder that holds anything but this very run."""
        RUN.check(self.path)
        if not RUN.is_in(self.path):
            if config.data.gaze == "custom" and not gaze:
                raise ZscError("data.gaze=custom needs a function: pass one from Python")
            return
        if changes := self.differences(config, gaze):
            more = f", and {len(changes) - 3} more" if len(changes) > 3 else ""
            fault = "holds another config"
            if self.outdated():
                fault += f", begun under an earlier {self.read()[0].recipe} recipe"
            advice = "choose another --out"
            if self.read()[0].settings() != config.settings():
                advice += f", or go on with that run: {self.resume_command}"
            raise ZscError(f"{self.path} {fault} ({'; '.join(changes[:3])}{more}); {advice}")
        self.check_origins(sorted(self.begun()))

    def check_origins(self, seeds: list[int]) -> None:
        """Refuse a seed's folder that was copied in from another run, or under another number."""
        config, manifest = self.read()
        for seed in seeds:
            path = self.seed(seed, config).path
            if not SEED.is_in(path):  # as in format 1
                continue
            origin = SEED.read(path)
            settings = build(config.task, config.model_name, config.recipe, origin["settings"])
            shared = origin["checksums"].keys() & manifest["checksums"]
            faults = {
                f"as seed {origin['seed']}": origin["seed"] != seed,
                "with other settings": settings != config,
                "by other code": differ(origin["network"], manifest["network"]),
            } | {
                f"with another {name}": origin["checksums"][name] != manifest["checksums"][name]
                for name in shared
            }
            for fault in filter(faults.get, faults):
                raise ZscError(f"{path} was trained {fault}; move it out of this run")

    def enrol(self, config: Config, seeds: list[int], gaze: Arrays) -> None:
        """Create the run if it is new, and note that `seeds` are about to be trained here."""
        with self.locked():
            self.check(config, gaze)
            manifest = self.read()[1] if RUN.is_in(self.path) else _new_manifest(config)
            manifest["seeds"] = sorted({*manifest["seeds"], *seeds})
            environment = {
                "seeds": seeds,
                "device": devices.describe(),
                "precision": devices.training_format(),
                "versions": versions(),
            }
            if environment not in manifest["environments"]:
                manifest["environments"].append(environment)
            if gaze:
                manifest["checksums"][GAZE] = checksum(gaze)
            RUN.write(self.path, manifest)
            if gaze:
                write_arrays(self.path / GAZE, gaze)

    def seal(self, seeds: list[int]) -> None:
        """Record the shared files' checksums, and in each seed's folder what it is trained with."""
        with self.locked():
            config, manifest = self.read()
            if config.pretrain:
                manifest["checksums"][VENTRAL] = checksum(self.ventral())
                RUN.write(self.path, manifest)
            origin = {key: manifest[key] for key in ("settings", "checksums", "network")}
            for seed in set(seeds) - self.begun():
                SEED.write(self.seed(seed, config).path, origin | {"seed": seed})


def _new_manifest(config: Config) -> Manifest:
    return {
        "task": config.task,
        "model": config.model_name,
        "recipe": config.recipe,
        "recipe_digest": digest(RECIPES[config.recipe]),
        "settings": config.settings(),
        "network": fingerprint(config),
        "source": SOURCES.get(config.model.kind),
        "seeds": [],
        "environments": [],
        "checksums": {},
    }
