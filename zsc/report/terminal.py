"""What a sweep or a study prints: progress with the time left, then its results."""

import textwrap
import threading
import time
from datetime import timedelta

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from zsc.analysis.exposure import exposure
from zsc.analysis.published import comparable_figures
from zsc.analysis.statistics import accuracy_estimate
from zsc.runs.fitting import Watcher, preload
from zsc.runs.run import Run
from zsc.runs.study import Study

LINE_SECONDS = 20  # between lines of progress, in a log or a notebook
_SEEN = "test letters\nand luminances"


class Terminal(Watcher):
    """A live bar on a terminal, and plain lines anywhere else."""

    def __init__(self, quiet: bool = False) -> None:
        self.console = Console(
            quiet=quiet, markup=False, emoji=False, highlight=False, force_jupyter=False
        )
        self._lock = threading.Lock()

    def say(self, message: str) -> None:
        self.console.print(message, soft_wrap=True)

    def begin(self, label: str, done: int, total: int) -> None:
        self._label, self._done, self._total = label, done, total
        self._began = self._printed = time.monotonic()
        self._paced_from: tuple[float, int] | None = None
        self._bar = Progress(console=self.console, transient=True)
        self._task = self._bar.add_task(label, completed=done, total=total)
        if self.console.is_terminal:
            self._bar.start()
        else:
            self.say(f"{label}: " + (f"resuming at {done / total:.0%}" if done else "compiling"))

    def advance(self, steps: int) -> None:
        with self._lock:
            now = time.monotonic()
            self._done += steps
            self._bar.advance(self._task, steps)
            preload("zsc.report.curves")
            # The first chunk includes compilation, so the pace is taken from its end.
            since, done = self._paced_from = self._paced_from or (now, self._done)
            due = now - self._printed > LINE_SECONDS and self._done > done
            if due and not self.console.is_terminal:
                self._printed = now
                left = (now - since) * (self._total - self._done) / (self._done - done)
                self.say(f"{self._label}: {self._done / self._total:.0%}, {_clock(left)} left")

    def end(self) -> None:
        if self.console.is_terminal:
            self._bar.stop()
        state = "trained in" if self._done >= self._total else "stopped after"
        self.say(f"{self._label}: {state} {_clock(time.monotonic() - self._began)}")

    def table(self, frame: pd.DataFrame) -> None:
        table = Table(*map(str, frame.columns), box=box.SIMPLE_HEAD, pad_edge=False)
        for row in frame.fillna("").to_numpy():
            table.add_row(*map(str, row))
        width = self.console.measure(table, options=self.console.options.update_width(1000))
        table.width = width.maximum  # never fold or cut a figure to fit the window
        self.console.print(table, crop=False)

    def run(self, run: Run) -> None:
        config, summary = run.config, run.summary()
        paper = comparable_figures(config)
        columns = {
            "split": summary.index,
            f"% correct,\nmean ± SD of {len(run.seeds)}": map(
                spread, summary["mean"], summary["std"]
            ),
        }
        if len(run.seeds) > 1:
            columns["95% interval"] = [_interval(*_limits(run, split)) for split in summary.index]
        if paper:
            columns["paper"] = [spread(paper[s]) if s in paper else "" for s in summary.index]
        if config.data.max_kinds > 1:
            bias = run.final.groupby("split", sort=False).bias.mean()
            columns["over − under, %"] = [f"{100 * value:+.1f}" for value in bias]
        if any(seen := [exposure(config, split) for split in summary.index]):
            columns[_SEEN] = list(map(_folded, seen))
        self.table(pd.DataFrame({name: list(values) for name, values in columns.items()}))
        self.faults(run)

    def faults(self, run: Run) -> None:
        if run.diverged:
            self.say(
                f"Warning: seeds {run.diverged} of {run.folder.name} diverged (their loss is not "
                "finite). They count in the results; try a lower train.learning_rate."
            )
        if run.unfinished:
            self.say(f"Seeds {run.unfinished} of this run are unfinished, and are not counted.")

    def study(self, study: Study) -> None:
        rows = study.summary[study.summary.split != "train"]
        columns = {
            "condition": rows.condition.mask(rows.condition.duplicated(), ""),
            "split": rows.split,
            "seeds": rows.seeds,
            "% correct": list(map(spread, rows["mean"], rows.sd)),
            "95% interval": list(map(_interval, rows.low, rows.high)),
            "paper": rows.published.map(spread, na_action="ignore").astype(object),
        }
        if rows.seen.any():
            columns[_SEEN] = rows.seen.map(_folded)
        self.table(pd.DataFrame(columns))
        for run in study.runs.values():
            self.faults(run)


def spread(mean: float, sd: float = float("nan")) -> str:
    """Shares as percentages: `97.1 ± 0.3`."""
    return f"{100 * mean:.1f}" + (f" ± {100 * sd:.1f}" if pd.notna(sd) else "")


def _limits(run: Run, split: str) -> tuple[float, float]:
    data, final = run.config.data, run.final
    scenes = data.train_size if split == "train" else data.test_size
    estimate = accuracy_estimate(final.accuracy[final.split == split], scenes)
    return estimate.low, estimate.high


def _interval(low: float, high: float) -> str:
    return f"{spread(low)} to {spread(high)}" if pd.notna(low) else ""


def _folded(words: str) -> str:
    return textwrap.fill(words, 22)


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
