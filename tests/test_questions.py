"""What a finished run can be asked: changed scenes, images alone, lesions and comparisons."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from PIL import Image
from test_sweep import SMALL, stamps
from typer.testing import CliRunner

import zsc
from zsc import ZscError
from zsc.cli import app
from zsc.counting.runs import forward
from zsc.stimuli import ImageScenes, look, make_scenes, splits

NETWORK = """
import flax.linen as nn
from pathlib import Path
from zsc.models import Counter

Path(__file__).with_suffix(".ran").touch()

class Net(Counter):
    settings = {"model.contents": "none", "train.epochs": 1}

    @nn.compact
    def __call__(self, batch, train=False, every=False):
        hidden = self.named("pool", nn.relu(nn.Dense(8)(batch["positions"])).max(axis=0))
        return self.read_out(hidden, hidden)
"""


def command(*words):
    result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "trained"
    return zsc.sweep("simple", recipe="quick", seeds=3, out=folder, overrides=SMALL)


def test_unchanged_scenes_score_as_in_training(run):
    table = run.evaluate(split=["validation", "ood-both"]).set_index(["seed", "split"]).accuracy
    np.testing.assert_allclose(table, run.final.set_index(["seed", "split"]).accuracy[table.index])


def test_changes_are_crossed_and_reach_the_scenes(run):
    changes = {"data.noise": [0.05, 2], "Count": ["1", 4], "data.letters": ["kn"]}
    compiled = forward.counts._cache_size()
    table = run.evaluate(changes, split="ood-both")
    assert forward.counts._cache_size() <= compiled + 1
    assert list(table) == ["seed", "split", "data.noise", "data.count", "data.letters", "accuracy"]
    assert len(table) == 3 * 4
    data = evolve(splits(run.config.data)["ood-both"], letters="KN", min_count=4, max_count=4)
    for noise, rows in table[table["data.count"] == 4].groupby("data.noise"):
        scenes = make_scenes(evolve(data, noise=noise), "ood-both", 150)
        by_hand = (run.predict(scenes.images(), scenes.fixations) == 4).mean(axis=1)
        np.testing.assert_allclose(rows.accuracy, by_hand)
    gaze = run.evaluate({"data.gaze": ["items", "uniform"]}).groupby("data.gaze").accuracy.mean()
    assert gaze["items"] > gaze["uniform"] + 0.25


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model.hidden": [8]}, "model.hidden cannot change without retraining"),
        ({"data.grid": [5]}, "data.grid cannot change without retraining"),
        ({"data.max_count": [6]}, "a count of 6 needs retraining"),
        ({"data.nose": [0]}, "did you mean data.noise"),
        ({"data.noise": 0.1}, "needs a list"),
        ({"data.noise": []}, "combinations"),
        ({"noise": [0], "data.noise": [1]}, "given twice"),
        ({"count": [2], "max_count": [3]}, "leave one out"),
        ({"data.gaze": ["custom"]}, "no custom fixations"),
        ({"data.luminances": [0.5]}, "two different values"),
        ({"data.test_letters": ["K"]}, "validation does not show"),
    ],
)
def test_changes_that_cannot_work_are_refused(run, changes, cause):
    with pytest.raises(ZscError, match=cause):
        run.evaluate(changes, split="validation")


def test_images_alone_are_counted_at_any_size(run):
    scenes = run.scenes("validation")
    images = scenes.images()
    counts = run.predict(images)
    np.testing.assert_array_equal(counts, run.predict(images, look(images)))
    assert (counts == scenes.count).mean() > 0.5
    enlarged = images.repeat(3, axis=1).repeat(3, axis=2)[..., None].repeat(3, axis=3)
    assert (run.predict(enlarged) == scenes.count).mean() > 0.5
    recording = run.record(ImageScenes(images, {"count": scenes.count}), seed=1, layer="joint")
    assert recording.activity.shape == (150, 12, 32)
    np.testing.assert_array_equal(recording.trials.predicted, counts[1])


def test_a_lesion_holds_units_at_zero_through_the_recurrence(run):
    before = stamps(run.folder)
    lesioned = run.lesion({0: [3], 1: range(10), 2: []})
    edited = zsc.load(run.folder)
    edited.params["recurrent"]["kernel"][1, :, :10] = edited.params["recurrent"]["bias"][1, :10] = 0
    for ours, by_hand in zip(lesioned.outputs(seed=1), edited.outputs(seed=1), strict=True):
        np.testing.assert_allclose(ours, by_hand, atol=1e-6)
    assert not lesioned.record(seed=1).activity[..., :10].any()
    assert run.record(seed=1).activity[..., :10].all()
    np.testing.assert_array_equal(lesioned.outputs(seed=2).hidden, run.outputs(seed=2).hidden)
    assert lesioned.lesion([20]).silenced["hidden"].sum(axis=1).tolist() == [2, 11, 1]
    assert stamps(run.folder) == before
    with pytest.raises(ZscError, match="no training history"):
        _ = lesioned.metrics


def test_a_lesion_is_scored_afresh_and_beside_random_ones(run):
    silent = run.lesion(range(run.layers["joint"]), layer="joint")
    assert silent.summary()["mean"].tolist() == pytest.approx([0.2] * 4)
    some = run.lesion(np.arange(32) < 20)
    assert some.random().silenced["hidden"].sum(axis=1).tolist() == [20] * 3
    assert (some.random(0).silenced["hidden"] != some.random(1).silenced["hidden"]).any()
    means = some.against_random(2).groupby("lesion").accuracy.mean()
    assert means["none"] == pytest.approx(run.summary().loc["ood-both", "mean"])
    assert means["chosen"] == pytest.approx(some.evaluate().accuracy.mean())
    assert means["none"] > means["random"] != means["chosen"]
    for units, layer, cause in (([32], "hidden", "below 32"), ([0], "v1", "choose from")):
        with pytest.raises(ZscError, match=cause):
            run.lesion(units, layer)


def test_the_test_command_saves_a_table_and_a_figure(run, tmp_path):
    words = ["--vary", "noise=0.05,1", "--vary", "data.letters=B,F", "--out", tmp_path]
    output = command("test", run.folder, *words)
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert len(summary) == 4 and ((summary.low < summary["mean"]) & (summary.seeds == 3)).all()
    assert summary.seen.tolist()[:2] == ["counter saw letters B", "new to every layer"]
    assert f"{100 * summary['mean'][0]:.1f} ±" in output
    assert (tmp_path / "accuracy-ood-both.png").exists()


def test_the_count_command_reads_files_of_several_sizes(run, tmp_path):
    images = (run.scenes("validation").images(0, 2).clip(0, 1) * 255).astype(np.uint8)
    Image.fromarray(images[0]).save(tmp_path / "=a.png")
    Image.fromarray(images[1]).convert("RGB").resize((420, 480), 0).save(tmp_path / "b.bmp")
    words = ["count", run.folder, tmp_path, "--out", tmp_path / "counts.csv"]
    command(*words, "--draw", tmp_path / "paths.svg")
    table = pd.read_csv(tmp_path / "counts.csv")
    by_seed = table.filter(like="seed_")
    np.testing.assert_array_equal(by_seed.iloc[0], run.predict(images[:1])[:, 0])
    assert table["count"].tolist() == by_seed.mode(axis=1)[0].tolist()
    assert ">b.bmp</text>" in (tmp_path / "paths.svg").read_text()
    with pytest.raises(ZscError, match="exists"):
        command(*words)


def test_runs_are_compared_and_a_copy_differs_in_nothing(run, tmp_path):
    copy = shutil.copytree(run.folder, tmp_path / "copy")
    same = zsc.compare([run, copy])
    assert same.settings.empty and set(same.tests.verdict) == {"undecided"}
    assert set(same.tests.p) == {1}

    values = {"train.learning_rate": [1e-9, 0.01]}
    table = zsc.grid("simple", values, recipe="quick", seeds=3, out=tmp_path, overrides=SMALL)
    folders = table.run.unique()
    assert folders[0].endswith("simple-dual-stream-quick,train.learning_rate=1e-09")
    tests = zsc.compare(folders).tests
    assert set(tests.verdict) == {"holds"} and set(tests.p) == {0.25} and set(tests.pairs) == {3}
    assert tests["first"].str.endswith("=0.01").all()
    assert "train.learning_rate   1e-09   0.01" in command("compare", *folders)

    command("report", tmp_path, "--format", "PDF")
    assert b"/FontFile2" in (tmp_path / "figures-pdf/accuracy.pdf").read_bytes()  # TrueType text
    drawn = pd.read_csv(tmp_path / "figures-pdf/accuracy.data.csv").query("label == 'ood-both'")
    assert drawn.x.tolist() == [1e-9, 0.01]
    assert drawn.y.iloc[1] == pytest.approx(run.summary().loc["ood-both", "mean"])


def test_a_class_from_a_file_is_run_again_only_for_a_user_who_named_it(
    tmp_path, monkeypatch, own_names
):
    (tmp_path / "my net.py").write_text(NETWORK)
    ran, folder = tmp_path / "my net.ran", tmp_path / "runs"
    (tmp_path / "study.toml").write_text('[[condition]]\ntask = "simple"\nmodel = "my net.py:Net"')
    sizes = {"data.train_size": 50, "data.test_size": 10}
    (run,) = zsc.study(tmp_path / "study.toml", "quick", 1, folder, sizes).runs.values()
    assert run.config.model_name == "my-net-net" and run.config.train.epochs == 1
    assert not run.lesion([1], "pool").record(layer="pool").activity[:, 1].any()

    ran.unlink()
    code = f"import zsc; run = zsc.load({str(run.folder)!r}); print(len(run.final), run.layers)"
    assert "'pool': 8" in subprocess.check_output([sys.executable, "-c", code], text=True)
    assert ran.exists()

    ran.unlink()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    theirs = zsc.load(run.folder)
    assert len(theirs.final) == 5
    with pytest.raises(ZscError, match="zsc allow"):
        theirs.evaluate()
    assert not ran.exists()
    command("allow", f"{tmp_path}/my net.py:Net")
    assert len(theirs.evaluate()) == 1


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("net.py", "name the class too"),
        ("absent.py:Net", "no file"),
        ("net.py:Other", "no subclass"),
        ("broken.py:Net", "fails at line 2: NameError"),
    ],
)
def test_a_file_without_the_class_is_refused(tmp_path, monkeypatch, model, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.py").write_text(NETWORK)
    (tmp_path / "broken.py").write_text("\nmisspelt")
    with pytest.raises(ZscError, match=cause):
        zsc.sweep("simple", model)
