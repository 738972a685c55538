"""What the benchmarks share: a stopwatch that waits for its work, and the shape of a result."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

RESULTS = Path(__file__).parent / "results"


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median time of `work`, which must block until done, after one call to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def row(work: str, implementation: str, value: float, unit: str) -> dict[str, Any]:
    return {"work": work, "implementation": implementation, "value": value, "unit": unit}


def show(rows: list[dict[str, Any]]) -> None:
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:,.1f}".format), flush=True)
