"""Read a study: a TOML file that lists conditions, and contrasts between them."""

import io
import itertools
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zsc.config import Config
from zsc.config.schema import SECTIONS
from zsc.config.values import parse
from zsc.counting.own_files import model_name
from zsc.counting.presets import TASKS
from zsc.counting.settings import resolve
from zsc.counting.studies.comparisons import Contrast
from zsc.counting.sweeps.jobs import checked_seeds
from zsc.errors import ZscError, choose
from zsc.stimuli import splits

MAX_BYTES = 1_000_000
_TOP = ("title", "seeds", "set", "condition", "test")


@dataclass(frozen=True)
class Condition:
    name: str
    config: Config


@dataclass(frozen=True)
class StudyFile:
    name: str
    title: str
    seeds: list[int] | None
    conditions: list[Condition]
    contrasts: list[Contrast]


def shipped() -> dict[str, Path]:
    """The studies that come with zsc: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[2]
    files = [*package.glob("studies/*.toml")] or [*package.parent.glob("experiments/*.toml")]
    return {path.stem: path for path in sorted(files)}


def read_study(source: str | os.PathLike, recipe: str, overrides: Mapping[str, Any]) -> StudyFile:
    """`source` is a file, or a shipped study's name. `overrides` win over the file's settings."""
    overrides = parse(overrides)  # their faults are not the file's
    path = Path(source).expanduser()
    if not path.is_file():
        if path.is_dir() and str(source).lower() not in shipped():
            raise ZscError(f"{path} is a folder; give a study's TOML file, or a name such as fig2")
        if path.suffix:
            raise ZscError(f"there is no file {path}; shipped studies: {', '.join(shipped())}")
        path = shipped()[choose("study", str(source), shipped())]
    if path.stat().st_size > MAX_BYTES:
        raise ZscError(f"{path} is too large for a study: the limit is {MAX_BYTES:,} bytes")
    try:
        top = _table(_document(_text(path.read_bytes())), _TOP)
        seeds = _seeds(top["seeds"]) if "seeds" in top else None
        conditions = [
            condition
            for entry in _list(top.get("condition", []))
            for condition in _conditions(entry, path, recipe, _flat(top.get("set", {})), overrides)
        ]
        by_name = {condition.name.lower(): condition for condition in conditions}
        if not conditions or len(by_name) < len(conditions):
            raise ZscError("it needs at least one [[condition]], and a different name for each")
        contrasts = [c for entry in _list(top.get("test", [])) for c in _contrasts(entry, by_name)]
    except ZscError as error:
        raise ZscError(f"{path}: {error}") from error
    return StudyFile(path.stem, str(top.get("title", path.stem)), seeds, conditions, contrasts)


def _text(content: bytes) -> str:
    if content.startswith((rb"{\rtf", b"PK\3\4")):
        raise ZscError("it is a word processor's file; save it as plain text, in UTF-8")
    if b"\0" in content:
        raise ZscError('it is in UTF-16 ("Unicode"), or is not text; save it in UTF-8')
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()  # with any line ends
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        raise ZscError(f"line {line} is in another encoding; save the file in UTF-8") from error


def _document(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ZscError("its lists or tables are nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.strip().split("\n")[-1]
        cure = 'Write key = value, each key once, with text in "straight quotes"'
        raise ZscError(f"{error}: {line.strip()[:80]!r}. {cure}") from error


def _seeds(value: Any) -> list[int]:
    if not all(type(number) is int for number in _list(value)):
        raise ZscError(
            f"seeds is {value!r}; write whole numbers without quotes: how many, as in seeds = 2, "
            "or which, as in seeds = [0, 5]"
        )
    return checked_seeds(value)


def _conditions(
    entry: Any, path: Path, recipe: str, common: dict[str, Any], overrides: Mapping[str, Any]
) -> list[Condition]:
    """Lists of tasks and models are crossed. The name is `task model`, then the label if any."""
    table = _table(entry, ("task", "model", "label", "set"), required=["task"])
    own = _flat(table.get("set", {}))
    conditions = []
    for task, model in itertools.product(
        _list(table["task"]), _list(table.get("model", "dual-stream"))
    ):
        task, model = choose("task", task, TASKS), model_name(model, path.parent)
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
    for key in value:
        if key in SECTIONS and isinstance(value[key], dict):
            raise ZscError(f"settings go under set: write set.{key}.KEY = VALUE")
        if key in _TOP and key not in keys:  # TOML gives a line to the last heading above it
            raise ZscError(f"move {key} to the top, above the first [[condition]] or [[test]]")
    table = _once((choose("entry", key, keys), item) for key, item in value.items())
    if missing := [key for key in required if key not in table]:
        raise ZscError(f"{value} lacks {' and '.join(missing)}")
    for key in ("task", "model", "above"):
        if table.get(key) == []:
            raise ZscError(f"{key} is an empty list; name at least one")
    return table


def _once(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """TOML lets a key repeat in another letter case, or once with quotes and once without."""
    table = {}
    for key, value in pairs:
        if key in table:
            raise ZscError(f"{key} is given twice; remove one")
        table[key] = value
    return table


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _flat(table: Any, prefix: str = "") -> dict[str, Any]:
    """TOML reads an unquoted `train.epochs` as a table within a table."""
    if isinstance(table, dict):
        parts = (_flat(value, f"{prefix}{key.lower()}.") for key, value in table.items())
        return _once(pair for part in parts for pair in part.items())
    if not prefix:
        raise ZscError(f"set is {table!r}; write a table, such as set = {{ train.epochs = 10 }}")
    return {prefix[:-1]: table}
