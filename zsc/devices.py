"""What we compute on: its name, its cores, its memory and its number format."""

import ctypes
import os
import platform
import re
import shutil
import subprocess
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from zsc import memory
from zsc.errors import ZscError

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def cores() -> int:
    """CPU cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _cpu_info() -> str:
    info = Path("/proc/cpuinfo")
    return info.read_text() if info.exists() else ""


def describe() -> str:
    """The device in words, such as `NVIDIA H100` or `CPU, 2 cores (AMD EPYC, avx2)`.

    Virtual machines give one name to CPUs of several generations; the vector unit tells them apart.
    """
    if not on_cpu():
        devices = jax.local_devices()
        return (f"{len(devices)} × " if len(devices) > 1 else "") + devices[0].device_kind
    model = re.search(r"model name\s*: (.+)", _cpu_info())
    units = [unit for unit in ("avx512_bf16", "avx512f", "avx2") if unit in _cpu_info()]
    name = ", ".join([model[1] if model else platform.machine(), *units[:1]])
    return f"CPU, {cores()} core{'s' * (cores() > 1)} ({name})"


def require_gpu(alternative: str = "") -> None:
    """JAX falls back to the CPU with a warning at most; stop instead."""
    try:
        if not on_cpu():
            return
        cause = "JAX finds none"
    except (RuntimeError, AssertionError) as error:  # the latter if JAX is left with no platform
        cause = f"JAX cannot start it ({str(error).partition('\n')[0] or 'no card is visible'})"
    platforms = jax.config.jax_platforms
    setting = f" JAX_PLATFORMS is {platforms}." if platforms else ""
    raise ZscError(
        f"a GPU is expected, but {cause}.{setting} Check `nvidia-smi`, and install the `cuda` or "
        f"`cuda12` extra as docs/install.md says{alternative}"
    )


def refuse_fallback() -> None:
    """Require a GPU if JAX_PLATFORMS asks for one, or if there is a card and JAX's CUDA wheels."""
    if platforms := jax.config.jax_platforms:
        expected = not platforms.startswith("cpu")
    else:
        expected = any(map(find_spec, ("jax_cuda12_plugin", "jax_cuda13_plugin"))) and _has_card()
    if expected:
        require_gpu("; or set JAX_PLATFORMS=cpu to train on the CPU")


def _has_card() -> bool:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or not shutil.which("nvidia-smi"):
        return False
    return subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout.startswith(b"GPU")


def compute_dtype() -> DTypeLike:
    """The format of activations in training. Weights are always float32."""
    return jnp.float32 if on_cpu() else jnp.bfloat16


def training_precision() -> str | None:
    """JAX's matmul precision for training steps: the user's, or bfloat16 if the CPU has it."""
    native = on_cpu() and "avx512_bf16" in _cpu_info()
    return jax.default_matmul_precision.value or ("bfloat16" if native else None)


def training_format() -> str:
    """The number format of training's matrix products, in a word."""
    return "float32" if on_cpu() and training_precision() != "bfloat16" else "bfloat16"


def free_memory() -> int:
    """Bytes that one device can still allocate."""
    stats = jax.local_devices()[0].memory_stats()
    if stats:
        return stats["bytes_limit"] - stats["bytes_in_use"]
    return memory.available()


def ran_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error)


@cache
def keep_freed_memory() -> None:
    """Have glibc reuse large buffers; by default each one is unmapped, then faulted in again.

    This holds for the whole process, so it waits for work to begin. Only glibc's first arena keeps
    such buffers, and JAX's threads take others once it is asked for a device: so call this before.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_TRIM_THRESHOLD, 2**30)
    mallopt(_MMAP_THRESHOLD, 2**30)
    if not find_spec("jax_plugins"):  # a JAX with plugins presumably has a GPU
        mallopt(_ARENA_MAX, 1)
