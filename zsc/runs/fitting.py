"""Bring seed folders to their last step: in blocks, with checkpoints, until done or stopped."""

import gc
import importlib
import itertools
import math
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field

import jax

from zsc import deadline, devices
from zsc.errors import ZscError
from zsc.runs.checkpoints import Layout, SeedFolder, layout_of
from zsc.runs.files import exclusive
from zsc.training.blocks import Block, Data, Member, nbytes, outline, plan
from zsc.training.learner import Learner

CHECKPOINT_SECONDS = 60  # the least between two checkpoints
SAVING_SHARE = 0.025  # of the time; where saving is slow, checkpoints lie further apart
_WRITERS = 4
_BYTES_A_SECOND = 100e6  # a cautious guess at the disk, until a save has been timed


class Watcher:
    """Hears how the work is going, from any thread. This one keeps quiet."""

    def say(self, message: str) -> None: ...

    def begin(self, label: str, done: int, total: int) -> None: ...

    def advance(self, steps: int) -> None: ...

    def end(self) -> None: ...


def fit(
    learner: Learner, data: Data, folders: list[SeedFolder], watcher: Watcher, label: str
) -> None:
    """Finish each seed. An interruption saves first; a lack of memory shrinks the block."""
    size, workers = plan(learner, data["train"])
    layout = layout_of(outline(learner, data["train"]).moments)
    watcher.begin(label, sum(folder.step for folder in folders), len(folders) * learner.steps)
    try:
        while blocks := _blocks(
            [folder for folder in folders if folder.step < learner.steps], size
        ):
            try:
                _Fitting(learner, data, layout, watcher).run(blocks, workers)
                continue
            except (jax.errors.JaxRuntimeError, MemoryError) as error:
                if not (isinstance(error, MemoryError) or devices.ran_out_of_memory(error)):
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
    finally:
        watcher.end()


def preload(module: str) -> None:
    """Import what will be needed at the end, while the device is busy."""
    if module not in sys.modules:
        threading.Thread(target=importlib.import_module, args=[module]).start()


def _blocks(folders: list[SeedFolder], size: int) -> list[list[SeedFolder]]:
    """Seeds at the same step, in the fewest blocks of nearly equal size; the furthest first."""
    steps = {folder.path: folder.step for folder in folders}
    blocks = []
    ordered = sorted(folders, key=lambda folder: -steps[folder.path])
    for _, level in itertools.groupby(ordered, lambda folder: steps[folder.path]):
        group = list(level)
        even = math.ceil(len(group) / math.ceil(len(group) / size))
        blocks += [group[first : first + even] for first in range(0, len(group), even)]
    return blocks


@dataclass
class _Fitting:
    learner: Learner
    data: Data
    layout: Layout
    watcher: Watcher
    stop: threading.Event = field(default_factory=threading.Event)

    def run(self, blocks: list[list[SeedFolder]], workers: int) -> None:
        pool = ThreadPoolExecutor(workers)
        jobs = []
        try:
            jobs = [pool.submit(self.train, block) for block in blocks]
            # Wake often: a signal that lands on another thread ends no wait here.
            while wait(jobs, 0.1).not_done:
                continue
        finally:
            self.stop.set()
            pool.shutdown()
            for job in jobs:
                job.result()  # a failure to save must not pass for an orderly stop

    def train(self, folders: list[SeedFolder]) -> None:
        if self.stop.is_set():
            return
        try:
            with ExitStack() as locks:
                for folder in folders:
                    locks.enter_context(exclusive(folder.path))
                if block := self._restore(folders):
                    self._advance(block, folders)
        except BaseException:
            self.stop.set()
            raise
        finally:
            deadline.reserve(0)

    def _restore(self, folders: list[SeedFolder]) -> Block | None:
        """None if another process has moved some of the seeds on: `fit` deals them again."""
        steps = {folder.step for folder in folders}
        if len(steps) > 1 or self.learner.steps in steps:
            return None
        members = [folder.restore(self.learner.steps_per_epoch, self.layout) for folder in folders]
        return Block(self.learner, self.data, members)

    def _advance(self, block: Block, folders: list[SeedFolder]) -> None:
        """Train until the end or a stop, and save on the way."""
        self.watcher.advance(block.advance() * len(folders))  # not timed, since it compiles
        preload("orbax.checkpoint")
        save_seconds = nbytes(block.state) / _BYTES_A_SECOND
        chunk_seconds = 0.0
        due = time.monotonic() + CHECKPOINT_SECONDS
        while block.step < self.learner.steps and not self.stop.is_set():
            if time.monotonic() >= due:
                save_seconds = self._save(block, folders)
                due = time.monotonic() + max(CHECKPOINT_SECONDS, save_seconds / SAVING_SHARE)
            deadline.reserve(chunk_seconds + 1.5 * save_seconds)
            began = time.monotonic()
            self.watcher.advance(block.advance() * len(folders))
            chunk_seconds = max(chunk_seconds, time.monotonic() - began)
        self._save(block, folders)

    def _save(self, block: Block, folders: list[SeedFolder]) -> float:
        """Returns the seconds that it took."""

        def save(folder: SeedFolder, member: Member) -> None:
            if member.step == self.learner.steps:
                folder.save_result(member)
            else:
                folder.save_state(member, self.layout)

        began = time.monotonic()
        with ThreadPoolExecutor(_WRITERS) as writers:
            list(writers.map(save, folders, block.snapshot()))
        return time.monotonic() - began
