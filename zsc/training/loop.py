"""The one training loop: advance, save now and then, and save once more when it ends or stops."""

import importlib
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from typing import Protocol

from zsc import deadline

CHECKPOINT_SECONDS = 60  # the least between two checkpoints
SAVING_SHARE = 0.025  # of the time; where saving is slow, checkpoints lie further apart
_BYTES_A_SECOND = 100e6  # a cautious guess at the disk, until a save has been timed
_NEEDED_AT_THE_END = ("orbax.checkpoint", "matplotlib.figure")
Advance = Callable[[int], None]  # hears of so many steps done


class Watcher(Protocol):
    """Hears how work is going, from any thread. `report.progress.Progress` shows it."""

    def say(self, message: str) -> None: ...

    def task(self, label: str, done: int, total: int) -> AbstractContextManager[Advance]: ...


class Training(Protocol):
    """Training that is under way."""

    @property
    def finished(self) -> bool: ...

    @property
    def nbytes(self) -> int:
        """The size of what `save` writes."""

    def advance(self) -> int:
        """Work for a few seconds at most. Returns the steps taken."""

    def save(self) -> None: ...


def train(
    trainings: Sequence[AbstractContextManager[Training | None]], workers: int, heard: Advance
) -> None:
    """Open and finish each training, so many at once. None stands for one with nothing to do.

    They run in threads, so that an interruption lands here and each has time to save.
    """
    stop = threading.Event()

    def work(opening: AbstractContextManager[Training | None]) -> None:
        if stop.is_set():
            return
        try:
            with opening as training:
                if training:
                    _finish(training, heard, stop)
        except BaseException:
            stop.set()
            raise
        finally:
            deadline.reserve(0)

    pool, jobs = ThreadPoolExecutor(workers), []
    try:
        jobs = [pool.submit(work, opening) for opening in trainings]
        # Wake often: a signal that lands on another thread ends no wait here.
        while wait(jobs, 0.1).not_done:
            continue
    finally:
        stop.set()
        pool.shutdown()
        for job in jobs:
            job.result()  # a failure to save must not pass for an orderly stop


def _finish(training: Training, heard: Advance, stop: threading.Event) -> None:
    heard(training.advance())  # not timed, since it compiles
    for module in set(_NEEDED_AT_THE_END) - sys.modules.keys():  # slow to import, so start now
        threading.Thread(target=importlib.import_module, args=[module]).start()
    save_seconds = training.nbytes / _BYTES_A_SECOND
    advance_seconds = 0.0
    due = time.monotonic() + CHECKPOINT_SECONDS
    while not training.finished and not stop.is_set():
        if time.monotonic() >= due:
            save_seconds = _seconds(training.save)
            due = time.monotonic() + max(CHECKPOINT_SECONDS, save_seconds / SAVING_SHARE)
        deadline.reserve(advance_seconds + 1.5 * save_seconds)
        advance_seconds = max(advance_seconds, _seconds(lambda: heard(training.advance())))
    training.save()


def _seconds(work: Callable[[], None]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began
