"""Turn what a user typed, or a manifest holds, into checked settings."""

import numbers
import re
from collections.abc import Iterable, Mapping
from dataclasses import Field, fields
from typing import Any

from zsc.config.schema import SECTIONS, Config
from zsc.errors import ZscError, choose

KEYS: dict[str, Field] = {
    f"{name}.{field.name}": field for name, section in SECTIONS.items() for field in fields(section)
}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def parse(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Check each key, and give each value its setting's type."""
    named = {choose("key", key, KEYS): value for key, value in settings.items()}
    return {key: _parse(key, value) for key, value in named.items()}


def build(task: str, model: str, recipe: str, settings: Mapping[str, Any]) -> Config:
    """A Config from dotted keys. A section with no key at all is left out."""
    sections: dict[str, dict[str, Any]] = {"data": {}, "model": {}, "train": {}}
    for key, value in parse(settings).items():
        section, name = key.split(".")
        sections.setdefault(section, {})[name] = value
    parts = {name: SECTIONS[name](**values) for name, values in sections.items()}
    return Config(task, model, recipe, **parts)


def _parse(key: str, value: Any) -> Any:
    default, rule = KEYS[key].default, KEYS[key].metadata
    if "choices" in rule:
        return choose(key, value, rule["choices"])
    if "letters" in rule:
        letters = "".join(dict.fromkeys("".join(map(str, _items(value))).upper()))
        if not set(letters) <= set(rule["letters"]):
            valid = "".join(rule["letters"])
            raise ZscError(f"{key} takes letters from {valid} (A is the distracter), not {value!r}")
        return letters
    if isinstance(default, bool):
        return _TRUTH[choose(key, str(value), _TRUTH)]
    if isinstance(default, tuple):
        return tuple(_number(key, item, type(default[0])) for item in _items(value))
    return _number(key, value, type(default))


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        return re.findall(r"[^\s,;\[\]()]+", value)
    return list(value) if isinstance(value, Iterable) else [value]


def _number(key: str, value: Any, kind: type) -> float:
    low, high = KEYS[key].metadata["limits"]
    try:
        number = float(value) if isinstance(value, str | numbers.Real) else None
    except (ValueError, OverflowError):
        number = None
    if number is None or isinstance(value, bool) or not low <= number <= high:
        wanted = "a whole number" if kind is int else "a number"
        raise ZscError(f"{key} must be {wanted} from {low:,} to {high:,}, not {value!r}")
    if kind(number) != number:
        raise ZscError(f"{key} must be a whole number, not {value!r}")
    return kind(number)
