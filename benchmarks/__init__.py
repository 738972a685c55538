"""Speed and memory, measured beside PyTorch baselines. Run with `make bench`."""

import os

# The PyTorch peer needs its share of a GPU, so JAX must not claim the memory in advance.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
