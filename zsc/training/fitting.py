"""Bring seeds' folders to their last step, in blocks as large as the device can hold."""

import gc
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import jax

from zsc import devices
from zsc.errors import ZscError
from zsc.store.arrays import nbytes
from zsc.store.checkpoints import Checkpoints
from zsc.store.locks import exclusive
from zsc.training import loop
from zsc.training.blocks import Block, Data, Seed, outline, plan
from zsc.training.learner import Learner
from zsc.training.optimizers import Rates

_WRITERS = 4


@dataclass(frozen=True)
class SeedFolder(Checkpoints):
    seed: int
    rates: Rates


def fit(
    learner: Learner, data: Data, folders: list[SeedFolder], watcher: loop.Watcher, label: str
) -> None:
    """Finish each seed. An interruption saves first; a lack of memory shrinks the block."""
    size, workers = plan(learner, data["train"])
    done = sum(folder.step for folder in folders)
    with watcher.task(label, done, len(folders) * learner.steps) as heard:
        while blocks := _deal(folders, size, learner.steps):
            try:
                loop.train([_opened(learner, data, block) for block in blocks], workers, heard)
                continue
            except (jax.errors.JaxRuntimeError, MemoryError) as error:
                if not devices.ran_out_of_memory(error):
                    raise
                size = max(map(len, blocks))
                if size * workers == 1:
                    raise ZscError(
                        "one seed does not fit in the device's memory; lower train.batch_size, "
                        "model.hidden or data.train_size"
                    ) from error
            size, workers = math.ceil(size / 2), math.ceil(workers / 2)
            watcher.say(f"Out of memory: going on with {size * workers} seeds at a time.")
            gc.collect()  # a failed block's arrays are held in a cycle, through its traceback


def _deal(folders: list[SeedFolder], size: int, last_step: int) -> list[tuple[SeedFolder, ...]]:
    """The fewest blocks of nearly equal size, each of seeds at one step; the furthest first."""
    by_step = defaultdict(list)
    for folder in folders:
        by_step[folder.step].append(folder)
    blocks: list[tuple[SeedFolder, ...]] = []
    for step, group in sorted(by_step.items(), reverse=True):
        if step < last_step:
            fewest = math.ceil(len(group) / size)
            blocks += itertools.batched(group, math.ceil(len(group) / fewest))
    return blocks


@contextmanager
def _opened(
    learner: Learner, data: Data, folders: tuple[SeedFolder, ...]
) -> Iterator[loop.Training | None]:
    """None if another process has moved some of the seeds on: `fit` then deals them again."""
    with ExitStack() as locks:
        for folder in folders:
            locks.enter_context(exclusive(folder.path))
        steps = {folder.step for folder in folders}
        unmoved = len(steps) == 1 and learner.steps not in steps
        yield _SavedBlock(learner, data, folders) if unmoved else None


class _SavedBlock(Block):
    """A block that comes from its seeds' folders, and is saved there."""

    def __init__(self, learner: Learner, data: Data, folders: tuple[SeedFolder, ...]) -> None:
        moments = outline(learner, data["train"]).moments
        super().__init__(learner, data, [Seed(f.seed, f.rates, f.load(moments)) for f in folders])
        self.folders = folders

    @property
    def nbytes(self) -> int:
        return nbytes(self.state)

    def save(self) -> None:
        save = SeedFolder.save_result if self.finished else SeedFolder.save_state
        with ThreadPoolExecutor(_WRITERS) as writers:
            list(writers.map(save, self.folders, self.snapshots()))
