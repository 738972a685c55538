"""Whole commands from a cold start: their time, and their peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from typing import Any

from benchmarks.timing import row, show


def command(work: str, *arguments: str) -> list[dict[str, Any]]:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "zsc", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise RuntimeError(f"zsc {' '.join(arguments)} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return [row(work, "zsc", seconds, "s"), row(work, "zsc", peak, "GB")]


def measure() -> list[dict[str, Any]]:
    rows = command("zsc --help", "--help")[:1]  # its peak memory would be this process's, inherited
    for scenes, seeds in ((10_000, 2), (100_000, 2), (10_000, 20)):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["ZSC_CACHE"] = f"{folder}/cache"
            sweep = ["sweep", "simple", "--recipe=quick", f"--seeds={seeds}", f"--out={folder}/run"]
            sweep += [f"--set=data.train_size={scenes}", f"--set=data.test_size={scenes // 20}"]
            work = f"one quick epoch from cold, {scenes:,} scenes, {seeds} seeds"
            rows += command(work, *sweep, "--set=train.epochs=1")
    return rows


if __name__ == "__main__":
    show(measure())
