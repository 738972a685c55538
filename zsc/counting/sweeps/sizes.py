"""Refuse, before it starts, work that would not fit in memory or on the disk."""

from pathlib import Path

import jax
from rich.filesize import decimal

from zsc import devices, memory
from zsc.config import Config
from zsc.errors import ZscError
from zsc.stimuli import splits
from zsc.store.arrays import nbytes
from zsc.store.space import require_disk
from zsc.training.blocks import outline, seed_bytes
from zsc.training.inputs import Encoder, glimpse_size
from zsc.training.learner import Learner

RUNTIME_BYTES = 750_000_000  # for compiling, and for libraries and threads that are yet to start
_ADVICE = "lower data.train_size, model.hidden or train.batch_size"


def check_memory(config: Config, learner: Learner) -> None:
    """The stimuli and one seed must fit; `blocks.plan` decides how many more seeds do."""
    data = config.data
    shapes = Encoder(config).shapes(data.train_size)
    scenes = data.train_size + data.test_size * (len(splits(data)) - 1)
    layouts = scenes * (32 * data.slots + 128 * data.glimpses)  # the host's working arrays
    stimuli = nbytes(shapes) // data.train_size * scenes
    if config.pretrain and config.ventral:
        stimuli += config.ventral.scenes * data.glimpses * glimpse_size(config) * 4
    seed = seed_bytes(learner, shapes)
    if devices.on_cpu():  # the layouts are freed before training
        memory.require(RUNTIME_BYTES + stimuli + max(layouts, seed), "this run", _ADVICE)
        return
    memory.require(RUNTIME_BYTES + layouts, "this run", _ADVICE)
    if stimuli + seed > (free := devices.free_memory()):
        raise ZscError(
            f"this run needs {decimal(stimuli + seed)} of the device's memory, which has "
            f"{decimal(free)} free; {_ADVICE}"
        )


def check_disk(config: Config, learner: Learner, seeds: int, folder: Path, taken: int) -> int:
    """`taken` bytes are promised to earlier work. Returns those that these seeds will keep."""
    state = outline(learner, Encoder(config).shapes(config.data.train_size))
    rows = learner.steps + config.train.epochs * len(splits(config.data))
    scores = rows * 4 * (len(config.data.counts) ** 2 + 1)
    blocks_lost = 4096 * (2 * len(jax.tree.leaves(state)) + 8)  # part of one to each file
    a_seed_a_core = devices.on_cpu() and jax.local_device_count() == 1
    at_once = min(seeds, devices.cores()) if a_seed_a_core else seeds
    # A checkpoint is deleted only once the next one is whole.
    checkpoints = 2 * at_once * (nbytes(state) + scores + blocks_lost)
    results = seeds * (nbytes(state.params) + scores + blocks_lost)
    require_disk(folder, taken + results + checkpoints, "this run")
    return results
