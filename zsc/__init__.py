"""Fast, many-seed experiments on number sense in neural networks.

Everything is imported on first use, so that `zsc --help` does not wait for JAX.
"""

import importlib
from typing import Any

from zsc.errors import OutOfTime, ZscError

_FUNCTIONS = {
    "sweep": "zsc.counting.api",
    "resume": "zsc.counting.api",
    "grid": "zsc.counting.api",
    "study": "zsc.counting.api",
    "compare": "zsc.counting.studies.compare",
    "survey": "zsc.zero.survey",
    "Slurm": "zsc.training.cluster",
    "add_model": "zsc.counting.extend",
    "add_task": "zsc.counting.extend",
    "load": "zsc.counting.runs.run",
    "Run": "zsc.counting.runs.run",
}
_MODULES = ("analysis", "hcnn", "human", "models", "stimuli")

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
