"""Settings under dotted keys, such as `train.epochs`, as a user types or a manifest holds them."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from zsc.config.schema import SECTIONS, Config
from zsc.errors import ZscError, choose

MAX_COMBINATIONS = 1_000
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


def combinations(
    values: Mapping[str, Iterable[Any]], aliases: Mapping[str, str] | None = None
) -> list[dict[str, Any]]:
    """Every combination of the values listed under each key. An alias takes its key's values."""
    axes: dict[str, list[Any]] = {}
    known = {key: key for key in KEYS} | dict(aliases or {})
    for typed, listed in values.items():
        name = choose("key", typed, known)
        if isinstance(listed, str) or not isinstance(listed, Iterable):
            raise ZscError(f"{name} needs a list of values, not {listed!r}")
        key = known[name]
        axes[name] = list(dict.fromkeys(parse({key: value})[key] for value in listed))
    points = list(itertools.islice(itertools.product(*axes.values()), MAX_COMBINATIONS + 1))
    if not axes or not 0 < len(points) <= MAX_COMBINATIONS:
        raise ZscError(f"a grid needs from 1 to {MAX_COMBINATIONS:,} combinations of values")
    return [dict(zip(axes, point, strict=True)) for point in points]


def labels(point: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as the cells of a table: a list of one is its value, and a longer one is text."""
    cells = {}
    for key, value in point.items():
        if isinstance(value, tuple):
            value = value[0] if len(value) == 1 else str(value)
        cells[key] = value
    return cells


def build(task: str, model: str, recipe: str, settings: Mapping[str, Any]) -> Config:
    """A Config from dotted keys. A section with no key at all is left out."""
    sections: dict[str, dict[str, Any]] = {"data": {}, "model": {}, "train": {}}
    for key, value in parse(settings).items():
        section, name = key.split(".")
        sections.setdefault(section, {})[name] = value
    parts = {name: SECTIONS[name](**values) for name, values in sections.items()}
    return Config(task, model, recipe, **parts)
