"""Settings under dotted keys, such as `train.epochs`, as a user types or a manifest holds them."""

from collections.abc import Mapping
from typing import Any

import attrs

from zsc.config.schema import SECTIONS, Config
from zsc.errors import ZscError, choose

KEYS: dict[str, Any] = {
    f"{name}.{field.name}": field for name, part in SECTIONS.items() for field in attrs.fields(part)
}


def parse(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Check each key, and give each value its setting's type."""
    parsed = {}
    for typed, value in settings.items():
        key = choose("key", typed, KEYS)
        try:
            parsed[key] = KEYS[key].converter.converter(value, KEYS[key])
        except ZscError as error:
            raise ZscError(f"{key.partition('.')[0]}.{error}") from None
    return parsed


def build(task: str, model: str, recipe: str, settings: Mapping[str, Any]) -> Config:
    """A Config from dotted keys. A section with no key at all is left out."""
    sections: dict[str, dict[str, Any]] = {"data": {}, "model": {}, "train": {}}
    for key, value in parse(settings).items():
        section, name = key.split(".")
        sections.setdefault(section, {})[name] = value
    parts = {name: SECTIONS[name](**values) for name, values in sections.items()}
    return Config(task, model, recipe, **parts)
