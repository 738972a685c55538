"""From summed scores to the long table of metrics."""

import numpy as np
import pandas as pd

from zsc.config import Config
from zsc.stimuli import splits
from zsc.store.arrays import Arrays


def by_epoch(config: Config, scores: Arrays, split: str, name: str) -> np.ndarray:
    """One score of a finished seed, summed within each epoch."""
    rows = scores[f"{split}/{name}"]
    return rows.reshape(config.train.epochs, -1, *rows.shape[1:]).sum(axis=1, dtype=float)


def metrics_table(config: Config, scores: dict[int, Arrays]) -> pd.DataFrame:
    """A row for each seed, epoch and split. `bias` is the share of over- minus underestimates."""
    tables = []
    for seed, history in scores.items():
        for split in splits(config.data):
            confusion = by_epoch(config, history, split, "confusion")
            scenes = confusion.sum(axis=(1, 2))
            columns = {
                "seed": seed,
                "epoch": np.arange(1, config.train.epochs + 1),
                "split": split,
                "accuracy": np.trace(confusion, axis1=1, axis2=2) / scenes,
                "loss": by_epoch(config, history, split, "loss") / scenes,
                "bias": (np.triu(confusion) - np.tril(confusion)).sum(axis=(1, 2)) / scenes,
            }
            tables.append(pd.DataFrame(columns))
    return pd.concat(tables).sort_values(["seed", "epoch"], kind="stable", ignore_index=True)
