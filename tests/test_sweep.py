"""Sweeps from end to end, at a small size. Tests share configs, and so compiled programs."""

import asyncio
import json
import shutil
import signal
import subprocess
import sys
import time
import weakref
from types import SimpleNamespace

import chex
import jax
import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import zsc
from zsc import ZscError, deadline
from zsc.counting.runs.folder import RunFolder
from zsc.counting.settings import resolve
from zsc.counting.sweeps.planning import sweep_job
from zsc.stimuli import cache, split_scenes
from zsc.store.locks import exclusive
from zsc.training import blocks, fitting, loop
from zsc.training.blocks import Block, Seed, place
from zsc.training.inputs import Encoder
from zsc.training.learner import Learner
from zsc.training.optimizers import Rates

SMALL = {"data.train_size": 6000, "data.test_size": 150, "model.hidden": 32}
SMALL |= {"train.epochs": 3, "train.batch_size": 40, "model.dropout": 0.1}


def sweep(out, seeds=2, **overrides):
    return zsc.sweep("simple", recipe="quick", seeds=seeds, out=out, overrides=SMALL | overrides)


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("runs") / "a [b]*? é %20|")


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.folder, tmp_path / "copy")


def test_a_sweep_learns_and_saves_all_it_promises(run):
    accuracy = run.metrics.query("split == 'train'").pivot(index="epoch", columns="seed").accuracy
    assert (accuracy.diff().iloc[1:] > 0.03).all(axis=None) and accuracy.iloc[-1].min() > 0.53
    assert run.summary()["mean"].min() > 0.5  # chance is 0.2
    assert len(run.metrics) == 2 * 3 * 5
    pd.testing.assert_frame_equal(pd.read_parquet(run.folder / "metrics.parquet"), run.metrics)
    assert (run.folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    manifest = json.loads((run.folder / "manifest.json").read_text())
    assert (manifest["format"], manifest["seeds"], manifest["settings"]["model.hidden"]) == (
        2,
        [0, 1],
        32,
    )
    assert manifest["environments"][0]["versions"]["jax"] == jax.__version__
    assert run.params["contents"]["kernel"].shape == (2, 128, 16)
    assert not np.allclose(*run.params["joint"]["kernel"])
    assert run.batch_confusions.shape == (2, 450, 5, 5)
    assert (run.confusions("ood-both").sum(axis=-1) == 30).all()  # no padding is counted
    assert (run.confusions("train").sum(axis=-1) == 1200).all()  # each scene once an epoch
    assert "validation" in run._repr_html_()


def test_predictions_recordings_and_metrics_agree(run):
    loaded, scenes = zsc.load(run.folder), run.scenes("ood-both")
    counts = loaded.predict(scenes.images(), scenes.fixations)
    final = run.final[run.final.split == "ood-both"]
    np.testing.assert_allclose((counts == scenes.count).mean(axis=1), final.accuracy)
    np.testing.assert_allclose(np.sign(counts - scenes.count).mean(axis=1), final.bias)
    recording = loaded.record("ood-both", seed=1)
    assert recording.activity.shape == (150, 12, 32)
    np.testing.assert_array_equal(recording.trials["predicted"], counts[1])
    assert loaded.record("ood-both", 1, untrained=True).trials["correct"].mean() < 0.3
    bytes_ = np.uint8(np.round(scenes.images().clip(0, 1) * 255))
    assert (loaded.predict(bytes_, scenes.fixations) == counts).mean() > 0.9
    with pytest.raises(ZscError, match=r"\(48, 42\), not \(42, 48\)"):
        loaded.predict(np.zeros((1, 42, 48)), np.zeros((1, 12, 2)))
    with pytest.raises(ZscError, match="no finished seed 5"):
        loaded.record(seed=5)


def test_a_users_scenes_and_network_come_through_the_same_doors(run):
    ours = run.scenes("ood-both")
    users = zsc.stimuli.ImageScenes(ours.images(), {"Count": ours.count}, ours.fixations)
    expected, found = (run.record(scenes, layer="map_logits") for scenes in ("ood-both", users))
    np.testing.assert_allclose(found.activity, expected.activity, atol=1e-4)
    np.testing.assert_array_equal(found.fixations, ours.fixations / (42, 48))
    assert found.shape == (150, 12, 36) and found.trials.correct.equals(expected.trials.correct)

    rows = zsc.analysis.record(lambda scenes: {"rows": scenes.images().mean(axis=2)}, ours, "rows")
    assert rows.shape == (150, 48) and rows.trials["count"].tolist() == ours.count.tolist()
    with pytest.raises(ZscError, match=r"choose from .*joint.*number_logits$"):
        run.record(layer="v1")
    with pytest.raises(ZscError, match="each scene's count"):
        run.record(zsc.stimuli.ImageScenes(ours.images(), fixations=ours.fixations))


def test_more_seeds_train_only_the_new_ones(run, copy, tmp_path, capsys):
    before = stamps(copy / "seeds")
    more = sweep(copy, seeds=3)
    assert "quick recipe, 3 seeds, on CPU" in capsys.readouterr().out.splitlines()[0]
    assert more.seeds == [0, 1, 2] and before.items() < stamps(copy / "seeds").items()
    alone = sweep(tmp_path / "alone", seeds=[2])
    chex.assert_trees_all_equal(jax.tree.map(lambda x: x[2:], more.params), alone.params)


def test_a_seed_copied_in_counts_only_if_it_belongs(run, copy, tmp_path):
    other = sweep(tmp_path / "other", seeds=[2], **{"train.learning_rate": 0.02})
    for source, fault in [
        (other.folder / "seeds/2", "with other"),
        (copy / "seeds/0", "as seed 0"),
    ]:
        shutil.copytree(source, copy / "seeds/2")
        for call in (zsc.load, sweep):
            with pytest.raises(ZscError, match=f"seeds/2 was trained {fault}"):
                call(copy)
        shutil.rmtree(copy / "seeds/2")
    shutil.copytree(sweep(tmp_path / "same", seeds=[2]).folder / "seeds/2", copy / "seeds/2")
    assert sweep(copy, seeds=3).seeds == zsc.load(copy).seeds == [0, 1, 2]
    assert set(pd.read_parquet(copy / "metrics.parquet").seed) == {0, 1, 2}


def test_another_config_or_a_strangers_folder_is_never_overwritten(copy, tmp_path):
    before = stamps(copy)
    with pytest.raises(ZscError, match=r"train\.epochs is 3 there, 4 here"):
        sweep(copy, **{"train.epochs": 4})
    assert stamps(copy) == before
    with pytest.raises(ZscError, match="not from a run"):
        sweep(tmp_path)


def test_an_interrupted_sweep_ends_bit_identical(run, tmp_path, monkeypatch):
    advance = Block.advance

    def interrupted(block):
        if block.step >= 210:  # the middle of the second epoch
            raise KeyboardInterrupt
        return advance(block)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(loop, "SAVING_SHARE", 1e9)
        patch.setattr(Block, "advance", interrupted)
        sweep(tmp_path)
    seeds = [RunFolder(tmp_path).seed(seed, run.config) for seed in (0, 1)]
    assert max(seed.step for seed in seeds) == 210
    with pytest.raises(ZscError, match="has finished"):
        zsc.load(tmp_path)
    assert {path.suffix for path in tmp_path.glob("seeds/*/step-*")} == {".npz"}
    resumed = sweep(tmp_path)
    chex.assert_trees_all_equal(resumed.params, run.params)
    pd.testing.assert_frame_equal(resumed.metrics, run.metrics, check_exact=True)


def test_a_sweep_stops_at_its_time_limit_and_ends_bit_identical(run, tmp_path, monkeypatch):
    advance, late = Block.advance, []
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + 3600 * len(late))

    def slow(block):
        if block.step >= 210:
            late.append(block.step)
            time.sleep(0.3)
        return advance(block)

    with monkeypatch.context() as patch, pytest.raises(zsc.OutOfTime, match="same command"):
        patch.setattr(deadline, "time", clock)
        patch.setattr(Block, "advance", slow)
        zsc.sweep("simple", recipe="quick", seeds=2, out=tmp_path, overrides=SMALL, time_limit=30)
    assert 210 < max(RunFolder(tmp_path).seed(seed, run.config).step for seed in (0, 1)) < 450
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    resumed = sweep(tmp_path)
    chex.assert_trees_all_equal(resumed.params, run.params)
    pd.testing.assert_frame_equal(resumed.metrics, run.metrics, check_exact=True)


def test_a_seed_in_a_block_trains_as_it_does_alone_beside_a_nan(run):
    job = sweep_job("simple", "dual-stream", "quick", [1], None, SMALL)
    data = place({"train": Encoder(job.config).arrays(run.scenes("train"))})

    def losses(*seeds):
        block = Block(job.learner, data, list(seeds))
        block.advance()
        return [snapshot.scores["train/loss"] for snapshot in block.snapshots()]

    rates = Rates.of(job.config.train)
    poisoned = Seed(7, rates._replace(learning_rate=np.float32("nan")))
    broken, together, other = losses(poisoned, Seed(1, rates), Seed(0, rates))
    (alone,) = losses(Seed(1, rates))
    assert np.isnan(broken[1:]).all()
    np.testing.assert_allclose(together[:10], alone[:10], rtol=1e-3)
    assert not np.allclose(other[:10], alone[:10], rtol=1e-2)


def test_a_grid_shares_one_program_and_reports_divergence(run, tmp_path, capsys, monkeypatch):
    decays = [run.config.train.weight_decay, 100]
    values = {
        "train.weight_decay": decays,
        "train.learning_rate": [run.config.train.learning_rate, 1000],
    }
    traced, advance = [], Learner.advance
    monkeypatch.setattr(Learner, "advance", lambda *a: traced.append(1) or advance(*a))
    blocks._programs.cache_clear()
    table = zsc.grid("simple", values, recipe="quick", seeds=1, out=tmp_path, overrides=SMALL)
    blocks._programs.cache_clear()
    assert len(traced) == 1
    assert "seeds [0] of simple-dual-stream-quick" in capsys.readouterr().out
    runs = [zsc.load(folder) for folder in table.run.unique()]
    assert len(runs) == 4 and runs[0].diverged == [] and runs[-1].diverged == [0]
    assert runs[-1].summary().loc["validation", "mean"] == pytest.approx(0.2)
    pd.testing.assert_frame_equal(runs[0].metrics, run.metrics[run.metrics.seed == 0])


def test_running_out_of_memory_shrinks_the_block(run, tmp_path, monkeypatch, capsys):
    failed = []

    saved_block = fitting._SavedBlock

    def block(learner, data, folders):
        assert not any(reference() for reference in failed)
        made = saved_block(learner, data, folders[:1])
        if len(folders) > 1:
            failed.append(weakref.ref(made))
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: out of memory")
        return made

    monkeypatch.setattr(fitting, "plan", lambda *_: (8, 1))
    monkeypatch.setattr(fitting, "_SavedBlock", block)
    pd.testing.assert_frame_equal(sweep(tmp_path).metrics, run.metrics)
    assert "Out of memory" in capsys.readouterr().out


def test_a_users_gaze_function_is_saved_with_the_run(tmp_path):
    def first_item(rng, items, glimpses):
        return np.tile(items[0], (glimpses, 1))

    sweep(tmp_path, seeds=1, **{"data.gaze": first_item})
    fixations = zsc.load(tmp_path).record("validation").fixations
    assert np.ptp(fixations, axis=1).max() == 0 and len(np.unique(fixations[:, 0], axis=0)) > 30
    with pytest.raises(ZscError, match="other fixations"):
        sweep(tmp_path, **{"data.gaze": lambda rng, items, glimpses: rng.random((glimpses, 2))})
    with pytest.raises(ZscError, match="unit square"):
        sweep(tmp_path, **{"data.gaze": lambda rng, items, glimpses: np.full((glimpses, 2), 21)})

    path, gaze = tmp_path / "gaze.npz", RunFolder(tmp_path).gaze()
    for damage in (
        lambda: path.write_bytes(path.read_bytes()[:1000]),
        lambda: path.write_bytes(b""),
        lambda: np.savez(path, **{split: 1 - points for split, points in gaze.items()}),
        path.unlink,
    ):
        damage()
        with pytest.raises(ZscError, match=r"gaze\.npz is missing, damaged or from another run"):
            zsc.load(tmp_path).record("validation")


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_damage_and_newer_formats_are_named(copy):
    largest = max(
        (copy / "seeds/1").glob("step-*/params.*/*"), key=lambda path: path.stat().st_size
    )
    largest.write_bytes(largest.read_bytes()[:100])
    with pytest.raises(ZscError, match="1 is damaged"):
        _ = zsc.load(copy).params
    shutil.rmtree(copy / "seeds/1")
    with pytest.warns(UserWarning, match=r"seeds \[1\] are unfinished"):
        assert zsc.load(copy).seeds == [0]
    (copy / "manifest.json").write_text('{"format": 3}')
    with pytest.raises(ZscError, match="format 3"):
        zsc.load(copy)


def test_saving_and_loading_work_inside_an_event_loop_as_in_jupyter(run, tmp_path):
    async def cell():
        return zsc.load(sweep(tmp_path, seeds=1).folder).params

    chex.assert_trees_all_equal(asyncio.run(cell()), jax.tree.map(lambda x: x[:1], run.params))


def test_a_checkpoint_that_would_not_fit_leaves_the_last_one(run, copy, monkeypatch):
    folder = RunFolder(copy).seed(0, run.config)
    saved = folder.load()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(ZscError, match=r"a checkpoint needs [\d.]+ kB of disk .* has 1.0 kB free"):
        folder.save_result(saved._replace(step=saved.step + 1))
    chex.assert_trees_all_equal(zsc.load(copy).params, run.params)


def test_a_seed_is_trained_by_one_process_at_a_time(copy):
    with (
        exclusive(copy / "seeds/2"),
        pytest.raises(ZscError, match="another process"),
    ):
        sweep(copy, seeds=3)


def test_the_cache_is_keyed_by_every_setting_and_heals():
    config = resolve("simple", overrides={"data.train_size": 20})
    scenes = split_scenes(config.data, "train")
    changes = {"noise": 0.1, "seed": 1, "glimpses": 8, "gaze": "uniform", "train_size": 21}
    changes |= {"letters": "BC", "luminances": (0.1, 0.7), "grid": 5, "fixed_share": 0.5}
    others = [split_scenes(evolve(config.data, **{k: v}), "train") for k, v in changes.items()]
    assert len({cache.entry(s, "contents") for s in [scenes, *others]}) == len(changes) + 1

    first = Encoder(config).arrays(scenes)["contents"]
    assert isinstance(first, np.memmap)
    expected, path = np.array(first), cache.entry(scenes, "contents128")
    for keep in (2000, 50, 0):
        path.write_bytes(path.read_bytes()[:keep])
        np.testing.assert_array_equal(Encoder(config).arrays(scenes)["contents"], expected)


def test_a_job_too_large_is_refused_with_its_size(tmp_path):
    with pytest.raises(ZscError, match=r"needs [\d,.]+ TB"):
        sweep(
            tmp_path / "run",
            **{"model.cells": 0, "data.train_size": 2_000_000, "data.glimpses": 256},
        )
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simpel"], "choose from simple, distracters"),
        (["simple", "--model", "rnn"], "choose from dual-stream, no-map"),
        (["simple", "--set", "epochs"], "KEY=VALUE"),
        (["simple", "--set", "train.epochs=-1"], "from 1 to 100,000"),
        (["simple", "--seeds", "0"], "from 1 to 10,000"),
        (["simple", "--time-limit", "0"], "minutes above 0"),
    ],
)
def test_a_bad_command_gets_one_line_and_no_folder(arguments, message, tmp_path):
    command = [sys.executable, "-m", "zsc", "sweep", *arguments, "--out", tmp_path / "run"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and result.stdout == ""
    (line,) = result.stderr.splitlines()
    assert message in line and not (tmp_path / "run").exists()
