"""Scenes with their glimpses, from nothing to the cache on disk."""

import os
import tempfile
from typing import Any
from unittest import mock

from benchmarks.timing import row, seconds, show
from zsc.counting.settings import resolve
from zsc.stimuli import split_scenes
from zsc.training.inputs import Encoder


def build(size: int) -> None:
    config = resolve("simple", overrides={"data.train_size": size})
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, ZSC_CACHE=empty):
        Encoder(config).arrays(split_scenes(config.data, "train"))


def measure() -> list[dict[str, Any]]:
    rates = {size: size / seconds(lambda size=size: build(size), 2) for size in (3_000, 30_000)}
    return [
        row(f"{n:,} scenes with glimpses", "zsc", rate, "scenes/s") for n, rate in rates.items()
    ]


if __name__ == "__main__":
    show(measure())
