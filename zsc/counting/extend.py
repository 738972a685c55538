"""Add a task or a model of your own, for this process."""

from collections.abc import Mapping
from typing import Any

import jax

from zsc.config.values import parse
from zsc.counting.own_files import SOURCES
from zsc.counting.presets import MODELS, TASKS
from zsc.errors import ZscError
from zsc.models import KINDS, Counter

_SHIPPED = {*TASKS, *MODELS, *KINDS}


def add_task(name: str, settings: Mapping[str, Any]) -> None:
    """Name a set of departures from the simple task."""
    TASKS[_checked(name)] = parse(settings)


def add_model(name: str, settings: Mapping[str, Any], network: type[Counter] | None = None) -> None:
    """Name a set of departures from the dual-stream model, with a network class if it is new."""
    name, settings = _checked(name), parse(settings)
    if network:
        if name in KINDS:
            jax.clear_caches()  # programs compiled from its helper functions as they were
        KINDS[name] = network
        settings["model.kind"] = name
    MODELS[name] = settings
    SOURCES.pop(name, None)


def _checked(name: str) -> str:
    if name in _SHIPPED or not name.replace("-", "").isalnum() or name != name.lower():
        raise ZscError(f"{name!r} must be a new name of lower-case letters, digits and hyphens")
    return name
