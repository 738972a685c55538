"""How much of the host's memory this process can still take."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil
from rich.filesize import decimal

from zsc.errors import ZscError

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
# By controller, which version 2 leaves empty: the limit, the usage, and memory.stat's prefix.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def available() -> int:
    """Bytes left under the tightest limit: the machine's, a container's or job's, or `ulimit`'s."""
    return _tightest()[0]


def require(size: int, purpose: str, advice: str) -> None:
    """Refuse to start `purpose` unless `size` more bytes fit."""
    free, limit = _tightest()
    if size > free:
        raise ZscError(
            f"{purpose} needs {decimal(int(size))} of memory, and {limit} leaves {decimal(free)}; "
            f"{advice}"
        )


def require_libraries(jax: bool = False) -> None:
    """Refuse a `ulimit -v` under which the numerical libraries would crash as they load.

    They map far more than they use, and NumPy and SciPy each map a buffer for every thread.
    """
    # Arrow's own allocator would later map a whole gigabyte of what `require` had counted on.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    for room in _address_room():
        chosen = os.environ.get("OPENBLAS_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
        threads = int(chosen) if chosen.isdecimal() else len(psutil.Process().cpu_affinity())
        size = (1650 if jax else 650) * 10**6 + 85 * 10**6 * threads
        if size > room:
            raise ZscError(
                f"zsc's libraries need {decimal(size)} of address space, and `ulimit -v` leaves "
                f"{decimal(max(room, 0))}; raise it, with room for the data too"
            )


def _tightest() -> tuple[int, str]:
    free, limit = min(
        [
            (psutil.virtual_memory().available, "this machine"),
            *((room, "the container's or job's limit") for room in _cgroup_room()),
            *((room, "`ulimit -v`") for room in _address_room()),
        ]
    )
    return max(free, 0), limit


def _address_room() -> Iterator[int]:
    if psutil.LINUX:
        process = psutil.Process()
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if limit != psutil.RLIM_INFINITY:
            yield limit - process.memory_info().vms


def _cgroup_room() -> Iterator[int]:
    """The room in each control group around this process. SLURM limits one of the outer ones."""
    lines = _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else []
    for line in lines:
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit_file, usage_file, prefix = _CGROUP_FILES[controller]
        innermost = Path(path.lstrip("/"))
        for group in (innermost, *innermost.parents):
            folder = _CGROUPS / controller / group
            try:
                limit = int((folder / limit_file).read_text())
                usage = int((folder / usage_file).read_text())
                stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # the group is not visible from here, or its limit is max
                continue
            # Cached files count as used, but give way to the process.
            cached = sum(int(stat.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
            yield limit - usage + cached
