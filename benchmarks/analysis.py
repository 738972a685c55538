"""Time and peak memory of the whole analysis battery, on synthetic activations.

Run it as `python -m benchmarks.analysis`.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.timing import row, show
from zsc.analysis import Recording, battery

GLIMPSES, UNITS, SPLITS = 12, 1024, 1000


def synthetic(trials: int) -> Recording:
    """Units with a growing log code for number, a response field, and noise."""
    rng = np.random.default_rng(0)
    counts = np.arange(trials) % 5 + 1
    fixations = rng.random((trials, GLIMPSES, 2), np.float32)
    preferred, centres = rng.integers(1, 6, UNITS), rng.random((UNITS, 2), np.float32)
    growth = np.linspace(0, 1, GLIMPSES)[:, None]
    activity = rng.standard_normal((trials, GLIMPSES, UNITS), np.float32)
    for trial, (x, y) in enumerate(fixations.transpose(0, 2, 1)[..., None]):
        activity[trial] += growth * np.exp(-3 * np.log(counts[trial] / preferred) ** 2)
        activity[trial] += np.exp(-20 * ((x - centres[:, 0]) ** 2 + (y - centres[:, 1]) ** 2))
    return Recording(activity, {"count": counts}, fixations)


def one_battery(trials: int) -> tuple[float, float, float]:
    """Seconds, CPU seconds, and this process's peak memory in GB, the activations included."""
    recording = synthetic(trials)
    start, cpu_start = time.perf_counter(), time.process_time()
    tables = battery(recording, SPLITS)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    if len(tables["skipped"]):
        raise RuntimeError(f"the battery left analyses out:\n{tables['skipped']}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, cpu, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def measure() -> list[dict]:
    rows = []
    for trials in (5_000, 50_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
            figures = fresh.submit(one_battery, trials).result()
        work = f"analysis battery, {trials:,} × {GLIMPSES} × {UNITS:,}, {SPLITS:,} splits"
        for value, unit in zip(figures, ("s", "CPU s", "GB"), strict=True):
            rows.append(row(work, "zsc", value, unit))
    return rows


if __name__ == "__main__":
    show(measure())
