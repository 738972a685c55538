"""`python -m benchmarks [PART…]`: measure this device, and keep the figures in its JSON file."""

import json
import re
import subprocess
import sys
from importlib import import_module
from typing import Any

import jax

from benchmarks.timing import RESULTS, show
from zsc import devices
from zsc.errors import choose
from zsc.storage import atomic

PARTS = ("stimuli", "training", "families", "startup", "hcnn", "analysis")


def save(rows: list[dict[str, Any]]) -> None:
    """Print the rows, and let them replace this device's earlier figures for the same work."""
    show(rows)
    device = devices.describe()
    path = RESULTS / f"{'-'.join(re.findall('[a-z0-9]+', device.lower()))}.json"
    earlier = json.loads(path.read_text())["rows"] if path.exists() else []
    works = {row["work"] for row in rows}
    kept = [row for row in earlier if row["work"] not in works]
    rounded = [
        row | {"value": float(f"{row['value']:.4g}"), "jax": jax.__version__} for row in rows
    ]
    with atomic(path) as scratch:
        scratch.write_text(json.dumps({"device": device, "rows": kept + rounded}, indent=1) + "\n")
    print(f"Measured on {device}; saved in {path}.")


if __name__ == "__main__":
    parts = [choose("benchmark", name, PARTS) for name in sys.argv[1:] or PARTS]
    if len(parts) == 1:
        save(import_module(f"benchmarks.{parts[0]}").measure())
    else:  # a process each, so that none inherits another's memory or allocator settings
        for part in parts:
            subprocess.run([sys.executable, "-m", "benchmarks", part], check=True)
