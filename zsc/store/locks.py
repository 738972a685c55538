"""One writer at a time, on any file system."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from zsc.errors import ZscError
from zsc.store.space import require_writable

LEASE_SECONDS = 20.0  # without flock, how long a dead process on another machine keeps its lock
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Create `folder` and hold it alone, clearing what a killed writer left half done."""
    with locked(folder / ".lock", wait=False):
        for leftover in folder.rglob(".partial-*"):
            leftover.unlink()
        yield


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
