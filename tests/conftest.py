import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

# Without cached bytecode, each of the tests' many processes spends seconds compiling its imports.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Tiny networks spend their time compiling. Subprocesses inherit this too.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=1")
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "true")
if "JAX_COMPILATION_CACHE_DIR" not in os.environ:  # one for all processes, and for this run alone
    _programs = tempfile.TemporaryDirectory(prefix="zsc-programs-", ignore_cleanup_errors=True)
    os.environ["JAX_COMPILATION_CACHE_DIR"] = _programs.name
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"
gc.set_threshold(100_000)  # tracing makes many small objects


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZSC_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="module")
def optimised():
    """For the modules whose programs take longer to run than to compile."""
    import jax

    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(scope="session")
def oracle():
    """Load outputs of the authors' programs by name; skips where ZSC_ORACLES is not set."""
    if not os.environ.get("ZSC_ORACLES"):
        pytest.skip("ZSC_ORACLES is not set")
    return lambda name: dict(np.load(Path(os.environ["ZSC_ORACLES"]) / f"{name}.npz"))


@pytest.fixture
def own_names():
    """Forget what a test gives to `add_task` and `add_model`."""
    from zsc import models
    from zsc.counting.own_files import SOURCES
    from zsc.counting.presets import MODELS, TASKS

    shipped = [(table, dict(table)) for table in (TASKS, MODELS, models.KINDS, SOURCES)]
    yield
    for table, entries in shipped:
        table.clear()
        table.update(entries)


@pytest.fixture
def format_1(tmp_path):
    """Tiny folders as release 0.2.0 saved them, and what that release computed from them."""
    shutil.unpack_archive(Path(__file__).parent / "format-1.zip", tmp_path / "format-1")
    return tmp_path / "format-1"
