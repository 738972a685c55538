"""Folders of the numerosity-zero study and of HCNN training: one job, one process at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from zsc.analysis.suite import Tables
from zsc.errors import ZscError
from zsc.runs.files import FORMAT, exclusive, read_manifest, versions, write_csv, write_json

MANIFEST = "zero.json"


@contextmanager
def claim(manifest: Path, settings: dict[str, Any], **about: Any) -> Iterator[None]:
    """Hold `manifest`'s folder, which must be new, empty, or begun with the same `settings`."""
    _check(manifest, settings)
    with exclusive(manifest.parent):
        _check(manifest, settings)  # another process may have come and gone meanwhile
        if not manifest.exists():
            content = {"format": FORMAT, "settings": settings, **about, "versions": versions()}
            write_json(manifest, content, indent=2)
        yield


def write_tables(folder: Path, tables: Tables) -> None:
    """Write a finished study's tables; "summary" goes last, and so vouches for the others."""
    for name in sorted(tables, key=lambda name: name == "summary"):
        write_csv(folder / "tables" / f"{name}.csv", tables[name])


def read_tables(folder: Path) -> Tables:
    """A finished study's tables, by name."""
    if not (folder / "tables" / "summary.csv").exists():
        raise ZscError(f"the study in {folder} is unfinished; repeat its `zsc zero` to resume it")
    return {path.stem: pd.read_csv(path) for path in (folder / "tables").glob("[!.]*.csv")}


def save_step(folder: Path, name: str, tables: Tables) -> None:
    """Keep one step's tables, with every digit."""
    content = {key: table.to_dict("list") for key, table in tables.items()}
    write_json(folder / "steps" / f"{name}.json", content)


def load_step(folder: Path, name: str) -> Tables | None:
    """A finished step's tables; None if it is absent or damaged, and so has to be done."""
    try:
        content = json.loads((folder / "steps" / f"{name}.json").read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return {key: pd.DataFrame(columns) for key, columns in content.items()}


def _check(manifest: Path, settings: dict[str, Any]) -> None:
    folder = manifest.parent
    if manifest.exists():
        held = read_manifest(manifest, settings=dict)["settings"]
        changed = [
            f"{key} {held.get(key)}, not {value}"
            for key, value in settings.items()
            if held.get(key) != value
        ]
        if changed:
            raise ZscError(
                f"{folder} was begun with other settings ({'; '.join(changed)}); "
                "choose another folder with --out"
            )
    elif folder.exists() and (
        not folder.is_dir() or any(not path.name.startswith(".") for path in folder.iterdir())
    ):
        raise ZscError(f"{folder} holds something else; choose a new or empty folder with --out")
