"""Each device's figures, in a JSON file of its own."""

import json
import re
from pathlib import Path
from typing import Any

import jax

from benchmarks.timing import RESULTS, show
from zsc import devices
from zsc.store.files import atomic


def _path() -> Path:
    words = re.findall("[a-z0-9]+", devices.describe().lower())
    return RESULTS / f"{'-'.join(words)}.json"


def _read() -> list[dict[str, Any]]:
    return json.loads(_path().read_text())["rows"] if _path().exists() else []


def _subject(row: dict[str, Any]) -> tuple[str, str]:
    return row["work"], row["implementation"]


def has(work: str, implementation: str) -> bool:
    return (work, implementation) in map(_subject, _read())


def save(rows: list[dict[str, Any]]) -> None:
    """Print the rows, and let them replace this device's earlier figures for the same things."""
    show(rows)
    measured = set(map(_subject, rows))
    kept = [row for row in _read() if _subject(row) not in measured]
    new = [row | {"value": float(f"{row['value']:.4g}"), "jax": jax.__version__} for row in rows]
    whole = {"device": devices.describe(), "rows": kept + new}
    with atomic(_path()) as scratch:
        scratch.write_text(json.dumps(whole, indent=1) + "\n")
    print(f"Measured on {devices.describe()}; saved in {_path()}.", flush=True)
