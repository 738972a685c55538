"""Run a Python file that the user has named, as in `FILE.py:name`."""

import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from zsc.errors import ZscError
from zsc.store.files import digest


def names_a_file(text: object) -> bool:
    return bool(re.search(r"\.py(:|$)", str(text), re.IGNORECASE))


def parts(text: str, kind: str, folder: Path = Path()) -> tuple[Path, str]:
    """The file, from `folder`, and the name of the class or function (the `kind`) in it."""
    file, _, name = text.strip().rpartition(":")
    if not file or not name.isidentifier():
        raise ZscError(f"name the {kind.lower()} too, as in FILE.py:{kind}, not {text!r}")
    return (folder / Path(file).expanduser()).resolve(), name


def fetch(path: Path, name: str) -> Any:
    """What the file calls `name`, or None. The file runs once, and again whenever it is edited."""
    if not path.is_file():
        raise ZscError(f"there is no file {path}")
    source = path.read_bytes()
    module_name = f"zsc_user_{digest(str(path), source.hex())}"
    if module_name not in sys.modules:
        _run(path, source, module_name)
    return getattr(sys.modules[module_name], name, None)


def _run(path: Path, source: bytes, module_name: str) -> None:
    """As a module, which may import the files beside it."""
    module = sys.modules[module_name] = ModuleType(module_name)
    module.__file__ = str(path)
    sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec"), vars(module))  # never stale bytecode
    except Exception as error:
        del sys.modules[module_name]
        frames = traceback.extract_tb(error.__traceback__)
        place = "".join(f" at line {frame.lineno}" for frame in frames[1:2])
        raise ZscError(f"{path} fails{place}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
