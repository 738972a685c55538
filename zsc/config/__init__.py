"""Settings: task × model × recipe, overrides and validation. Imports no JAX."""

from zsc.config.layers import changes, resolve, resolve_grid
from zsc.config.presets import MODELS, RECIPES, TASKS
from zsc.config.schema import Config, DataConfig, ModelConfig, TrainConfig, VentralConfig

__all__ = [
    "MODELS",
    "RECIPES",
    "TASKS",
    "Config",
    "DataConfig",
    "ModelConfig",
    "TrainConfig",
    "VentralConfig",
    "changes",
    "resolve",
    "resolve_grid",
]
