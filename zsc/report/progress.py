"""The one display of progress: a live bar on a terminal, and plain lines anywhere else."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

import pandas as pd
import rich.progress
from rich import box
from rich.console import Console
from rich.table import Table

LINE_SECONDS = 20  # between lines of progress, in a log or a notebook


class Progress:
    def __init__(self, quiet: bool = False, stderr: bool = False) -> None:
        self.console = Console(
            quiet=quiet,
            stderr=stderr,
            markup=False,
            emoji=False,
            highlight=False,
            force_jupyter=False,
        )

    def say(self, message: str) -> None:
        self.console.print(message, soft_wrap=True)

    @contextmanager
    def task(self, label: str, done: int, total: int) -> Iterator[Callable[[int], None]]:
        """Yields a function that any thread may tell of so many more steps done."""
        began = printed = time.monotonic()
        live, lock = self.console.is_terminal, threading.Lock()
        bar = rich.progress.Progress(
            console=self.console, transient=True, speed_estimate_period=600
        )
        number = bar.add_task(label, completed=done, total=total)
        (task,) = bar.tasks

        def advance(steps: int) -> None:
            nonlocal printed
            with lock:
                bar.advance(number, steps)
                left = task.time_remaining
                if left and not live and time.monotonic() - printed > LINE_SECONDS:
                    printed = time.monotonic()
                    self.say(f"{label}: {task.completed / total:.0%}, {_clock(left)} left")

        if not live:
            self.say(f"{label}: " + (f"resuming at {done / total:.0%}" if done else "starting"))
        try:
            with bar if live else nullcontext():
                yield advance
        finally:
            state = "done in" if task.completed >= total else "stopped after"
            self.say(f"{label}: {state} {_clock(time.monotonic() - began)}")

    def table(self, frame: pd.DataFrame) -> None:
        table = Table(*map(str, frame.columns), box=box.SIMPLE_HEAD, pad_edge=False)
        for row in frame.fillna("").to_numpy():
            table.add_row(*map(str, row))
        width = self.console.measure(table, options=self.console.options.update_width(1000))
        table.width = width.maximum  # never fold or cut a figure to fit the window
        self.console.print(table, crop=False)


QUIET = Progress(quiet=True)


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
