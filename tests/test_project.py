"""The shape of the source, what importing it does, and the worked example in the docs."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import zsc

ROOT = Path(__file__).parents[1]
SOURCES = list((ROOT / "zsc").rglob("*.py"))
ORDER = "errors arrays memory deadline devices"
ORDER += " store config stimuli kernels models hcnn training analysis report"
ORDER += " counting zero human pages __init__ cli __main__"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"{prefix}{alias.name}".split(".") for alias in node.names)


def python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()


def test_imports_run_one_way():
    place = ORDER.split().index
    for path in SOURCES:
        own = path.relative_to(ROOT / "zsc").parts[0].removesuffix(".py")
        parts = {name[1] for name in imports(path) if name[0] == "zsc"}
        assert max(map(place, parts), default=0) <= place(own), path


def test_every_dependency_is_imported():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    owners, modules = (
        packages_distributions(),
        {name[0] for path in SOURCES for name in imports(path)},
    )
    used = {canonicalize_name(owner) for module in modules for owner in owners.get(module, ())}
    assert {Requirement(line).name for line in declared} - used == {"pyarrow"}  # pandas' Parquet


def test_importing_changes_nothing_in_the_process():
    code = """
import ctypes, importlib, logging, os, pkgutil, signal
import chex, flax.linen, jax, matplotlib, optax, pandas, sklearn.svm

def state():
    levels = [(logger.level, logger.disabled) for logger in map(logging.getLogger, ("", "absl"))]
    return levels, dict(os.environ), signal.getsignal(signal.SIGTERM), dict(jax.config.values)

before, find = state(), ctypes.CDLL.__getattr__
ctypes.CDLL.__getattr__ = lambda self, name: print(name) or find(self, name)
import zsc
for module in pkgutil.walk_packages(zsc.__path__, "zsc."):
    if module.name != "zsc.__main__":
        importlib.import_module(module.name)
print(state() == before)
zsc.devices.keep_freed_memory()
"""
    assert python(code) == ["True"] + ["mallopt"] * (sys.platform == "linux")


def test_a_sweep_starts_without_the_slow_libraries_that_it_does_not_need():
    """Write `import scipy` and `scipy.stats.f`: SciPy then loads it on first use."""
    loaded = python("import sys, zsc.cli, zsc.counting.api; print(*sys.modules)")
    assert {"scipy.stats", "matplotlib", "orbax", "skimage", "sklearn"} & set(loaded) == set()


def test_the_worked_examples_run(tmp_path, monkeypatch, own_names):
    monkeypatch.chdir(tmp_path)
    scope = {"__name__": __name__}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S):
        exec(code, scope)
    run = zsc.load(scope["run"].folder)
    assert run.summary().loc["validation", "mean"] > 0.5
    assert run.record("validation").activity.shape == (200, 128)
