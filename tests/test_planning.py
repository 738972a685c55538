"""What `auto` chooses, the expected time, and the guard against falling back to the CPU."""

import os
import subprocess
import sys
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import pytest

import zsc
from zsc import ZscError, devices
from zsc.counting.sweeps import forecast
from zsc.counting.sweeps.planning import chosen_recipe, sweep_job
from zsc.training import speed
from zsc.zero import recipe as zero_recipe

H100, T4 = 800e12, 4e12  # the second has no bfloat16


@pytest.fixture
def card(monkeypatch, tmp_path):
    """Pretend to be on a GPU of some name and rate."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ZSC_CACHE", str(tmp_path / "cache"))

    def insert(name, rate):
        monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
        monkeypatch.setattr(devices, "describe", lambda: name)
        monkeypatch.setattr(speed, "matrix_rate", lambda: rate)

    return insert


def job(recipe="auto", seeds=20, out=None, task="simple", model="dual-stream", **overrides):
    return sweep_job(task, model, recipe, list(range(seeds)), out, overrides)


def test_auto_takes_the_papers_recipe_only_on_a_fast_card(card):
    assert chosen_recipe("auto") == "quick"
    for name, rate, recipe in [("H100", H100, "paper"), ("T4", T4, "quick")]:
        card(name, rate)
        assert chosen_recipe("auto") == zero_recipe.resolve().name == recipe
    assert chosen_recipe("paper") == "paper"


def test_a_card_keeps_its_recipe_when_it_is_busy(card):
    for rate in (H100, T4):
        card("H100", rate)
        assert chosen_recipe("auto") == "paper"


@pytest.mark.parametrize("out", [None, "mine"])
def test_the_same_command_resumes_on_a_slower_card(card, out):
    card("H100", H100)
    begun = job(out=out)
    begun.folder.enrol(begun.config, begun.seeds, {})
    card("T4", T4)
    assert (job(out=out).config, job(out=out).folder) == (begun.config, begun.folder)
    assert job(model="cnn").config.recipe == "quick"


def test_a_studys_folder_keeps_its_recipe(card, tmp_path):
    begun = job("quick", out="study/one")
    begun.folder.enrol(begun.config, begun.seeds, {})
    card("H100", H100)
    assert chosen_recipe("auto", out="study") == "quick"


def test_operations_count_loops_and_convolutions():
    def program(x, image, kernel):
        looped = jax.lax.scan(lambda x, _: (jax.jit(jnp.matmul)(x, x), None), x, length=7)[0]
        return looped, jax.lax.conv(image, kernel, (1, 1), "VALID")

    shapes = (5, 5), (2, 3, 10, 10), (4, 3, 3, 3)
    traced = jax.make_jaxpr(program)(*map(jnp.ones, shapes))
    assert forecast.operations_in([traced.jaxpr]) == 7 * 2 * 5**3 + 2 * (2 * 4 * 8 * 8) * 27


def test_the_papers_sweep_is_announced_with_its_time(card):
    card("T4", T4)
    paper = job("paper")
    operations = 20 * paper.learner.steps * forecast.step_operations(paper)
    assert operations == pytest.approx(speed.PAPER_OPERATIONS, rel=0.2)
    hours = operations / (speed.GPU_EFFICIENCY * T4) / 3600
    assert forecast.forecast([paper, paper]) == f"Expect roughly {hours:.0f} hours of training."
    assert "besides pretraining" in forecast.forecast([job("paper", task="distracters")])
    assert forecast.forecast([job("quick", seeds=1)]) is None


def test_the_time_is_printed_before_any_work(tmp_path, monkeypatch, capsys):
    def train(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("zsc.counting.api.train_jobs", train)
    with pytest.raises(KeyboardInterrupt):
        zsc.sweep("simple", recipe="paper", out=tmp_path, overrides={"data.train_size": 20_000})
    assert "Expect roughly" in capsys.readouterr().out


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="there is a GPU")
@pytest.mark.parametrize(
    ("platforms", "command"), [("cuda,cpu", "sweep simple"), ("cuda", "study fig2")]
)
def test_asking_for_a_missing_gpu_is_one_line(platforms, command, tmp_path):
    result = subprocess.run(
        [sys.executable, "-m", "zsc", *command.split(), "--out", tmp_path / "run"],
        env=os.environ | {"JAX_PLATFORMS": platforms},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 1 and result.stderr.startswith("error: a GPU is expected")
    assert result.stderr.count("\n") == 1 and not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("platforms", "wheels", "visible", "refused"),
    [
        (None, True, "0", True),
        (None, False, "0", False),
        (None, True, "", False),
        ("cpu", True, "0", False),
        ("cuda,cpu", False, "", True),
    ],
)
def test_a_card_that_jax_should_have_used(
    platforms, wheels, visible, refused, monkeypatch, tmp_path
):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Tesla T4'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(devices, "on_cpu", lambda: True)
    monkeypatch.setattr(devices, "find_spec", lambda name: wheels)
    settings = SimpleNamespace(jax_platforms=platforms)
    monkeypatch.setattr(devices, "jax", SimpleNamespace(config=settings))
    if refused:
        for begin in (zero_recipe.resolve, chosen_recipe):
            with pytest.raises(ZscError, match="a GPU is expected"):
                begin("quick")
    else:
        assert chosen_recipe("auto") == "quick"
