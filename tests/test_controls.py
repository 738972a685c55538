"""Distracters, the gaze simulation and the controls."""

import shutil

import chex
import numpy as np
import pytest

import zsc
from zsc import devices
from zsc.counting.runs import pretraining
from zsc.counting.runs.pretraining import _scene_settings, pretrained, whitening
from zsc.counting.settings import resolve
from zsc.report.progress import QUIET
from zsc.stimuli import log_polar, split_scenes
from zsc.stimuli.retina import retina
from zsc.training.inputs import Encoder, FrozenVentral

SMALL = {"data.train_size": 600, "data.test_size": 60, "model.hidden": 16}
SMALL |= {"train.epochs": 2, "train.batch_size": 30}
VENTRAL = {"ventral.scenes": 400, "ventral.maps": "4,4", "ventral.strides": "3,2"}
VENTRAL |= {"ventral.hidden": 16, "pretrain.epochs": 2, "pretrain.batch_size": 48}


def inputs(task, split, model="dual-stream", **overrides):
    config = resolve(task, model, overrides={"data.test_size": 24} | overrides)
    scenes = split_scenes(config.data, split)
    return scenes, Encoder(config).arrays(scenes)


@pytest.mark.parametrize("covert", [True, False])
def test_fixed_gaze_sees_the_centre_with_the_right_positions(covert):
    scenes, fixed = inputs("gaze-simple", "fixed", **{"data.covert": covert, "model.cells": 0})
    centre = log_polar(scenes.images(), np.tile([21, 24], (24, 12, 1)))
    seen = retina((48, 42)).expand(np.float32(fixed["contents"]))
    np.testing.assert_allclose(seen, centre, atol=5e-4)
    free_viewing = np.rint(scenes.points * (36, 42) + 3) / (42, 48)
    assert free_viewing.std() > 0.1
    np.testing.assert_allclose(fixed["positions"], free_viewing if covert else 0.5, rtol=1e-6)
    scenes, free = inputs("gaze-simple", "free", **{"data.covert": covert})
    np.testing.assert_allclose(free["positions"] * (42, 48), scenes.fixations, rtol=1e-6)
    assert np.ptp(scenes.fixations, axis=1).min() > 0


def test_misaligned_positions_are_permuted_within_each_scene():
    (_, aligned), (_, mixed) = (
        inputs("simple", "ood-both", m) for m in ("dual-stream", "misaligned")
    )
    np.testing.assert_array_equal(mixed["contents"], aligned["contents"])
    assert (mixed["positions"] != aligned["positions"]).any(axis=-1).mean() > 0.8
    for ours, theirs in zip(mixed["positions"], aligned["positions"], strict=True):
        assert sorted(ours.tolist()) == sorted(theirs.tolist())


def test_pretraining_letters_and_seed_are_settings():
    default = _scene_settings(resolve("distracters"))
    assert [(w.letters, w.luminances[0]) for w in default] == [("BCDEFGHJ", 0.1), ("BCDEFGHJ", 0.3)]
    unseen = _scene_settings(
        resolve("distracters", overrides={"ventral.letters": "BCDE", "ventral.seed": 3})
    )
    assert {(w.letters, w.seed) for w in unseen} == {("BCDE", 3)}
    (dark,) = _scene_settings(resolve("distracters", overrides={"ventral.test_luminances": False}))
    assert dark.luminances == (0.1, 0.4, 0.7)


def test_whitening_does_not_depend_on_the_signs_of_eigenvectors(monkeypatch):
    sample = np.random.default_rng(0).standard_normal((500, 3)) @ np.triu(np.ones((3, 3)))
    usual, eigh = whitening(sample), np.linalg.eigh
    np.testing.assert_allclose(np.cov((sample @ usual).T, bias=True), np.eye(3), atol=5e-3)
    monkeypatch.setattr(np.linalg, "eigh", lambda x: (eigh(x)[0], eigh(x)[1] * [1, -1, -1]))
    np.testing.assert_allclose(whitening(sample), usual, atol=1e-6)


def test_other_code_or_precision_pretrains_afresh(tmp_path, monkeypatch):
    monkeypatch.setenv("ZSC_CACHE", str(tmp_path))
    trained = []

    def pretrain(config, folder, watcher):
        folder.path.mkdir()
        trained.append(folder.path)
        return FrozenVentral({"weight": np.ones(1)}, np.zeros(1), np.ones(1))

    monkeypatch.setattr(pretraining, "_pretrain", pretrain)
    config, counts = resolve("distracters"), []
    for change in (None, None, (pretraining, "_code"), (devices, "training_format")):
        if change:
            monkeypatch.setattr(*change, lambda: "another")
        pretrained(config, QUIET)
        counts.append(len(trained))
    assert counts == [1, 1, 2, 3]


def test_the_ventral_network_is_frozen_shared_and_travels_with_the_run(
    tmp_path, monkeypatch, capsys
):
    options = {"recipe": "quick", "overrides": SMALL | VENTRAL}
    before = pretrained(resolve("distracters", **options), QUIET)
    run = zsc.sweep("distracters", seeds=1, out=tmp_path / "run", **options)
    assert "ventral" not in run.params
    chex.assert_trees_all_equal(run.ventral, before)
    scenes = run.scenes("validation")
    features = Encoder(run.config, run.ventral).arrays(scenes)["contents"].reshape(-1, 10)
    design = np.column_stack([features, np.ones(len(features))])
    target = scenes.proximity.sum(axis=-1).ravel()
    assert np.linalg.lstsq(design, target)[1] < 0.8 * len(target) * target.var()

    monkeypatch.setenv("ZSC_CACHE", str(tmp_path / "empty"))
    moved = shutil.move(run.folder, tmp_path / "moved")
    more = zsc.sweep("distracters", seeds=2, out=moved, **options)
    assert "pretraining" not in capsys.readouterr().out
    chex.assert_trees_all_equal(more.ventral, before)
    correct = more.predict(scenes.images(), scenes.fixations) == scenes.count
    np.testing.assert_allclose(
        correct.mean(axis=1), more.final.query("split == 'validation'").accuracy
    )


def test_a_cnn_counts_from_zero_on_another_grid(tmp_path):
    overrides = SMALL | {
        "data.grid": 3,
        "data.min_count": 0,
        "data.max_count": 2,
        "train.epochs": 8,
    }
    overrides["model.standardise"] = True
    run = zsc.sweep("simple", "cnn-map", "quick", 1, tmp_path, overrides)
    scenes = run.scenes("validation")
    (counts,) = run.predict(scenes.images())
    assert set(counts) == {0, 1, 2} and (counts == scenes.count).mean() > 0.7
    assert run.record("validation").activity.shape == (60, 16)
