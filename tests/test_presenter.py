"""The experiment's procedure on a fake clock, its files, and replaying its gaze."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import procedure
import pytest
from journal import Journal, Stop
from typer.testing import CliRunner

import zsc
from zsc.cli import app
from zsc.human import materials, participant_accuracy, read_trials, replay


class FakeRig:
    """A person who is always right and looks at the centre, unless a `script` says otherwise.

    The script is called at each frame with the rig, the screen and the seconds since its onset.
    """

    rate = 60

    def __init__(self, folder, script=lambda rig, screen, seconds: None):
        self.counts = pd.read_csv(folder / "schedule.csv").set_index("image").target_n
        self.script, self.about = script, {"tracker": "=fake"}
        self.now, self.onset, self.screen, self.log, self.loaded = 0.0, 0.0, "", [], []
        self.pressed, self.samples = [], []

    def load(self, image):
        self.loaded.append(image)
        self.answers = [str(self.counts[image])] * 2
        self.eye, self.silent = (0, 0), False

    eye, silent = (0, 0), False

    def flip(self, screen, value):
        self.now += 1 / self.rate
        if screen != self.screen or screen == "message":
            self.screen, self.onset = screen, self.now
            self.log += [value] * (screen in ("message", "feedback"))
        shown = self.now
        self.script(self, screen, self.now - self.onset)
        if screen == "message":
            self.press("x")
        if screen == "question" and self.now - self.onset > 0.49:
            self.press(self.answers.pop(0))
        self.samples += [(self.now, *self.eye)] * (not self.silent)
        return shown

    def press(self, key):
        self.pressed.append((key, self.now))

    def presses(self):
        keys, self.pressed = self.pressed, []
        return keys

    def gaze(self):
        samples, self.samples = self.samples, []
        return samples

    def calibrate(self):
        self.log.append("calibration")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return materials.export(tmp_path_factory.mktemp("stimuli"), participants=2, size=96)[0].parent


@pytest.fixture
def folder(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "stimuli") / "participant-001"


def run(folder, script=lambda *_: None, trials=2):
    rig = FakeRig(folder, script)
    procedure.run(Journal(folder, trials), rig)
    return rig, pd.read_csv(folder / "trials.csv", keep_default_na=False)


def test_the_phases_last_as_in_the_paper_and_calibration_comes_every_other_block(folder):
    def script(rig, screen, seconds):
        if screen == "image" and len(rig.loaded) == 2 and seconds > 0.99:
            rig.press("space")
        if screen == "image" and len(rig.loaded) == 3 and 0.49 < seconds < 0.51:
            rig.now += 3 / 60
        if screen == "gap" and len(rig.loaded) == 4 and not seconds:
            rig.press("6")  # too early to count
            rig.answers = ["x", "3", "4", "4"]

    rig, rows = run(folder, script)
    phases = ["fixation", "image", "mask", "gap", "feedback", "interval"]
    seconds = rows[[f"{phase}_seconds" for phase in phases]]
    assert seconds.iloc[0].tolist() == pytest.approx([2, 2, 0.1, 0.5, 1.5, 0.5])
    assert rows.image_seconds[:3].tolist() == pytest.approx([2, 1 + 1 / 60, 2], abs=1e-3)
    assert rows.image_dropped[:4].tolist() == [0, 0, 3, 0] and rows.Response[3] == 4
    assert rows.Response_Time_1[[0, 3]].tolist() == pytest.approx([0.5, 0.5 + 2 / 60], abs=1e-3)
    assert (rows.Accuracy == (rows.Response == rows.target_n)).all() and rows.tracker[0] == "'=fake"
    following = [rig.log[i + 1][:8] for i, text in enumerate(rig.log) if text == "calibration"]
    assert following == ["Practice", "Block 1 ", "Block 3 ", "Block 5 ", "Block 7 "]
    assert rig.log.count("Take a break.\n\nPress any key to go on.") == 4


@pytest.mark.parametrize(
    ("moves", "rejection"),
    [
        ({0.5: (99, 0)}, ""),
        ({0.5: (80, 80), 0.55: (0, 0)}, "moved"),
        ({0.5: (0, 300), 0.52: (None, None), 0.7: (0, 0)}, ""),  # a blink, with its eyelid
        ({0.5: (None, None), 0.9: (0, 0)}, "lost"),
    ],
)
def test_a_rejected_fixed_gaze_trial_goes_to_the_end_of_its_block(folder, moves, rejection):
    def script(rig, screen, seconds):
        for time, eye in moves.items():
            if screen == "image" and len(rig.loaded) in (1, 7) and seconds > time:
                rig.eye = eye

    rig, rows = run(folder, script, trials=3)
    assert rows.rejection.tolist()[:8] == [""] * 6 + [rejection, ""]  # free, then fixed
    assert rows.query("block == 3").Trial_Num.tolist() == [17, 18, 19] + [17] * bool(rejection)
    assert sum("come again" in text for text in rig.log) == bool(rejection)
    assert (read_trials(folder).status == "answered").sum() == 8 * 3


def test_five_rejections_in_a_row_bring_a_calibration(folder):
    def script(rig, screen, seconds):
        rig.eye = (200, 0) if rig.log.count("calibration") == 1 else (0, 0)

    assert run(folder, script, trials=1)[1].Aborted.tolist()[:8] == [0, 0, 1, 1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("screen", "event", "kept", "cause"),
    [
        ("image", "escape", 2, "Escape"),
        ("feedback", "escape", 3, "Escape"),
        ("fixation", "dropout", 2, "sends no gaze"),
        ("question", "crash", 2, "division"),
    ],
)
def test_a_stop_loses_at_most_the_trial_under_way(folder, screen, event, kept, cause):
    def script(rig, shown, seconds):
        if shown == screen and len(rig.loaded) == 3:
            rig.silent = event == "dropout"
            rig.press(event if event != "crash" else 1 / 0)

    with pytest.raises((Stop, ZeroDivisionError), match=cause):
        run(folder, script)
    assert len(pd.read_csv(folder / "trials.csv")) == kept
    (folder / "trials.csv").unlink()  # which the attempts give again
    rig, rows = run(folder)
    assert len(rig.loaded) == 24 - kept and rows.Trial_Num.is_unique and len(rows) == 24
    assert rig.log[1] == "calibration"


def test_the_copied_presenter_refuses_before_it_needs_psychopy_and_never_overwrites(folder):
    def present(*words, display=":99"):
        command = [sys.executable, "-S", folder.parent / "presenter/present.py", folder]
        command += ["--tracker", "Mouse", *words]
        done = subprocess.run(command, capture_output=True, text=True, env={"DISPLAY": display})
        return done.stdout + done.stderr

    assert "cannot open a PsychoPy window" in present()  # -S: it has no library at all
    assert "no display" in present(display="") or sys.platform != "linux"
    assert "go together" in present("--width", "50")
    run(folder, trials=1)
    saved = (folder / "trials.csv").stat().st_mtime_ns
    assert "has finished" in present("--trials", "1")
    (folder / "block-12-trial-36.png").rename(folder / "moved.png")
    assert "1 of the images are missing" in present()
    (folder / "moved.png").rename(folder / "block-12-trial-36.png")
    shutil.rmtree(folder / "attempts")
    assert "holds trials that" in present()
    assert (folder / "trials.csv").stat().st_mtime_ns == saved


def test_a_schedule_may_be_edited_in_a_spreadsheet(folder):
    path, before = folder / "schedule.csv", Journal(folder).schedule
    table = pd.read_csv(path).astype({"block": float}).rename(columns={"View": " view"})
    path.write_text("Pilot\n\n" + table.to_csv(sep=";", decimal=",", index=False) + ";;\n")
    assert Journal(folder).schedule == before
    table.assign(target_n=7).to_csv(path, index=False)
    with pytest.raises(Stop, match="line 2: target_n cannot be '7'"):
        Journal(folder)


def test_samples_become_fixations_and_then_a_networks_pixels():
    path = [(0, 0)] * 30 + [(150, -90), (None, None)] + [(-364, 355), (-354, 365)] * 30
    samples = [(index / 100 - 0.1, *place) for index, place in enumerate(path)]
    found = replay.fixations(samples, end=0.715)
    np.testing.assert_allclose(found, [[0, 0, 0.19], [-359, 360, 0.49]], atol=1e-9)
    assert replay.as_glimpses(found, 4, (48, 42)).tolist() == [[21, 24]] + [[0, 47]] * 3
    assert replay.fixations([], 2).shape == (0, 3)


def test_people_stand_beside_a_network_on_their_gaze_and_on_its_own(folder, tmp_path):
    def script(rig, screen, seconds):
        if screen == "image":
            rig.eye = (0, 0) if seconds < 1 else (60, -30)
        if screen == "mask" and "002" in str(person) and len(rig.loaded) % 3 == 0:
            rig.answers = [str(9 - rig.counts[rig.loaded[-1]])] * 2

    for person in (folder, folder.with_name("participant-002")):
        run(person, script)
    assert participant_accuracy(read_trials(folder)).accuracy.tolist() == [1] * 4
    sizes = {"data.train_size": 600, "data.test_size": 20, "train.epochs": 1, "model.hidden": 8}
    network = zsc.sweep("gaze-simple", recipe="quick", seeds=1, out=tmp_path / "r", overrides=sizes)
    words = ["analyze", str(folder.parent), "--model", str(network.folder)]
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0

    assert len(pd.read_csv(folder.parent / "analysis/fixations.csv")) == 2 * 16 * 2
    scores = pd.read_csv(folder.parent / "analysis/networks.csv")
    assert scores.network.str.split(", ").str[-1].unique().tolist() == [
        "on their gaze",
        "on simulated gaze",
    ]
    trials = replay.recorded_trials([folder.parent]).query("task == 'simple' and gaze == 'free'")
    schedule, images = materials.session(1)
    first = json.loads((folder / "attempts/0001.json").read_text())
    assert first["gaze"][0][0] == pytest.approx(-2) and len(trials) == scores.scenes[1] == 8
    shown = images[schedule.Trial_Num == trials.trial.iloc[0]][0].clip(0, 1)
    np.testing.assert_allclose(replay._as_scene(trials.image.iloc[0], (48, 42)), shown, atol=0.003)
