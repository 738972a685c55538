"""Training throughput as a sweep gets it, beside PyTorch and the device's matrix-product peak."""

import json
import math
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import Any
from unittest import mock

import jax

from benchmarks.timing import row, seconds, show
from zsc import devices, models
from zsc.config import Config
from zsc.counting.runs.pretraining import examples
from zsc.counting.settings import resolve
from zsc.kernels.convolutions import by_patches, native
from zsc.kernels.tables import worth_a_table
from zsc.stimuli import split_scenes, splits
from zsc.training import speed
from zsc.training.blocks import Block, Data, Seed, place, plan
from zsc.training.inputs import Encoder, glimpse_size, ventral_network
from zsc.training.learner import Learner
from zsc.training.optimizers import Rates


def scene_flops(config: Config) -> float:
    """The large products that a dual-stream epoch does for each scene, tests included."""
    width, glimpses = config.model.hidden, config.data.glimpses
    contents = glimpses * glimpse_size(config) * width / 2
    rest = 3 * glimpses * width**2  # joint, input, feedback from the second glimpse on, out
    saved = 0.0
    if worth_a_table(glimpses * config.train.batch_size, config.data.shape):
        saved = (glimpses - math.prod(config.data.shape) / config.train.batch_size) * width**2 / 2
    return 2 * ((2 * contents + 3 * (rest - saved)) + (contents + rest) / 5)


def rate(learner: Learner, data: Data, seeds: int) -> tuple[float, float]:
    """Examples a second, summed over seeds, and the seconds that compilation took."""
    size, workers = plan(learner, data["train"])
    everyone = [Seed(seed, Rates(1e-3, 1e-5)) for seed in range(seeds)]
    start = time.perf_counter()
    blocks = [Block(learner, data, everyone[i : i + size]) for i in range(0, seeds, size)]

    def epoch(block: Block) -> None:
        end = block.step + learner.steps_per_epoch
        while block.step < end:
            block.advance()

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(epoch, blocks))
        first = time.perf_counter() - start
        steady = seconds(lambda: list(pool.map(epoch, blocks)), repeats=2)
    return seeds * learner.steps_per_epoch * learner.batch_size / steady, first - steady


def counter(model: str, recipe: str, steps: int, tests: bool) -> tuple[Config, Learner, Data]:
    """A shorter epoch of the real thing; the tests keep their share of it."""
    size = steps * resolve("simple", model, recipe).train.batch_size
    sizes = {"data.train_size": size, "data.test_size": max(1, size // 20)}
    config = resolve("simple", model, recipe, sizes)
    names = splits(config.data) if tests else ["train"]
    data = {name: Encoder(config).arrays(split_scenes(config.data, name)) for name in names}
    network = models.counter(config, devices.compute_dtype())
    return config, Learner.of(network, config.train, size), place(data)


def seed_counts() -> list[int]:
    return sorted({1, devices.cores() if devices.on_cpu() else 20})


def name(seeds: int, *notes: str) -> str:
    return ", ".join(["zsc", devices.training_format(), f"{seeds} at once", *notes])


def dual_stream(recipe: str, counts: list[int]) -> list[dict[str, Any]]:
    steps = {"paper": 5, "quick": 120}[recipe] if devices.on_cpu() else 100
    config, learner, data = counter("dual-stream", recipe, steps, tests=True)
    speed.matrix_rate.cache_clear()  # the number format may have changed
    work, peak, rows = f"dual-stream epoch, {recipe}", speed.matrix_rate(), []
    for seeds in counts:
        scenes, compiling = rate(learner, data, seeds)
        rows.append(row(work, name(seeds), scenes, "scenes/s"))
        rows.append(row(work, name(seeds), 100 * scenes * scene_flops(config) / peak, "% of peak"))
        if seeds == counts[0] or not devices.on_cpu():  # a CPU has one program for any number
            rows.append(row(work, name(seeds), compiling, "s to compile"))
    library = f"XLA, {devices.training_format()}, before {recipe}"
    return [*rows, row("large matrix product", library, peak / 1e9, "GFLOP/s")]


def convolutions(counts: list[int], *notes: str) -> list[dict[str, Any]]:
    steps = 1 if devices.on_cpu() else 20
    _, learner, data = counter("cnn", "paper", steps, tests=False)
    rows = [
        row("cnn steps, paper", name(seeds, *notes), rate(learner, data, seeds)[0], "images/s")
        for seeds in counts
    ]
    config = resolve("distracters", recipe="paper")
    assert config.pretrain
    glimpses = examples(config, "train", steps * config.pretrain.batch_size // 3 + 1)
    network = ventral_network(config, devices.compute_dtype())
    learner = Learner.of(network, config.pretrain, len(glimpses["glimpse"]))
    images, _ = rate(learner, place({"train": glimpses}), 1)
    return [*rows, row("ventral steps, paper", name(1, *notes), images, "images/s")]


def both_forms() -> list[dict[str, Any]]:
    """The convolutional networks with this device's form of convolution, and with the other."""
    rows = []
    for form in (native, by_patches):
        with mock.patch("zsc.models.layers.convolve", form):
            jax.clear_caches()
            rows += convolutions([1], form.__name__.replace("_", " "))
    return rows


def peers(*works: str) -> list[dict[str, Any]]:
    if not find_spec("torch"):
        print("PyTorch is not installed (the `torch` extra), so there is no baseline.")
        return []
    config = resolve("simple", recipe="paper")
    sizes = map(str, (config.model.hidden, config.train.batch_size))
    command = [sys.executable, "-m", "benchmarks.torch_training", *sizes, *works]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def measure() -> list[dict[str, Any]]:
    devices.keep_freed_memory()
    # PyTorch's bfloat16 is emulated, and far slower, on a CPU that lacks it.
    rounds = devices.training_format() == "bfloat16"
    rows = peers("eager", "cnn", "ventral", *["tuned"] * rounds)
    rows += dual_stream("quick", seed_counts()) + dual_stream("paper", seed_counts())
    rows += convolutions(seed_counts())
    if rounds and devices.on_cpu():  # again in the eager baseline's own format
        jax.config.update("jax_default_matmul_precision", "float32")
        rows += dual_stream("paper", seed_counts()) + convolutions(seed_counts())
    return rows


if __name__ == "__main__":
    show(measure())
