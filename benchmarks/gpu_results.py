"""`make gpu-results MINUTES=9`: the measurements that need a GPU, the most valuable first.

Each item leaves rows in a small table that is ready to commit, and is skipped once they are there.
`python -m benchmarks.gpu_results MINUTES [ITEM…]` runs only the named items.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import agreement, device_rows, gpu_sweeps, training, zero_rows
from benchmarks.gpu_sweeps import Sweep, of_studies, of_task
from benchmarks.timing import row
from zsc import OutOfTime, ZscError, deadline, devices
from zsc.errors import choose
from zsc.zero.recipe import RECIPES

SEEDS = 20
RUNS = Path("runs/gpu-results")
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Item:
    """`run(end)` does what it can before the time `end`, and returns any timings."""

    done: Callable[[], bool]
    run: Callable[[float], Rows]


def sweeps(conditions: list[Sweep]) -> Item:
    return Item(
        lambda: not any(sweep.missing() for sweep in conditions),
        partial(gpu_sweeps.train, conditions, runs=RUNS),
    )


def zero_study(network: str) -> Item:
    def run(end: float) -> Rows:
        zero_rows.measure(network, RECIPES["paper"], RUNS)
        return []

    return Item(lambda: not zero_rows.missing(network, RECIPES["paper"]), run)


def measurement(work: str, implementation: str, measure: Callable[[], Rows], cost: float) -> Item:
    """Done once this device has such a row. It is begun only with `cost` seconds left."""
    return Item(
        lambda: device_rows.has(work, implementation),
        lambda end: measure() if time.time() + cost < end else [],
    )


def largest_errors(cases: list[str]) -> Rows:
    worst = agreement.check(cases).groupby(["format", "of"]).error.max()
    return [
        row("agreement with the CPU", f"zsc, {dtype}, {name}", error, "largest relative error")
        for (dtype, name), error in worst.items()
    ]


def queue(seeds: int = SEEDS) -> dict[str, Item]:
    epoch, ours = "dual-stream epoch, paper", training.name(seeds)
    check = partial(largest_errors, agreement.CASES)
    return {
        "agreement": measurement("agreement with the CPU", "zsc, float32, loss", check, 0),
        "simple": sweeps(of_task("simple", "dual-stream", seeds)),
        "throughput": measurement(epoch, ours, partial(training.dual_stream, "paper", [seeds]), 45),
        "tuned": measurement(epoch, "PyTorch tuned", partial(training.peers, "tuned"), 60),
        "eager": measurement(epoch, "PyTorch eager", partial(training.peers, "eager"), 20),
        "convolutions": measurement(
            "ventral steps, paper", training.name(1, "by patches"), training.both_forms, 90
        ),
        "quick": sweeps(of_studies(["fig2", "fig3", "controls", "fig4"], "quick", seeds)),
        "distracters": sweeps(of_task("distracters", "dual-stream", min(seeds, 4))),
        "cnn": sweeps(of_task("simple", "cnn", min(seeds, 4))),
        "controls": sweeps(of_studies(["fig2", "fig3"], "paper", seeds)),
        **{f"zero-{name}": zero_study(name) for name in ("hcnn", "resnet18", "hcnn-untrained")},
    }


def work_through(items: dict[str, Item], minutes: float) -> list[str]:
    """Run what is not done, for so many minutes. Returns the names of the items that are left."""
    end = time.time() + 60 * minutes
    try:
        with deadline.limit(minutes):
            for name, item in items.items():
                if not item.done() and (rows := item.run(end)):
                    print(f"Measured {name}.")
                    device_rows.save(rows)
    except OutOfTime:
        print("Out of time.")
    return [name for name, item in items.items() if not item.done()]


def main(minutes: str = "9", *names: str) -> None:
    if not minutes.replace(".", "", 1).isdecimal():
        raise ZscError(f"MINUTES must be a number, not {minutes!r}")
    devices.require_gpu()
    items = queue()
    chosen = {name: items[choose("item", name, items)] for name in names or items}
    left = work_through(chosen, float(minutes))
    print(f"Left for next time: {', '.join(left)}." if left else "Nothing is left to measure.")
    print("Commit what has changed in benchmarks/results and experiments/results.")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except ZscError as error:
        sys.exit(f"error: {error}")
