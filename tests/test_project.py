"""The shape of the source, the worked example in the docs, and the oldest run format."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd

import zsc
from zsc import config, models
from zsc.training.optimizers import Rates, optimizer

ROOT = Path(__file__).parents[1]
LAYERS = "errors arrays storage memory deadline devices config stimuli kernels models hcnn"
LAYERS += " training analysis runs report api extend __init__ cli __main__"


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{prefix}{alias.name}".split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "zsc" and len(name) > 1)


def test_imports_run_one_way():
    order = LAYERS.split()
    upward = [
        f"{path} imports {part}"
        for path in (ROOT / "zsc").rglob("*.py")
        for part in imported_parts(path)
        if order.index(part) > order.index(path.relative_to(ROOT / "zsc").parts[0].split(".")[0])
    ]
    assert upward == []


def test_a_sweep_starts_without_the_slow_libraries_that_it_does_not_need():
    """Write `import scipy` and `scipy.stats.f`: SciPy then loads it on first use."""
    code = "import sys, zsc.cli, zsc.api; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    slow = {"scipy.stats", "matplotlib", "orbax", "skimage", "sklearn", "statsmodels"}
    assert slow & set(loaded) == set()


def test_the_worked_example_learns(tmp_path, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S)
    monkeypatch.chdir(tmp_path)
    scope = {"__name__": __name__}
    try:
        exec(code, scope)
        run = zsc.load(scope["run"].folder)
        assert run.summary().loc["validation", "mean"] > 0.5
        assert run.record("validation").activity.shape == (200, 128)
    finally:
        del config.TASKS["few"], config.MODELS["pooled"], models.KINDS["pooled"]
        config.schema.NETWORKS.remove("pooled")


def test_muons_moments_keep_their_format_1_positions():
    """The fixture below trains with AMSGrad."""
    params = {"matrix": np.ones((9, 10), "f4"), "bias": np.ones(10, "f4"), "thin": np.ones((2, 8))}
    rule = optimizer(config.TrainConfig(optimizer="muon"), Rates(0.1, 0.1))
    shapes = [leaf.shape for leaf in jax.tree.leaves(jax.eval_shape(rule.init, params))]
    assert shapes == [(), (10,), (10,), (), (), (9, 10), (3,), (), (2, 8), (2, 8)]


def test_a_format_1_run_opens_whole_and_resumes(tmp_path):
    """Seed 0 of the fixture is finished, and seed 1 was stopped halfway."""
    folder = shutil.copytree(ROOT / "tests/format-1", tmp_path / "run")
    run = zsc.Run(folder, seeds=[0])
    pd.testing.assert_frame_equal(run.metrics, pd.read_parquet(folder / "metrics.parquet"))
    assert run.params["contents"]["kernel"].shape == (1, 10, 4)
    with np.load(ROOT / "tests/format-1-outputs.npz") as saved:
        scenes = run.scenes("ood-both")
        np.testing.assert_array_equal(scenes.fixations, saved["fixations"])
        np.testing.assert_allclose(run.record("ood-both").activity, saved["hidden"], atol=2e-3)

    resumed = zsc.resume(folder)
    assert resumed.seeds == [0, 1] and not resumed.diverged
    assert resumed.batch_confusions.sum(axis=(2, 3)).tolist() == [[20] * 6] * 2
