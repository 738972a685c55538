"""Read a study: a TOML file that lists conditions, and contrasts between them."""

import itertools
import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zsc.analysis.comparisons import Contrast
from zsc.config import MODELS, TASKS, Config, resolve
from zsc.errors import ZscError, choose
from zsc.stimuli import splits

MAX_BYTES = 1_000_000


@dataclass(frozen=True)
class Condition:
    name: str
    config: Config


@dataclass(frozen=True)
class StudyFile:
    name: str
    title: str
    seeds: Any
    conditions: list[Condition]
    contrasts: list[Contrast]


def shipped() -> dict[str, Path]:
    """The studies that come with zsc: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    files = [*package.glob("studies/*.toml")] or [*package.parent.glob("experiments/*.toml")]
    return {path.stem: path for path in sorted(files)}


def read_study(source: str | os.PathLike, recipe: str, overrides: Mapping[str, Any]) -> StudyFile:
    """`source` is a file, or a shipped study's name. `overrides` win over the file's settings."""
    path = Path(source).expanduser()
    if not path.is_file():
        if path.suffix:
            raise ZscError(f"there is no file {path}; shipped studies: {', '.join(shipped())}")
        path = shipped()[choose("study", str(source), shipped())]
    if path.stat().st_size > MAX_BYTES:
        raise ZscError(f"{path} is too large for a study: the limit is {MAX_BYTES:,} bytes")
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
        top = _table(document, ("title", "seeds", "set", "condition", "test"))
        conditions = [
            condition
            for entry in _list(top.get("condition", []))
            for condition in _conditions(entry, recipe, _flat(top.get("set", {})), overrides)
        ]
        by_name = {condition.name.lower(): condition for condition in conditions}
        if not conditions or len(by_name) < len(conditions):
            raise ZscError("it needs at least one [[condition]], and a different name for each")
        contrasts = [c for entry in _list(top.get("test", [])) for c in _contrasts(entry, by_name)]
    except (ZscError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ZscError(f"{path}: {error}") from error
    return StudyFile(
        path.stem, str(top.get("title", path.stem)), top.get("seeds"), conditions, contrasts
    )


def _conditions(
    entry: Any, recipe: str, common: dict[str, Any], overrides: Mapping[str, Any]
) -> list[Condition]:
    """Lists of tasks and models are crossed. The name is `task model`, then the label if any."""
    table = _table(entry, ("task", "model", "label", "set"), required=["task"])
    own = _flat(table.get("set", {}))
    conditions = []
    for task, model in itertools.product(
        _list(table["task"]), _list(table.get("model", "dual-stream"))
    ):
        task, model = choose("task", task, TASKS), choose("model", model, MODELS)
        resolve(task, model, recipe, own, common)  # a condition's own keys must all apply
        config = resolve(task, model, recipe, shared={**common, **own, **overrides})
        name = f"{task} {model} {table.get('label', '')}".strip()
        conditions.append(Condition(name, config))
    return conditions


def _contrasts(entry: Any, conditions: dict[str, Condition]) -> list[Contrast]:
    table = _table(entry, ("condition", "above", "split", "minus"), required=["condition", "above"])
    first, *others = (
        conditions[choose("condition", name, conditions)]
        for name in [table["condition"], *_list(table["above"])]
    )
    shared = [
        s for s in splits(first.config.data) if all(s in splits(c.config.data) for c in others)
    ]
    measure = [table.get("split", "ood-both"), *_list(table.get("minus", []))]
    names = tuple(choose("split", split, shared) for split in measure)
    return [Contrast(first.name, other.name, names) for other in others]


def _table(value: Any, keys: Collection[str], required: Collection[str] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ZscError(f"expected a table with {', '.join(keys)}, not {value!r}")
    table = {choose("entry", key, keys): item for key, item in value.items()}
    if missing := [key for key in required if key not in table]:
        raise ZscError(f"{value} lacks {' and '.join(missing)}")
    return table


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _flat(table: Any, prefix: str = "") -> dict[str, Any]:
    """TOML reads an unquoted `train.epochs` as a table within a table."""
    if not isinstance(table, dict):
        return {prefix[:-1] or "set": table}
    return {
        k: v for key, value in table.items() for k, v in _flat(value, f"{prefix}{key}.").items()
    }
