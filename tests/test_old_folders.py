"""Folders that release 0.2.0 saved open whole, with the same predictions and recordings."""

import jax
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import zsc
from zsc.analysis import read_recording
from zsc.cli import app
from zsc.config import TrainConfig
from zsc.counting.studies.study import open_study
from zsc.training.optimizers import Rates, optimizer


def test_a_run_opens_whole_and_resumes(format_1):
    """Seed 0 is finished, and seed 1 was stopped halfway."""
    folder = format_1 / "run"
    run = zsc.Run(folder, seeds=[0])
    pd.testing.assert_frame_equal(run.metrics, pd.read_parquet(folder / "metrics.parquet"))
    assert run.params["contents"]["kernel"].shape == (1, 10, 4)
    with np.load(format_1 / "run.npz") as saved:
        np.testing.assert_array_equal(run.scenes("ood-both").fixations, saved["fixations"])
        np.testing.assert_allclose(run.record("ood-both").activity, saved["hidden"], atol=2e-3)

    resumed = zsc.resume(folder)
    assert resumed.seeds == [0, 1] and not resumed.diverged
    assert resumed.batch_confusions.sum(axis=(2, 3)).tolist() == [[20] * 6] * 2


def test_muons_moments_keep_the_positions_by_which_format_1_saved_them():
    """The run above trains with AMSGrad."""
    params = {"matrix": np.ones((9, 10), "f4"), "bias": np.ones(10, "f4"), "thin": np.ones((2, 8))}
    rule = optimizer(TrainConfig(optimizer="muon"), Rates(0.1, 0.1))
    shapes = [leaf.shape for leaf in jax.tree.leaves(jax.eval_shape(rule.init, params))]
    assert shapes == [(), (10,), (10,), (), (), (9, 10), (3,), (), (2, 8), (2, 8)]


def test_a_study_predicts_and_records_as_it_did(format_1):
    _, runs = open_study(format_1 / "study")
    assert list(runs) == ["simple dual-stream", "simple cnn"]
    for run in runs.values():
        scenes = run.scenes("ood-both")
        with np.load(format_1 / f"{run.config.model_name}.npz") as saved:
            predicted = run.predict(scenes.images(), scenes.fixations)
            np.testing.assert_array_equal(predicted, saved["predicted"])
            for name, untrained in (("trained", False), ("untrained", True)):
                activity = run.record(untrained=untrained).activity
                np.testing.assert_allclose(activity, saved[name], atol=2e-3)


def test_a_zero_study_gets_its_report(format_1):
    folder = format_1 / "zero"
    CliRunner().invoke(app, ["report", str(folder)], catch_exceptions=False)
    page = (folder / "report.html").read_text()
    share = pd.read_csv(folder / "tables/summary.csv").selective[0]
    assert share > 0 and "<h2>Matching</h2>" in page and "repeat its `zsc zero`" in page
    assert zsc.analysis.selectivity(
        read_recording(folder / "recording.npz")
    ).selective.mean() == pytest.approx(share)
