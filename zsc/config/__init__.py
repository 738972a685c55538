"""Settings: task × model × recipe, overrides and validation. Imports no JAX."""

from zsc.config.presets import MODELS, RECIPES, TASKS, changes, resolve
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
]
