"""Files that are whole or absent, and the cache that holds what can be made again."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from zsc.errors import ZscError


def cache_folder(kind: str) -> Path:
    """The cache's folder for one kind of entry: under `ZSC_CACHE`, or else `~/.cache/zsc`."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "zsc"
    return Path(os.environ.get("ZSC_CACHE") or default).expanduser().absolute() / kind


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


def require_disk(folder: Path, size: int, purpose: str) -> None:
    """Refuse to start writing `size` bytes where they would not fit."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if size > free:
        raise ZscError(
            f"{purpose} needs {decimal(size)} of disk in {folder}, which has {decimal(free)} free"
        )
