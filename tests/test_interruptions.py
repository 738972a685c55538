"""Real signals and other device counts, in processes of their own. ZSC_KILLS=100 tries harder."""

import multiprocessing
import os
import random
import signal
import sys
import time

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

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["zsc.api", "zsc.cli", "orbax.checkpoint", "chex", "pytest"])


def command_line(folder, programs, seeds=2, devices=1, stop_at=None):
    import jax

    from zsc.cli import main
    from zsc.runs import fitting

    jax.config.update("jax_num_cpu_devices", devices)
    jax.config.update("jax_compilation_cache_dir", str(programs))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    os.environ["ZSC_CACHE"] = str(folder / "cache")
    fitting.CHECKPOINT_SECONDS = 0.05
    if stop_at:
        advance = fitting.Block.advance

        def stopping(block):
            if block.learner.size == SETTINGS["data.train_size"] and block.step == stop_at:
                os.kill(os.getpid(), signal.SIGTERM)
                time.sleep(1)
            return advance(block)

        fitting.Block.advance = stopping
    sys.argv = ["zsc", "sweep", "distracters", "--recipe", "quick", "--seeds", str(seeds)]
    sys.argv += ["--out", str(folder / "run"), *(f"--set={k}={v}" for k, v in SETTINGS.items())]
    main()


def attempt(*arguments, patience=300, how=signal.SIGKILL, **options):
    """The exit status of a sweep that is sent `how` if it outlasts `patience` seconds."""
    process = PROCESSES.Process(target=command_line, args=arguments, kwargs=options)
    process.start()
    process.join(patience)
    if process.is_alive():
        os.kill(process.pid, how)
        process.join()
    return process.exitcode


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    start = time.monotonic()
    assert attempt(folder, folder / "programs") == 0
    return zsc.load(folder / "run"), folder / "programs", time.monotonic() - start


def test_killed_at_random_a_sweep_ends_bit_identical(unbroken, tmp_path):
    expected, programs, seconds = unbroken
    rng, wanted, kills = random.Random(0), int(os.environ.get("ZSC_KILLS", 3)), 0
    while kills < wanted:
        folder = tmp_path / str(kills)
        while kills < wanted:
            how = [signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT][kills % 4]
            status = attempt(folder, programs, patience=rng.uniform(0, seconds / 2), how=how)
            if not status:
                break
            assert status in (-how, 130)
            kills += 1
        else:
            assert attempt(folder, programs) == 0
        run = zsc.load(folder / "run")
        chex.assert_trees_all_equal((run.params, run.ventral), (expected.params, expected.ventral))
        saved = pd.read_parquet(folder / "run/metrics.parquet")
        pd.testing.assert_frame_equal(saved, expected.metrics, check_exact=True)


def test_a_run_stopped_on_two_devices_resumes_on_one(unbroken, tmp_path):
    expected, programs, _ = unbroken
    assert attempt(tmp_path, programs, seeds=3, devices=2, stop_at=150) == 130
    assert [path.name for path in tmp_path.glob("run/seeds/*/step-*")] == ["step-180"] * 3
    assert attempt(tmp_path, programs, seeds=3) == 0
    run = zsc.load(tmp_path / "run")
    assert run.seeds == [0, 1, 2]
    # Rounding differs between device counts and training amplifies it, so compare the epochs
    # up to and across the change.
    ours, theirs = (r.metrics.query("seed < 2 and epoch <= 2").loss for r in (run, expected))
    np.testing.assert_allclose(ours, theirs, rtol=0.01)
    assert not np.allclose(*run.params["joint"]["kernel"][1:], atol=0.01)
