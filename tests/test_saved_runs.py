"""Run folders that are old, edited, moved, damaged or read-only. Nothing is trained here."""

import errno
import fcntl
import json
import os
import shutil
import sys
from pathlib import Path

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import zsc
from zsc import ZscError, memory, models
from zsc.cli import main
from zsc.counting.presets import RECIPES
from zsc.counting.runs.folder import RunFolder
from zsc.counting.runs.naming import passed_over
from zsc.counting.runs.pretraining import load_ventral, save_ventral
from zsc.counting.settings import resolve
from zsc.counting.sweeps import jobs as sweep
from zsc.counting.sweeps.planning import jobs_in, sweep_job
from zsc.models.layers import dense, dropout
from zsc.store import locks
from zsc.store.checkpoints import Snapshot
from zsc.training.blocks import outline
from zsc.training.inputs import Encoder


@pytest.fixture
def folder(format_1):
    """A run with a ventral network and one finished seed."""
    path = format_1 / "run"
    shutil.rmtree(path / "seeds/1")
    manifest = json.loads((path / "manifest.json").read_text())
    (path / "manifest.json").write_text(json.dumps(manifest | {"seeds": [0]}))
    return path


@pytest.fixture
def old_runs(format_1, monkeypatch):
    """Manifests alone: of `zsc study fig2`, and of a sweep of two epochs."""
    monkeypatch.chdir(format_1)
    return Path("runs")


def job_of(task="simple", model="dual-stream", recipe="quick", out=None, **overrides):
    return sweep_job(task, model, recipe, [0], out, overrides)


def test_the_old_quick_recipe_finds_the_folders_that_it_began(old_runs):
    folders = list(old_runs.iterdir())
    assert len(folders) == 5
    for path in folders:
        old = json.loads((path / "manifest.json").read_text())
        overrides = {"train.epochs": 2} if old["settings"]["train.epochs"] == 2 else {}
        job = job_of(old["task"], old["model"], "quick-0.2", **overrides)
        assert job.folder.path == path
        job.folder.check(job.config, {})


def test_a_study_of_the_first_release_is_found_by_its_pretraining(old_runs):
    path = old_runs / "distracters-dual-stream-quick/manifest.json"
    path.write_text(path.read_text().replace('"pretrain.epochs": 10', '"pretrain.epochs": 4'))
    wanted = resolve("distracters", recipe="quick-0.2", shared={"pretrain.epochs": 4})
    assert jobs_in(old_runs, [wanted], [0])[0].folder.path == path.parent


def test_a_changed_recipe_never_goes_on_in_an_old_folder(old_runs, monkeypatch):
    monkeypatch.setitem(RECIPES["quick"], "rnn", {"model.hidden": 24})
    old, job = old_runs / "simple-dual-stream-quick", job_of()
    assert not job.folder.path.exists()
    notes = passed_over({job.folder: job.config})
    assert len(notes) == 2 and notes[0].endswith(f"To go on with that one: zsc resume {old}")
    with pytest.raises(ZscError, match=f"earlier quick recipe .* zsc resume {old}$"):
        sweep.check_jobs([job_of(out=old)])

    job.folder.enrol(job.config, [0], {})
    assert not job.folder.outdated() and passed_over({job.folder: job.config}) == []
    shutil.copytree(job.folder.path, old_runs / "simple-dual-stream-quick-0-backup")
    shutil.rmtree(old)
    assert job_of().folder == job.folder


def network(activation=nn.relu, rate=0.0):
    class Pooled(models.Counter):
        @nn.compact
        def __call__(self, batch, train=False, every=False):
            hidden = activation(dense("embed", batch["positions"], 6)).mean(axis=0)
            return self.read_out(hidden, dropout(hidden, rate, train))

    return Pooled


def test_editing_a_models_code_never_returns_the_old_run(tmp_path, monkeypatch, own_names):
    def edit(**changes):
        zsc.add_model("pooled", {"model.contents": "none"}, network=network(**changes))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jax, "clear_caches", lambda: None)  # other tests' programs
    edit()
    first = job_of(model="pooled")
    first.folder.enrol(first.config, [0], {})
    state = outline(first.learner, Encoder(first.config).shapes(1))
    weights = jax.tree.map(lambda leaf: np.ones(leaf.shape, "f4"), state.params)
    seed = first.folder.seed(0, first.config)
    seed.save_result(Snapshot(first.learner.steps, weights))
    scene = np.zeros((1, 48, 42)), np.zeros((1, 12, 2))

    edit(activation=lambda x: jnp.maximum(x, 0))  # other words for the same network
    assert job_of(model="pooled").folder == first.folder
    edit(rate=0.5)  # which changes training alone
    assert job_of(model="pooled").folder != first.folder
    assert zsc.load(first.folder.path).predict(*scene).shape == (1, 1)
    edit(activation=nn.leaky_relu)
    job = job_of(model="pooled")
    assert "code has changed" in passed_over({job.folder: job.config})[0]
    with pytest.raises(ZscError, match="code has changed"):
        zsc.resume(first.folder.path)
    with pytest.raises(ZscError, match="code of pooled has changed"):
        zsc.load(first.folder.path).predict(*scene)


def test_edited_weights_change_predictions_and_recordings_alike(folder):
    run = zsc.load(folder)
    scenes, before = run.scenes("ood-both"), run.record(seed=0.0).trials["predicted"]
    run.params["number"]["kernel"] *= -1
    after = run.record(seed=np.int64(0)).trials["predicted"]
    assert (after != before).all()
    np.testing.assert_array_equal(run.predict(scenes.images(), scenes.fixations)[0], after)


def test_bad_arguments_are_named(folder):
    run = zsc.load(folder)
    images = np.zeros((2, *run.config.data.shape))
    for seed in (0.5, "0", float("nan"), False):
        with pytest.raises(ZscError, match="whole number"):
            run.record(seed=seed)
    with pytest.raises(ZscError, match="rows differ in length"):
        run.predict(images, [[[1, 1]], [[1, 1], [2, 2]]])
    with pytest.raises(ZscError, match="divide them by 255"):
        run.predict(images + 200, np.ones((2, 3, 2)))


def test_a_run_moved_after_loading_says_so(folder):
    run = zsc.load(folder)
    shutil.rmtree(folder / "seeds")
    with pytest.raises(ZscError, match="lost its weights"):
        _ = run.params
    folder.rename(folder.with_name("moved"))
    for name in ("params", "metrics", "ventral"):
        with pytest.raises(ZscError, match="was moved"):
            getattr(run, name)


def test_a_ventral_network_that_is_damaged_or_swapped_is_refused(folder):
    files = RunFolder(folder)
    ventral, path = files.ventral(), files.ventral_file
    files.seal([])
    save_ventral(path, ventral._replace(mean=ventral.mean + 1))
    with pytest.raises(ZscError, match="from another run"):
        _ = zsc.load(folder).ventral
    save_ventral(path, ventral)
    assert zsc.load(folder).ventral
    path.write_bytes(path.read_bytes()[:-400] + bytes(400))
    with pytest.raises(ZscError, match="fail their checksum"):  # as in the cache, with no manifest
        load_ventral(path)


def test_a_read_only_run_is_read_and_never_written(folder, monkeypatch, capsys):
    """Permissions do not bind root, so `os.access` stands in for them."""
    before = sorted(folder.rglob("*"))
    monkeypatch.setattr(os, "access", lambda path, mode: path != folder or not mode & os.W_OK)
    assert zsc.resume(folder).seeds == [0]
    assert "ventral network saw" in capsys.readouterr().out
    with pytest.raises(ZscError, match="read-only"):
        zsc.resume(folder, seeds=2)
    monkeypatch.setattr(zsc.Run, "record", None)  # the refusal comes before any analysis
    for command in ("report", "analyze"):
        monkeypatch.setattr(sys, "argv", ["zsc", command, str(folder)])
        with pytest.raises(SystemExit, match=r"read-only.*--out"):
            main()
    assert sorted(folder.rglob("*")) == before


def test_locks_work_without_flock(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.4)
    for _ in range(2):
        with (
            locks.locked(tmp_path / ".lock"),
            pytest.raises(ZscError, match="another process"),
            locks.locked(tmp_path / ".lock", wait=False),
        ):
            pass


def test_a_memory_limit_refuses_a_sweep_before_it_writes(tmp_path, monkeypatch):
    monkeypatch.setenv("ZSC_CACHE", str(tmp_path))
    monkeypatch.setattr(memory, "_address_room", lambda: [1_500_000_000])
    with pytest.raises(ZscError, match=r"needs [\d.]+ GB of memory, and `ulimit -v` leaves 1.5 GB"):
        zsc.sweep("simple", recipe="paper", out=tmp_path / "run")
    assert list(tmp_path.iterdir()) == []
