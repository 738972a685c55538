"""One order for all settings: the defaults, the recipe, the task, the model, the user's own."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from zsc.config.checks import check
from zsc.config.schema import GENERATED, Config
from zsc.config.values import build, parse
from zsc.counting.own_files import model_name
from zsc.counting.presets import MODELS, RECIPES, TASKS, Settings
from zsc.errors import ZscError, choose

_PRETRAINING: Settings = {
    "pretrain.epochs": 200,
    "pretrain.schedule": "constant",
    "pretrain.weight_decay": 1e-4,
    "pretrain.clip": 0,
}
_NEEDS = {"ventral": ("ventral", "end-to-end"), "pretrain": ("ventral",)}


def resolve(
    task: str,
    model: str = "dual-stream",
    recipe: str = "quick",
    overrides: Mapping[str, Any] | None = None,
    shared: Mapping[str, Any] | None = None,
) -> Config:
    """The checked Config for three names and a user's overrides.

    `shared` holds overrides meant for many conditions at once: those for a ventral network are
    passed over where there is none, whereas in `overrides` they are refused.
    """
    names, own = _names(task, model, recipe), parse(overrides or {})
    config = _finish(names, _stack(*names, parse(shared or {}) | own))
    _refuse_unused(own, [config])
    return config


def resolve_grid(
    task: str,
    model: str,
    recipe: str,
    overrides: Mapping[str, Any] | None,
    points: Iterable[Mapping[str, Any]],
) -> list[Config]:
    """A Config for each point. They differ only in the keys that the points name."""
    names, own = _names(task, model, recipe), parse(overrides or {})
    common, varied = _stack(*names, own), [parse(point) for point in points]
    configs = [_finish(names, common | point) for point in varied]
    _refuse_unused(set(own).union(*varied), configs)
    return configs


def changes(config: Config) -> Settings:
    """The settings that depart from the config's task, model and recipe."""
    if config.task not in TASKS or config.model_name not in MODELS:
        return {}  # a user's own, added in another process
    usual = resolve(config.task, config.model_name, config.recipe).settings()
    return {key: value for key, value in config.settings().items() if usual.get(key) != value}


def _names(task: str, model: str, recipe: str) -> tuple[str, str, str]:
    return (
        choose("task", task, TASKS),
        model_name(model),
        choose("recipe", recipe, RECIPES),
    )


def _stack(task: str, model: str, recipe: str, own: Settings) -> Settings:
    """Every layer's settings, the later ones winning."""
    chosen = TASKS[task] | MODELS[model] | own
    outline = build(task, model, recipe, chosen)
    data = outline.data

    # Some defaults follow from other settings.
    contents = chosen.get("model.contents", "ventral" if data.max_distracters else "glimpses")
    settings = _PRETRAINING | {
        "model.contents": contents,
        "ventral.letters": data.letters + data.test_letters,
        "ventral.test_luminances": chosen.get("ventral.letters") != GENERATED,
    }
    kind = outline.model.kind
    for part in ("all", kind, contents, f"{kind} on {contents}", f"task {task}"):
        settings |= RECIPES[recipe].get(part, {})
    return settings | chosen


def _finish(names: tuple[str, str, str], settings: Settings) -> Config:
    """The checked Config, without the sections that its network has no use for."""
    contents = settings["model.contents"]
    unused = tuple(f"{section}." for section, users in _NEEDS.items() if contents not in users)
    used = {key: value for key, value in settings.items() if not key.startswith(unused)}
    config = build(*names, used)
    check(config)
    return config


def _refuse_unused(keys: Collection[str], configs: list[Config]) -> None:
    used = {key for config in configs for key in config.settings()}
    for key in sorted(set(keys) - used):
        task, model = configs[0].task, configs[0].model_name
        raise ZscError(f"{key} has no effect: {model} on {task} pretrains no ventral network")
    if "ventral.strides" in keys and not any(c.ventral and c.ventral.maps for c in configs):
        raise ZscError("ventral.strides has no effect without convolutions: set ventral.maps too")
