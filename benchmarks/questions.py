"""Asking a trained run: `predict` with and without fixations, and a condition of `evaluate`."""

import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import zsc
from benchmarks.timing import row, seconds, show
from zsc.stimuli import make_scenes, splits

SEEDS = 4
SIZES = (1, 1_000, 100_000)


def extra_megabytes(work: Callable[[], object]) -> float:
    """The peak of NumPy's arrays, beyond the images that were given."""
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def at_size(size: int, folder: str) -> list[dict[str, Any]]:
    """The quick network, barely trained: its speed does not depend on its weights."""
    sizes = {"data.train_size": 256, "data.test_size": size, "train.epochs": 1}
    run = zsc.sweep("simple", recipe="quick", seeds=SEEDS, out=folder, overrides=sizes, quiet=True)
    scenes = run.scenes("ood-both")
    images, fixations = scenes.images(), scenes.fixations

    def by_hand() -> np.ndarray:
        drawn = make_scenes(splits(run.config.data)["ood-both"], "ood-both", size)
        return run.predict(drawn.images(), drawn.fixations)

    works = {
        "predict, with fixations": partial(run.predict, images, fixations),
        "predict, from images alone": partial(run.predict, images),
        "generate scenes, then predict": by_hand,
        "evaluate, a condition": partial(run.evaluate, {"data.noise": [0.1]}),
    }
    about, rows = f"{SEEDS} quick seeds, {size:,} images", []
    for name, work in works.items():
        rows.append(row(name, about, 1000 * seconds(work, 1 if size > 1000 else 5), "ms"))
        if work is not by_hand and size > 1:
            rows.append(row(name, about, extra_megabytes(work), "MB"))
    return rows


def measure() -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        return [each for size in SIZES for each in at_size(size, f"{folder}/{size}")]


if __name__ == "__main__":
    show(measure())
