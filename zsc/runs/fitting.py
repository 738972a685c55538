"""Bring seed folders to their last step: in blocks, with checkpoints, until done or stopped."""

import itertools
import math
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field

import jax

from zsc import devices
from zsc.errors import ZscError
from zsc.runs.checkpoints import SeedFolder
from zsc.runs.files import exclusive
from zsc.training.blocks import Block, Data, Member, plan
from zsc.training.learner import Learner

CHECKPOINT_SECONDS = 60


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
    watcher.begin(label, sum(folder.step for folder in folders), len(folders) * learner.steps)
    try:
        while blocks := _blocks(
            [folder for folder in folders if folder.step < learner.steps], size
        ):
            try:
                _Fitting(learner, data, watcher).run(blocks, workers)
            except jax.errors.JaxRuntimeError as error:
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
    finally:
        watcher.end()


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
    watcher: Watcher
    stop: threading.Event = field(default_factory=threading.Event)

    def run(self, blocks: list[list[SeedFolder]], workers: int) -> None:
        with ThreadPoolExecutor(workers) as pool:
            try:
                jobs = {pool.submit(self.train, block) for block in blocks}
                while jobs:  # wake often: a signal that lands on another thread ends no wait here
                    done, jobs = wait(jobs, 0.2, FIRST_EXCEPTION)
                    for job in done:
                        job.result()
            finally:
                self.stop.set()

    def train(self, folders: list[SeedFolder]) -> None:
        if self.stop.is_set():
            return
        with ExitStack() as stack:
            for folder in folders:
                stack.enter_context(exclusive(folder.path))
            members = [folder.restore(self.learner.steps_per_epoch) for folder in folders]
            if {member.step for member in members} != {members[0].step} - {self.learner.steps}:
                return  # another process moved some of these on; `fit` deals them again
            block = Block(self.learner, self.data, members)
            writer = stack.enter_context(ThreadPoolExecutor(1))
            writing, saved_at, last = writer.submit(_save, [], []), time.monotonic(), False
            while not last:
                self.watcher.advance(block.advance() * len(folders))
                last = block.step == self.learner.steps or self.stop.is_set()
                if last or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    writing.result()
                    writing = writer.submit(_save, folders, block.snapshot())
                    saved_at = time.monotonic()
            writing.result()


def _save(folders: list[SeedFolder], members: list[Member]) -> None:
    for folder, member in zip(folders, members, strict=True):
        folder.save(member)
