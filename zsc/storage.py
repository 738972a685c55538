"""Files that are whole or absent, locks, and the cache that holds what can be made again."""

import errno
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
from rich.filesize import decimal

from zsc.errors import ZscError

LEASE_SECONDS = 20.0  # without flock, how long a dead process on another machine keeps its lock
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)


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


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Hold the lock file `path`. If another holder has it, wait, or else refuse."""
    require_writable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    lock: filelock.BaseFileLock
    if _has_flock(path.parent):
        lock, patience = filelock.FileLock(path), 0.0
    else:  # under a name of its own, since flock's files stay behind and would look held
        lock = filelock.SoftFileLease(f"{path}-lease", lease_duration=LEASE_SECONDS)
        patience = 1.5 * LEASE_SECONDS  # only waiting tells a dead holder from a live one
    try:
        held = lock.acquire(timeout=-1 if wait else patience)
    except filelock.Timeout:
        raise ZscError(f"another process is working in {path.parent}") from None
    with held:
        yield


def _has_flock(folder: Path) -> bool:
    """Cluster file systems, such as Lustre and NFS, are often mounted without it."""
    if os.name != "posix":
        return True
    import fcntl

    with tempfile.TemporaryFile(dir=folder, prefix=".probe-") as probe:
        try:
            fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno not in _NO_FLOCK:
                raise
            return False
    return True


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
