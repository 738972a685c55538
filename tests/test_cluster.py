"""What reaches SLURM through submitit, with stand-ins for its commands. slurm.sh has a real one."""

import os
import pickle
import signal
import time

import pytest
from typer.testing import CliRunner

import zsc
from zsc import ZscError, deadline
from zsc.cli import app
from zsc.training import cluster, sbatch

pytest.importorskip("submitit")


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """A SLURM that keeps the script, and loses the job. Call it to replace a command."""

    def command(name, text):
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    (tmp_path / "study.toml").write_text('seeds = 2\n[[condition]]\ntask = "simple"')
    command("sbatch", 'cp "$1" script; echo Submitted batch job 7')
    command("srun", "")
    command("squeue", "")
    return command


def study(**options):
    zsc.study("study.toml", out="out", slurm=zsc.Slurm(options, seeds_per_job=1))


@pytest.mark.parametrize(
    ("options", "lines", "absent"),
    [
        ([], ["--time=60", "--cpus-per-task=4", "--requeue"], "--gpus"),
        (["gpus=1", "time=02:00:00"], ["--gpus=1", "--time=120"], "--gpus-per"),
        (["gpus=1", "cpus-per-gpu=6"], ["--cpus-per-gpu=6"], "cpus-per-task"),
        (["--job-name=a b", "exclusive"], ["--job-name='a b'", "--exclusive"], "name=zsc"),
        (["mem=0", "no-requeue"], ["--mem=0", "--no-requeue"], "--requeue"),
        (["mem_gb=8", "timeout_min=9"], ["--mem=8G", "--time=9"], "mem-gb"),
        (["setup=module load cuda", "setup=A=1"], ["module load cuda\nA=1"], "--setup"),
        (["use-srun=false", "signal-delay-s=200"], ["--signal=USR2@200"], "srun --"),
    ],
)
def test_options_reach_the_batch_script(slurm, tmp_path, options, lines, absent):
    typed = [f"--sbatch={option}" for option in options]
    result = CliRunner().invoke(app, ["study", "study.toml", "--slurm", *typed])
    assert "1 of 1 jobs failed (the first was cancelled" in str(result.exception)
    script = (tmp_path / "script").read_text().replace("#SBATCH ", "")
    assert all(f"\n{line}\n" in script for line in lines) and absent not in script


@pytest.mark.parametrize(
    ("typed", "minutes"),
    [(90, 90), ("90:01", 91), ("2:00:00", 120), ("1-2", 1560), ("1-0:30", 1470), ("UNLIMITED", 0)],
)
def test_every_form_of_a_time(typed, minutes):
    assert sbatch.parameters({"time": typed})["time"] == minutes


def test_which_options_ask_for_a_gpu():
    asking = ["gpus=1", "gpus=a100:2", "gres=gpu", "gres=tmp:10,gpu:v100:1", "gpus-per-task=1"]
    others = ["gpus=0", "gres=gpu:0", "gres=tmp:1", "partition=gpu", "mem-per-gpu=8G"]
    found = [text for text in asking + others if zsc.Slurm(sbatch.parse_options([text])).gpu]
    assert found == asking


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"time": "2h"}, "HH:MM:SS"),
        ({"time": "02:00"}, "3 minutes or more, not 2"),
        ({"nodes": 2}, "one process"),
        ({"output": "log"}, "cannot be set"),
        ({"p": "gpu"}, "long name"),
        ({"comment": "a\nb"}, "one line"),
        ({"array_parallelism": "many"}, "whole number"),
    ],
)
def test_a_bad_option_submits_nothing(slurm, tmp_path, options, cause):
    with pytest.raises(ZscError, match=cause):
        study(**options)
    assert not (tmp_path / "script").exists()


def test_slurms_refusal_is_passed_on(slurm):
    slurm("sbatch", "echo 'sbatch: unrecognized option --partiton' >&2; exit 1")
    with pytest.raises(ZscError, match=r"SLURM refused.*--partiton"):
        study(partiton="a")


def test_the_same_command_waits_for_queued_jobs_before_it_submits_again(slurm, tmp_path):
    with pytest.raises(ZscError, match="2 of 2 jobs failed"):
        study()
    slurm("squeue", "echo asked >>calls; [ $(wc -l <calls) -gt 2 ] || echo 7")
    slurm("sbatch", "echo submitted >>calls; echo Submitted batch job 8")
    with pytest.raises(ZscError, match="2 of 2 jobs failed"):
        study()
    assert (tmp_path / "calls").read_text().split() == ["asked"] * 3 + ["submitted", "asked"]


def test_a_job_that_asked_for_a_gpu_stops_without_one(slurm, tmp_path, monkeypatch):
    with pytest.raises(ZscError):
        study(gpus=1)
    element = pickle.loads(next(tmp_path.glob("out/slurm/*_submitted.pkl")).read_bytes()).function
    assert element.work.args[0].config.recipe == "paper"
    monkeypatch.setattr("zsc.devices.on_cpu", lambda: True)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(ZscError, match="a GPU is expected"):
        element()


@pytest.mark.parametrize(
    ("sent", "expected"), [(signal.SIGUSR2, ["saved", "requeued"]), (signal.SIGTERM, ["saved"])]
)
def test_a_job_saves_before_it_is_requeued(sent, expected):
    events = []

    def train():
        try:
            signal.raise_signal(sent)
            time.sleep(10)
        finally:
            events.append("saved")

    previous = signal.signal(signal.SIGUSR2, lambda *_: events.append("requeued"))
    try:
        with pytest.raises(SystemExit, match=str(deadline.EXIT_STATUS)):
            cluster._Element(train, False)()
    finally:
        signal.signal(signal.SIGUSR2, previous)
    assert events == expected
