"""The whole study at a small size, on a narrow HCNN."""

import json
import os
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from filelock import FileLock
from typer.testing import CliRunner

from zsc import ZscError, hcnn
from zsc.analysis.files.recordings import read_recording
from zsc.cli import app
from zsc.hcnn import nasr, weights
from zsc.hcnn.network import initial_weights
from zsc.zero import study as zero
from zsc.zero.folder import read_tables
from zsc.zero.page import headlines, verdicts, write_page
from zsc.zero.recipe import resolve

SIZES = {"images": 8, "wide_images": 4, "pool_images": 16, "repetitions": 2, "initialisations": 1}
pytestmark = pytest.mark.usefixtures("optimised")
RECIPE = resolve("quick", **SIZES)
LEAST = resolve("quick", images=4, wide_images=0, repetitions=0, initialisations=0)


@pytest.fixture(scope="module")
def weights_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "<b>réseau 1.safetensors"
    shapes = nasr.shapes((2, 2, 2, 4, 4, 8, 8, 18), classes=2)
    weights.write(path, initial_weights(shapes, np.random.default_rng(1), "xavier"))
    return path


@pytest.fixture(scope="module")
def network(weights_file):
    return hcnn.load(weights_file)


@pytest.fixture(scope="module")
def finished(weights_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    sizes = [f"--{name.replace('_', '-')}={size}" for name, size in SIZES.items()]
    command = ["zero", f"--network={weights_file}", "--recipe=quick", f"--out={folder}", *sizes]
    return folder, CliRunner().invoke(app, command, catch_exceptions=False).output


class StandIn:
    """Cheap units that follow the key and the lit area; it can be interrupted at a given call."""

    def __init__(self, monkeypatch, stop=None, gain=1):
        self.keys, self.images, self.stop, self.gain = [], [], stop, gain
        monkeypatch.setattr(hcnn.network, "units", self)

    def __call__(self, network, images, key, layer):
        if len(self.keys) == self.stop:
            raise KeyboardInterrupt
        self.keys.append(str(key))
        self.images += [hash(image.tobytes()) for image in images if np.ptp(image)]
        noise = np.random.default_rng(list(str(key).encode())).normal(size=(len(images), 100))
        return self.gain * (noise + 3 * (np.ptp(images, axis=(1, 2)) > 0)[:, None])


def contents(folder):
    return {path.name: path.read_bytes() for path in (folder / "tables").iterdir()}


def test_the_command_goes_from_stimuli_to_report(finished):
    folder, output = finished
    assert "modified quick recipe" in output and "the same disjoint training and test" in output
    tables = read_tables(folder)
    assert tables["summary"].part.tolist() == ["narrow", "wide", "untrained"]
    assert tables["matching"].groupby(["repetition", "features"]).trials.sum().tolist() == [120] * 4
    assert tables["stimuli"].query("part == 'wide'")["count"].max() == 30
    assert len(tables["units"]) == round(tables["summary"].selective[0] * 18 * 49) > 0
    assert read_recording(folder / "recording.npz").activity.shape == (120, 18 * 49)
    assert not (folder / "activity").exists()
    page = (folder / "report.html").read_text()
    assert page.count("<img") == 13
    assert "&lt;b&gt;réseau 1" in page and "<b>" not in page


def test_a_small_study_states_its_sample_and_shows_no_published_figure(finished):
    folder, output = finished
    assert "8 images a count and set, where the paper has 40" in output
    assert "10.47" not in output + re.sub("<img.*", "", (folder / "report.html").read_text())
    table = verdicts(folder).set_index("name")
    assert set(table.reason["matching"]) == {"needs 3 repetitions"}
    assert table.reason["trained"] == "needs 3 untrained networks"


def test_a_study_without_held_out_statistics_opens_and_gains_them(network, tmp_path, monkeypatch):
    StandIn(monkeypatch)
    before = contents(zero.run(network, LEAST, tmp_path))
    step = json.loads((tmp_path / "steps/narrow.json").read_text())
    del step["evidence"]
    (tmp_path / "steps/narrow.json").write_text(json.dumps(step))
    (tmp_path / "tables/evidence.csv").unlink()
    assert verdicts(tmp_path).reason.str.contains("repeat its `zsc zero`").all()
    assert contents(zero.run(network, LEAST, tmp_path)) == before


def test_a_finished_study_is_not_redone_or_overwritten(finished, network, monkeypatch):
    folder, before = finished[0], contents(finished[0])
    StandIn(monkeypatch, stop=0)
    zero.run(network, RECIPE, folder)
    with pytest.raises(ZscError, match="seed is 0 there, 1 here"):
        zero.run(network, RECIPE, folder, seed=1)
    with pytest.raises(ZscError, match=r"other settings \(weights"):
        zero.run(hcnn.untrained(network, np.random.default_rng(0)), RECIPE, folder)
    with FileLock(folder / ".lock"), pytest.raises(ZscError, match="another process"):
        zero.run(network, RECIPE, folder)
    assert contents(folder) == before


def test_fresh_images_and_resuming_after_interruptions_and_damage(network, tmp_path, monkeypatch):
    recipe = resolve("paper", **SIZES | {"images": 4, "wide_images": 0, "initialisations": 0})
    monkeypatch.setattr(zero, "PART", 120)
    unbroken = StandIn(monkeypatch)
    zero.run(network, recipe, tmp_path / "unbroken")
    assert len(set(unbroken.keys)) == len(unbroken.keys) == 1 + 2 * 4
    assert len(set(unbroken.images)) == len(unbroken.images)

    folder = tmp_path / "broken"
    StandIn(monkeypatch, stop=7)
    with pytest.raises(KeyboardInterrupt):
        zero.run(network, recipe, folder)
    with pytest.raises(ZscError, match="unfinished"):
        write_page(folder)
    os.truncate(folder / "activity" / "train-1-120.npy", 300)
    (folder / "steps" / ".partial-1-repetition-1.json").write_text("{")
    resumed = StandIn(monkeypatch)
    zero.run(network, recipe, folder)
    assert resumed.keys == unbroken.keys[6:]
    assert not list(folder.rglob(".partial*"))
    os.truncate(folder / "steps" / "narrow.json", 300)
    zero.run(network, recipe, folder)
    assert contents(folder) == contents(tmp_path / "unbroken")


def test_a_silent_network_still_gets_a_report(network, tmp_path, monkeypatch):
    StandIn(monkeypatch, gain=0)
    folder = zero.run(
        network, resolve("quick", images=4, wide_images=0, initialisations=0), tmp_path
    )
    assert "0.0% of units are selective" in headlines(folder)[1]
    assert "No unit is selective" in write_page(folder).read_text()


def test_foreign_and_newer_folders_are_refused(finished, network, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ZscError, match="not from zsc zero"):
        zero.run(network, LEAST, tmp_path)
    assert os.listdir(tmp_path) == ["notes.txt"]
    manifest = json.loads((finished[0] / "zero.json").read_text())
    for text, message in ((json.dumps(manifest | {"format": 2}), "format 2"), ("{", "damaged")):
        (tmp_path / "zero.json").write_text(text)
        with pytest.raises(ZscError, match=message):
            write_page(tmp_path)


def test_jobs_too_large_are_refused_before_they_start(network, tmp_path, monkeypatch):
    with pytest.raises(ZscError, match="over the limit"):
        zero.run(network, resolve("quick"), tmp_path / "study", layer=1)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(ZscError, match=r"needs [\d.]+ .B of disk"):
        zero.run(network, LEAST, tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_recipes():
    paper = resolve("Paper", images=None)
    assert (paper.name, paper.repetitions, paper.initialisations) == ("paper", 50, 100)
    for changes in ({"images": 3}, {"pool_images": 20}, {"initial_weights": "he"}):
        with pytest.raises(ZscError, match=next(iter(changes))):
            resolve("quick", **changes)
