"""`python -m benchmarks [PART…]`: measure this device, and keep the figures in its JSON file."""

import subprocess
import sys
from importlib import import_module

from benchmarks.device_rows import save
from zsc.errors import choose

PARTS = ("stimuli", "training", "families", "startup", "questions", "hcnn", "analysis", "survey")

if __name__ == "__main__":
    parts = [choose("benchmark", name, PARTS) for name in sys.argv[1:] or PARTS]
    if len(parts) == 1:
        save(import_module(f"benchmarks.{parts[0]}").measure())
    else:  # a process each, so that none inherits another's memory or allocator settings
        for part in parts:
            subprocess.run([sys.executable, "-m", "benchmarks", part], check=True)
