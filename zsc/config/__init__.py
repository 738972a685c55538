"""Settings: their types, their limits, and the combinations that cannot work. Imports no JAX."""

from zsc.config.schema import Config, DataConfig, ModelConfig, TrainConfig, VentralConfig
