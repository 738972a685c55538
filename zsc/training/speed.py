"""How fast this device is, and so which recipe `auto` means on it."""

import time
from functools import cache

import jax
import numpy as np

from zsc import devices
from zsc.kernels.products import product
from zsc.store.files import digest, write_bytes
from zsc.store.space import cache_folder

PAPER_OPERATIONS = 1.45e17  # `forecast`'s count for the paper's 20 seeds on the simple task
PAPER_SECONDS = 3600  # `auto` takes the paper's recipe where that sweep would end within this
# The share of the rate of one large matrix product that training is taken to reach.
GPU_EFFICIENCY = 0.5
CPU_EFFICIENCY = 0.5


@cache
def matrix_rate() -> float:
    """Operations a second in a large matrix product on one device, in training's number format.

    A card without bfloat16 converts to float32 here as it does in training, and is as slow.
    """
    size, trials = (1024, 3) if devices.on_cpu() else (8192, 10)
    values = np.random.default_rng(0).random((size, size), np.float32) - 0.5
    matrix = jax.device_put(values.astype(devices.compute_dtype()))
    multiply = jax.jit(product)
    seconds = []
    with jax.default_matmul_precision(devices.training_precision()):
        for _ in range(trials):  # the first includes compilation, and any may be disturbed
            began = time.perf_counter()
            multiply(matrix, matrix).block_until_ready()
            seconds.append(time.perf_counter() - began)
    return 2 * size**3 / min(seconds)


def training_seconds(operations: float) -> float:
    """The time that so many operations of training should take on all our devices together."""
    if devices.on_cpu():
        return operations / (CPU_EFFICIENCY * matrix_rate())
    return operations / (GPU_EFFICIENCY * matrix_rate() * jax.local_device_count())


def affordable_recipe() -> str:
    """`paper` on a fast accelerator, or else `quick`.

    The answer is kept in the cache, so that a card near the limit does not change its mind.
    """
    if devices.on_cpu():
        return "quick"
    path = cache_folder("speed") / digest(devices.describe(), PAPER_SECONDS, GPU_EFFICIENCY)
    if not path.exists():
        fast = training_seconds(PAPER_OPERATIONS) <= PAPER_SECONDS
        write_bytes(path, b"paper" if fast else b"quick")
    return "paper" if path.read_text() == "paper" else "quick"
