"""Changes to a run's test scenes that need no retraining."""

from collections.abc import Iterable, Mapping
from typing import Any

from attrs import evolve

from zsc.config import Config, DataConfig
from zsc.config.checks import check_scenes
from zsc.config.values import KEYS, combinations
from zsc.errors import ZscError, choose
from zsc.stimuli import splits

_FREE = (
    *("noise", "noise_spread", "luminances", "contrast", "min_contrast"),
    *("letters", "family", "item_size", "min_kinds", "max_kinds"),
    *("min_count", "max_count", "min_distracters", "max_distracters"),
    *("glimpses", "gaze", "fixed_share", "covert", "seed"),
)
_OF_OOD = {"test_letters": "ood-shape", "test_luminances": "ood-luminance"}
_EXACT = {"data.count": "data.min_count", "data.distracters": "data.min_distracters"}
VARIABLE = (*_EXACT, *(f"data.{name}" for name in (*_FREE, *_OF_OOD)))


def points(values: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """Every combination of the values. `data.` may be left off a key."""
    named = {}
    for typed, listed in values.items():
        key = str(typed).strip().lower()
        key = key if "." in key else f"data.{key}"
        if key in KEYS and key not in VARIABLE:
            raise ZscError(f"{key} cannot change without retraining: sweep it with --grid")
        if choose("key", key, VARIABLE) in named:
            raise ZscError(f"{key} is given twice; list all its values together")
        named[key] = listed
    return combinations(named, _EXACT) if named else [{}]


def changed(config: Config, split: str, point: Mapping[str, Any]) -> DataConfig:
    """The settings of a split's scenes, with one point's changes."""
    changes: dict[str, Any] = {}
    for key, value in point.items():
        name = key.removeprefix("data.")
        if name in _OF_OOD and split not in (_OF_OOD[name], "ood-both"):
            raise ZscError(f"{split} does not show {key}; vary {key.replace('test_', '')}")
        targets = [f"min_{name}", f"max_{name}"] if key in _EXACT else [name.removeprefix("test_")]
        if changes.keys() & targets:
            raise ZscError(f"{key} sets what another of the keys sets; leave one out")
        changes |= dict.fromkeys(targets, value)
    data = evolve(splits(config.data)[split], **changes, test_families=())
    known = config.data.counts
    if outside := [count for count in (data.min_count, data.max_count) if count not in known]:
        raise ZscError(
            f"this network answers {known[0]} to {known[-1]}, so a count of {outside[0]} needs "
            "retraining with another data.min_count or data.max_count"
        )
    if "letters" in changes and data.family != "grid":
        raise ZscError("data.letters has no effect on scattered shapes; add data.family=grid")
    check_scenes(data)
    return data
