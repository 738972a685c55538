"""The folder of a run for which the user has named none.

Names come from the settings, but a folder is recognised by what its manifest says. So it is found
again after zsc has gained settings, or has changed a recipe.
"""

import glob
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from zsc.config import Config
from zsc.counting.presets import RECIPES
from zsc.counting.runs.folder import RunFolder, default_name, digest_name, plain_name
from zsc.errors import ZscError
from zsc.store.arrays import Arrays

LONGEST_NAME = 200  # bytes; file systems take 255


def default_folders(
    root: Path, configs: list[Config], gaze: Arrays, keys: Sequence[str] = ()
) -> list[RunFolder]:
    """For each config, the folder in `root` that holds its run, or else a new one."""
    held = _runs_in(root, configs)
    by_settings: dict[Config, list[RunFolder]] = {}
    for folder, config in held.items():
        by_settings.setdefault(evolve(config, recipe=""), []).append(folder)

    def find(config: Config) -> RunFolder:
        for folder in by_settings.get(evolve(config, recipe=""), []):
            if not folder.differences(config, gaze):
                return folder
        name = _spelled_out(config, keys) if keys else default_name(config, gaze)
        usual = RunFolder(root / name)
        if usual in held or len(name.encode()) > LONGEST_NAME:
            usual = RunFolder(root / digest_name(config, gaze))
        held[usual] = config
        return usual

    found = {config: find(config) for config in dict.fromkeys(configs)}
    return [found[config] for config in configs]


def _spelled_out(config: Config, keys: Sequence[str]) -> str:
    """Such as `simple-dual-stream-quick,model.hidden=32,data.luminances=0.1+0.4`."""
    parts = [plain_name(config)]
    for key in keys:
        value = config.settings().get(key, "")
        parts.append(f"{key}={'+'.join(re.findall(r'[\w.-]+', str(value)))}")
    return ",".join(parts)


def passed_over(wanted: dict[RunFolder, Config]) -> list[str]:
    """Why runs begin anew beside folders that the same command may once have gone on with."""
    new = {
        folder: config
        for folder, config in wanted.items()
        if _is_default(folder.path, config) and not folder.path.exists()
    }
    notes = []
    for root in {folder.path.parent for folder in new}:
        names, configs = {plain_name(config) for config in new.values()}, set(new.values())
        for folder, held in _runs_in(root, configs).items():
            if folder in wanted or plain_name(held) not in names:
                continue
            if held in configs:
                cause = "; ".join(folder.differences(held, {})) or "the gaze function differs"
                notes.append(f"A new run begins beside {folder.path}: {cause}.")
            elif folder.outdated():
                notes.append(
                    f"A new run begins beside {folder.path}, which was begun under an earlier "
                    f"{held.recipe} recipe. To go on with that one: {folder.resume_command}"
                )
    return notes


def _is_default(path: Path, config: Config) -> bool:
    """False for a user's copy, such as `simple-cnn-quick-backup`."""
    start = re.escape(f"{config.task}-{config.model_name}")
    recipe = "|".join(map(re.escape, RECIPES))
    return bool(re.fullmatch(rf"{start}-({recipe})(-[0-9a-f]{{8}}|(,[\w.]+=[\w.+-]*)*)", path.name))


def _runs_in(root: Path, configs: Iterable[Config]) -> dict[RunFolder, Config]:
    """The runs in `root` that zsc named after the same tasks and models."""
    runs = {}
    for start, config in {f"{c.task}-{c.model_name}-": c for c in configs}.items():
        for path in sorted(root.glob(f"{glob.escape(start)}*")):
            if _is_default(path, config):
                with suppress(ZscError):  # a damaged one is refused if its name is needed
                    runs[RunFolder(path)] = RunFolder(path).read()[0]
    return runs
