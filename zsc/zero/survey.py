"""Number sense in many networks, layer by layer, beside their untrained twins and the pixels."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from zsc import deadline, devices
from zsc.analysis.suite import Tables
from zsc.config.fields import between
from zsc.config.schema import MAX_SEED
from zsc.errors import OutOfTime, ZscError
from zsc.report.progress import Progress
from zsc.store.files import digest
from zsc.store.folders import SURVEY
from zsc.zero import survey_page
from zsc.zero.folder import load_step, save_step, write_tables
from zsc.zero.layer_measures import Stimuli, measure_layers, respond_to
from zsc.zero.networks import Function, OwnFunction, Vision, open_network

Name = str | os.PathLike[str]
VERSION = 1  # raise it when the same network and images come to give other rows


@attrs.frozen
class Settings:
    images: int = between(4, 200, 40)  # of 0–4 items, for each count and set
    pair_images: int = between(1, 50, 5)  # of DeWind's, for each count, size and spacing
    seed: int = between(0, MAX_SEED, 0)


@dataclass(frozen=True, eq=False)
class Survey:
    """A finished survey. Each table is also a CSV file in `folder/tables`."""

    folder: Path
    summary: pd.DataFrame  # a row for each network, `weights` (trained, untrained, none) and layer
    verdicts: pd.DataFrame
    curves: pd.DataFrame  # the share of choices for b, by the log₂ ratio of the counts
    failures: pd.DataFrame  # the networks that could not be measured, and why

    def __repr__(self) -> str:
        return f"Survey({', '.join(self.summary.network.unique())}; in {self.folder})"


def survey(
    networks: Name | Iterable[Name] | Mapping[str, Function | Name],
    out: Name | None = None,
    *,
    images: int = 40,
    pair_images: int = 5,
    seed: int = 0,
    time_limit: float | None = None,
    quiet: bool = False,
) -> Survey:
    """Measure every layer of each network, or resume. One that fails does not stop the others.

    `networks` are names as for `zsc zero`, or a mapping from names to functions. A function takes
    images [image, 224, 224, 3] in 0–1, and returns `{layer: array [image, ...]}`.
    """
    given, settings = _by_name(networks), Settings(images, pair_images, seed)
    suffix = "" if settings == Settings() else f"-{digest(attrs.asdict(settings))[:6]}"
    folder = Path(out or f"runs/survey{suffix}").expanduser()
    progress = Progress(quiet)
    with deadline.limit(time_limit), SURVEY.claim(folder, attrs.asdict(settings)):
        progress.say(f"A survey on {devices.describe()}, in {folder}")
        work, found, failures = _Work(folder, settings, progress), [], {}
        for name, source in given.items():
            try:
                found += work.with_twin(name, source)
            except OutOfTime:
                raise
            except (ZscError, MemoryError, RuntimeError) as error:
                if len(given) == 1:
                    raise
                failures[name] = str(error) or type(error).__name__
                progress.say(f"{name} is left out: {failures[name]}")
        if not found:
            raise ZscError(f"no network could be measured: {'; '.join(failures.values())}")
        found.append(work.step("pixels", "none", OwnFunction("pixels", _pixels)))
        tables = _joined(found)
        tables["failures"] = pd.DataFrame(failures.items(), columns=["network", "reason"])
        tables["verdicts"] = survey_page.verdicts(tables["estimates"])
        write_tables(folder, tables)
        page = survey_page.write_page(folder, tables)
    progress.table(survey_page.last_layers(tables["summary"]))
    progress.say(f"Those are the last layers. All are in {page}")
    del tables["estimates"]
    return Survey(folder.absolute(), **tables)


def _by_name(networks: Any) -> dict[str, Any]:
    if isinstance(networks, Mapping):
        given = {str(name): source for name, source in networks.items()}
    else:
        single = isinstance(networks, str) or not isinstance(networks, Iterable)
        listed = [networks] if single else list(networks)
        if any(map(callable, listed)):
            raise ZscError('give each function a name: {"mine": function}')
        given = {str(name): name for name in listed}
    if not given:
        raise ZscError("name at least one network")
    return given


def _pixels(images: np.ndarray) -> dict[str, np.ndarray]:
    return {"pixels": images[..., 0]}


def _labelled(tables: Tables, **labels: Any) -> Tables:
    return {name: table.assign(**labels)[[*labels, *table]] for name, table in tables.items()}


def _joined(parts: list[Tables]) -> Tables:
    gathered = defaultdict(list)
    for part in parts:
        for name, table in part.items():
            gathered[name].append(table)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in gathered.items()}


@dataclass
class _Work:
    """Steps are kept by what the network computes, so that a changed one is never stale."""

    folder: Path
    settings: Settings
    progress: Progress

    @cached_property
    def stimuli(self) -> Stimuli:
        return Stimuli.of(*attrs.astuple(self.settings))

    def with_twin(self, name: str, source: Any) -> list[Tables]:
        seed = self.settings.seed
        named = isinstance(source, str | os.PathLike)
        network = open_network(source, seed) if named else OwnFunction(name, source)
        if network.name == "hcnn-untrained":
            return [self.step(name, "untrained", network)]
        steps = [self.step(name, "trained", network)]
        if twin := network.twin(np.random.default_rng([seed, 3])):
            steps.append(self.step(name, "untrained", twin))
        return steps

    def step(self, name: str, weights: str, network: Vision) -> Tables:
        key = digest(VERSION, network.fingerprint, name)
        if (tables := load_step(self.folder, key)) is None:
            label = name + ", untrained" * (weights == "untrained")
            save_step(self.folder, key, tables := self.layers(label, network))
        return _labelled(tables, network=name, weights=weights)

    def layers(self, label: str, network: Vision) -> Tables:
        with self.progress.task(label, 0, self.stimuli.images) as advance:
            responses = respond_to(self.stimuli, network.activations, advance)
            measured = measure_layers(responses, self.settings.seed)
        parts = []
        for place, (layer, tables) in enumerate(measured.items(), start=1):
            parts.append(_labelled(tables, layer=layer, depth=place / len(measured)))
        return _joined(parts)
