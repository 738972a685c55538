"""Where we may write, whether there is room, and where the cache lies."""

import os
import shutil
from pathlib import Path

from rich.filesize import decimal

from zsc.errors import ZscError


def cache_folder(kind: str) -> Path:
    """The cache's folder for one kind of entry: under `ZSC_CACHE`, or else `~/.cache/zsc`."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "zsc"
    return Path(os.environ.get("ZSC_CACHE") or default).expanduser().absolute() / kind


def writable(path: Path) -> bool:
    """Whether a file at `path`, or the files of a folder there, could be written."""
    return os.access(_nearest_folder(path), os.W_OK | os.X_OK)


def require_writable(path: Path) -> None:
    """Refuse to start work whose result could not be written at `path`."""
    if not writable(path):
        raise ZscError(
            f"cannot write {path}: {_nearest_folder(path)} is read-only; "
            "choose another place with --out, or work on a copy"
        )


def _nearest_folder(path: Path) -> Path:
    return next(folder for folder in (path, *path.absolute().parents) if folder.is_dir())


def require_disk(folder: Path, size: int, purpose: str) -> None:
    """Refuse to start writing `size` bytes where they would not fit."""
    free = shutil.disk_usage(_nearest_folder(folder)).free
    if size > free:
        raise ZscError(
            f"{purpose} needs {decimal(size)} of disk in {folder}, which has {decimal(free)} free"
        )
