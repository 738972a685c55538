"""A numerosity-zero study's steps and tables on the disk."""

import json
from pathlib import Path

import pandas as pd

from zsc.analysis.suite import Tables
from zsc.errors import ZscError
from zsc.store.files import write_csv, write_json


def write_tables(folder: Path, tables: Tables) -> None:
    """Write a finished study's tables; "summary" goes last, and so vouches for the others."""
    for name in sorted(tables, key=lambda name: name == "summary"):
        write_csv(folder / "tables" / f"{name}.csv", tables[name])


def read_tables(folder: Path) -> Tables:
    """A finished study's tables, by name."""
    if not (folder / "tables" / "summary.csv").exists():
        raise ZscError(f"the study in {folder} is unfinished; repeat its command to resume it")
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
