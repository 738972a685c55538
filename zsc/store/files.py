"""Files that are whole or absent."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def digest(*parts: Any) -> str:
    """A short name for JSON-like settings; equal settings give equal names."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:  # a full disk names no file, and other faults name the scratch file
        raise OSError(f"could not write {path}: {error.strerror or error}") from error
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: Path, content: Any, indent: int | None = None) -> None:
    write_bytes(path, f"{json.dumps(content, indent=indent)}\n".encode())


def write_csv(path: Path, table: "pd.DataFrame", float_format: str | None = None) -> None:
    """A spreadsheet would run text that starts like a formula, so such text gets an apostrophe."""
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = {name: table[name].replace(r"^([=+\-@\t\r])", r"'\1", regex=True) for name in words}
    with atomic(path) as scratch:
        table.assign(**safe).to_csv(
            scratch, index=False, float_format=float_format, errors="replace"
        )
