"""The other model families under both recipes, evaluation, and seeds together against in turn."""

from typing import Any

import jax

from benchmarks.timing import row, seconds, show
from benchmarks.training import counter, name, rate, seed_counts
from zsc import devices
from zsc.training.blocks import Block, Seed
from zsc.training.optimizers import Rates


def families() -> list[dict[str, Any]]:
    rows, seeds = [], seed_counts()[-1]
    for model, recipe in [("cnn", "quick"), ("mlp", "quick"), ("mlp", "paper")]:
        _, learner, data = counter(model, recipe, 10, tests=False)
        images, _ = rate(learner, data, seeds)
        rows.append(row(f"{model} steps, {recipe}", name(seeds), images, "images/s"))
    return rows


def blocks() -> list[dict[str, Any]]:
    """One vmapped block of each size. A block of one is training seeds in turn."""
    _, learner, data = counter("dual-stream", "quick", 4 if devices.on_cpu() else 100, tests=False)
    rows = []
    for seeds in (1, 4, 20):
        block = Block(learner, data, [Seed(seed, Rates(1e-3, 0.1)) for seed in range(seeds)])
        scenes = seeds * block.chunk * learner.batch_size / seconds(block.advance)
        rows.append(row("dual-stream steps, quick", f"zsc, block of {seeds}", scenes, "scenes/s"))
    return rows


def evaluation() -> list[dict[str, Any]]:
    rows = []
    for recipe in ("quick", "paper"):
        _, learner, data = counter("dual-stream", recipe, 4 if devices.on_cpu() else 40, False)
        params = jax.jit(learner.start)(0, Rates(1e-3, 0.1), data["train"]).params
        test = jax.tree_util.Partial(jax.jit(learner.evaluate), params, data["train"])
        scenes = learner.size / seconds(lambda test=test: jax.block_until_ready(test()))
        rows.append(row(f"dual-stream evaluation, {recipe}", "zsc, 1 at once", scenes, "scenes/s"))
    return rows


def measure() -> list[dict[str, Any]]:
    devices.keep_freed_memory()
    return families() + blocks() + evaluation()


if __name__ == "__main__":
    show(measure())
