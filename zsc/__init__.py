"""Fast, many-seed experiments on number sense in neural networks.

Everything is imported on first use, so that `zsc --help` does not wait for JAX.
"""

import importlib
from typing import Any

from zsc.errors import OutOfTime, ZscError

_FUNCTIONS = {
    "sweep": "zsc.api",
    "resume": "zsc.api",
    "grid": "zsc.api",
    "study": "zsc.api",
    "Slurm": "zsc.runs.cluster",
    "add_model": "zsc.extend",
    "add_task": "zsc.extend",
    "load": "zsc.runs.run",
    "Run": "zsc.runs.run",
}
_MODULES = ("analysis", "hcnn", "stimuli")

__all__ = ["OutOfTime", "ZscError"]
__all__ += [*_FUNCTIONS, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _FUNCTIONS:
        return getattr(importlib.import_module(_FUNCTIONS[name]), name)
    if name in _MODULES:
        return importlib.import_module(f"zsc.{name}")
    raise AttributeError(f"module 'zsc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
