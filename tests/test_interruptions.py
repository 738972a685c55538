"""Real signals, full disks and rival processes. ZSC_KILLS=100 tries harder."""

import multiprocessing
import os
import random
import re
import resource
import shutil
import signal
import sys
import time
from collections import Counter

import chex
import numpy as np
import pandas as pd
import pytest

import zsc

SETTINGS = {"data.train_size": 1200, "data.test_size": 40, "data.grid": 3, "data.glimpses": 7}
SETTINGS |= {"model.hidden": 8, "train.epochs": 6, "train.batch_size": 10}
SETTINGS |= {"ventral.scenes": 400, "ventral.maps": 2, "ventral.strides": 3, "ventral.hidden": 4}
SETTINGS |= {"pretrain.epochs": 2, "pretrain.batch_size": 16, "train.optimizer": "amsgrad"}
SETTINGS |= {"pretrain.optimizer": "amsgrad", "train.schedule": "constant"}
SETTINGS |= {"model.cells": 64, "ventral.templates": 8}

KILLS = int(os.environ.get("ZSC_KILLS", 3))
SIGNALS = [signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGKILL]
STAGES = {  # each with the file that ends it
    "pretraining": "run/ventral.safetensors",
    "building stimuli": "run/seeds/0/.lock",
    "training": "run/metrics.parquet",
    "drawing": "run/curves.png",
}

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["zsc.counting.api", "zsc.cli", "orbax.checkpoint", "chex", "pytest"]
)


def sweep(seeds=2):
    options = ["--recipe=quick", f"--seeds={seeds}", "--out=run"]
    return ["sweep", "distracters", *options, *(f"--set={k}={v}" for k, v in SETTINGS.items())]


def command_line(
    words, folder, programs, devices=1, stop_at=None, kill_after=None, largest_file=None
):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
    import jax

    from zsc.cli import main
    from zsc.training import blocks, loop

    jax.config.update("jax_num_cpu_devices", devices)
    jax.config.update("jax_compilation_cache_dir", str(programs))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    os.chdir(folder)
    os.environ["ZSC_CACHE"] = "cache"
    loop.CHECKPOINT_SECONDS = 0.05
    loop.SAVING_SHARE = 1
    if largest_file:  # a write past this size fails as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    if stop_at:
        advance = blocks.Block.advance

        def stopping(block):
            if block.learner.size == SETTINGS["data.train_size"] and block.step == stop_at:
                signal.raise_signal(signal.SIGTERM)  # on this thread, as the kernel may choose
                time.sleep(1)
            return advance(block)

        blocks.Block.advance = stopping
    if kill_after:  # as soon as such a file exists
        loop.CHECKPOINT_SECONDS, advance = 0, blocks.Block.advance

        def dying(block):
            if list(folder.glob(kill_after)):
                signal.raise_signal(signal.SIGKILL)
            return advance(block)

        blocks.Block.advance = dying
    if not largest_file:
        sys.stdout = (folder / "output").open("w")
    sys.argv = ["zsc", *words]
    try:
        main()
    except SystemExit as stop:
        if isinstance(stop.code, str):
            (folder / "message").write_text(stop.code)
        raise


def start(*arguments, **options):
    process = PROCESSES.Process(target=command_line, args=arguments, kwargs=options)
    process.start()
    return process


def attempt(*arguments, patience=300, how=signal.SIGKILL, **options):
    """The exit status of a command that is sent `how` if it outlasts `patience` seconds."""
    process = start(*arguments, **options)
    process.join(patience)
    if process.is_alive():
        os.kill(process.pid, how)
        process.join()
    return process.exitcode


def harassed(words, parent, programs, kills, seconds, killed=lambda folder: None):
    """Folders in which a command was killed at random and repeated until it finished."""
    rng, signals = random.Random(0), [SIGNALS[kill % len(SIGNALS)] for kill in range(kills)]
    least = seconds / 100
    while signals:
        assert seconds > least, f"{signals[-1].name} does not stop the command"
        folder = parent / str(len(signals))
        folder.mkdir(exist_ok=True)
        while signals:
            how = signals[-1]
            status = attempt(words, folder, programs, patience=rng.uniform(0, seconds), how=how)
            seconds *= 1.05 if status else 0.7  # settles at about seven kills a folder
            if not status:
                break
            assert status in (-how, 130 if how == signal.SIGINT else 75)
            signals.pop()
            killed(folder)
        else:
            assert attempt(words, folder, programs) == 0
        yield folder
        shutil.rmtree(folder)


def assert_identical(folder, expected):
    run = zsc.load(folder / "run")
    chex.assert_trees_all_equal((run.params, run.ventral), (expected.params, expected.ventral))
    saved = pd.read_parquet(folder / "run/metrics.parquet")
    pd.testing.assert_frame_equal(saved, expected.metrics, check_exact=True)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    began = time.monotonic()
    assert attempt(sweep(), folder, folder / "programs") == 0
    return zsc.load(folder / "run"), folder / "programs", time.monotonic() - began


def test_killed_at_random_a_sweep_ends_bit_identical(unbroken, tmp_path):
    expected, programs, seconds = unbroken
    stages = Counter()

    def note_stage(folder):
        stages[next((s for s, path in STAGES.items() if not (folder / path).exists()), "end")] += 1

    for folder in harassed(sweep(), tmp_path, programs, KILLS, seconds / 6, note_stage):
        assert_identical(folder, expected)
    print(f"Killed while: {dict(stages)}")
    assert stages.total() == KILLS and stages["end"] < KILLS
    if KILLS >= 100:
        assert stages.keys() >= STAGES.keys()


@pytest.mark.parametrize("stage", ["pretraining", "training"])
def test_killed_in_the_middle_a_sweep_goes_on_from_its_checkpoint(unbroken, tmp_path, stage):
    expected, programs, _ = unbroken
    saved = {"pretraining": "cache/ventral/*/step-*.npz", "training": "run/seeds/*/step-*.npz"}
    assert attempt(sweep(), tmp_path, programs, kill_after=saved[stage]) == -signal.SIGKILL
    assert not (tmp_path / STAGES[stage]).exists()
    assert attempt(sweep(), tmp_path, programs) == 0
    assert "resuming at" in (tmp_path / "output").read_text()
    assert_identical(tmp_path, expected)


def test_killed_at_random_an_analysis_ends_with_the_same_files(unbroken, tmp_path):
    run, programs, _ = unbroken
    words = ["analyze", str(run.folder), "--halvings=2", "--out=analysis"]

    def files(folder):
        return {path.name: path.read_bytes() for path in (folder / "analysis").iterdir()}

    began = time.monotonic()
    assert attempt(words, tmp_path, programs) == 0
    seconds = time.monotonic() - began
    for folder in harassed(words, tmp_path, programs, max(1, KILLS // 10), 0.7 * seconds):
        assert files(folder) == files(tmp_path)


def test_a_full_disk_is_named_and_loses_nothing(unbroken, tmp_path):
    expected, programs, _ = unbroken

    def refusal(largest_file):
        assert attempt(sweep(), tmp_path, programs, largest_file=largest_file) == 1
        assert not list(tmp_path.rglob(".partial-*"))
        return (tmp_path / "message").read_text()

    assert refusal(500) == "error: could not write run/manifest.json: File too large"
    assert re.match("error: could not write .*stimuli.*: File too large", refusal(50_000))
    assert attempt(sweep(), tmp_path, programs, stop_at=30) == 75
    assert re.match("error: could not (write|save) .*run/seeds/", refusal(4000))
    assert attempt(sweep(), tmp_path, programs) == 0
    assert_identical(tmp_path, expected)


@pytest.mark.parametrize("blocked", ["run/seeds", "cache"])
def test_a_folder_that_cannot_be_made_is_named(unbroken, tmp_path, blocked):
    """A file stands in the way, since permissions do not stop tests that run as root."""
    run, programs, _ = unbroken
    shutil.copytree(run.folder, tmp_path / "run", ignore=shutil.ignore_patterns("seeds"))
    (tmp_path / blocked).write_text("mine")
    assert attempt(sweep(), tmp_path, programs) == 1
    assert blocked in (tmp_path / "message").read_text()
    assert (tmp_path / blocked).read_text() == "mine"


def test_two_processes_share_one_run_and_one_empty_cache(unbroken, tmp_path):
    expected, programs, _ = unbroken
    both = [start([*sweep(1), f"--first-seed={seed}"], tmp_path, programs) for seed in (0, 1)]
    for process in both:
        process.join()
    assert [process.exitcode for process in both] == [0, 0]
    assert_identical(tmp_path, expected)


def test_a_run_stopped_on_two_devices_resumes_on_one(unbroken, tmp_path):
    expected, programs, _ = unbroken
    assert attempt(sweep(3), tmp_path, programs, devices=2, stop_at=150) == 75
    assert [path.name for path in tmp_path.glob("run/seeds/*/step-*")] == ["step-180.npz"] * 3
    assert attempt(sweep(3), tmp_path, programs) == 0
    run = zsc.load(tmp_path / "run")
    assert run.seeds == [0, 1, 2]
    # Rounding differs between device counts and training amplifies it, so compare the epochs
    # up to and across the change.
    ours, theirs = (r.metrics.query("seed < 2 and epoch <= 2").loss for r in (run, expected))
    np.testing.assert_allclose(ours, theirs, rtol=0.01)
    assert not np.allclose(*run.params["joint"]["kernel"][1:], atol=0.01)
