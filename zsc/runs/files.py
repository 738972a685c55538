"""What every output folder needs: a versioned manifest, tables, and one writer at a time."""

import json
import platform
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zsc.errors import ZscError
from zsc.storage import atomic, locked

FORMAT = 1
_LIBRARIES = ("zsc", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")


def versions() -> dict[str, str]:
    """What a manifest records of the software. Run from a checkout, zsc may not be installed."""
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES}
    installed = {name: package.version for name, package in found.items() if package}
    return installed | {"python": platform.python_version()}


def read_manifest(path: Path, newest: int = FORMAT, /, **fields: type) -> dict[str, Any]:
    """A manifest that has these fields, if this version of zsc can read its folder."""
    try:
        content = json.loads(path.read_bytes())
        newer = content["format"] > newest
    except (FileNotFoundError, NotADirectoryError):
        raise ZscError(f"{path.parent} holds no {path.name}") from None
    except (ValueError, KeyError, TypeError) as error:
        raise ZscError(f"{path} is damaged: {error!r}") from error
    if newer:
        raise ZscError(
            f"{path.parent} has format {content['format']}, and this zsc reads up to "
            f"format {newest}: upgrade zsc"
        )
    if faulty := [name for name, kind in fields.items() if not isinstance(content.get(name), kind)]:
        raise ZscError(f"{path} is damaged: it lacks {', '.join(faulty)}")
    return content


def write_json(path: Path, content: Any, indent: int | None = None) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=indent) + "\n", encoding="utf-8")


def checksum(arrays: Iterable[np.ndarray]) -> int:
    """The sum of the arrays' CRC-32s."""
    return sum(zlib.crc32(np.ascontiguousarray(array).data) for array in arrays)


def write_arrays(path: Path, arrays: dict[str, np.ndarray], compress: bool = False) -> None:
    save = np.savez_compressed if compress else np.savez
    with atomic(path) as scratch:
        save(scratch, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """An .npz file holds a checksum for each array, which reading verifies."""
    with path.open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


def write_csv(path: Path, table: pd.DataFrame, float_format: str | None = None) -> None:
    """A spreadsheet would run text that starts like a formula, so such text gets an apostrophe."""
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.assign(
        **{name: table[name].replace(r"^([=+\-@\t\r])", r"'\1", regex=True) for name in words}
    )
    with atomic(path) as scratch:
        safe.to_csv(scratch, index=False, float_format=float_format, errors="replace")


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Create `folder` and hold it alone, clearing what a killed writer left half done."""
    with locked(folder / ".lock", wait=False):
        for leftover in folder.rglob(".partial-*"):
            leftover.unlink()
        yield
