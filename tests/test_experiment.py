import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from zsc import ZscError, human
from zsc.human import materials as experiment


def test_every_four_participants_are_counterbalanced():
    orders = [experiment.block_order(participant) for participant in range(5, 9)]
    for start in (4, 8):
        halves = [order[start : start + 4] for order in orders]
        assert all(len(set(line)) == 4 for line in [*halves, *zip(*halves, strict=True)])
        pairs = Counter(pair for half in halves for pair in itertools.pairwise(half))
        assert len(pairs) == 12


def test_a_session_has_the_papers_design_and_images_of_its_own():
    schedule, images = experiment.session(1)
    assert schedule.groupby("block").size().tolist() == [8] * 4 + [36] * 8
    cells = schedule.query("Practice == 0").groupby(["Task", "View", "target_n", "dist_n"]).size()
    assert cells[1].tolist() == [18] * 8 and cells[0].tolist() == [6] * 24
    assert set(schedule.letter) == set("CEFJKSUZ")
    both = np.concatenate([images, experiment.session(2)[1]])
    assert len(np.unique(both.reshape(640, -1)[:, :20], axis=0)) == 640


def test_exported_images_show_what_the_schedule_says_and_results_read_back(tmp_path):
    (folder,) = experiment.export(tmp_path / "é <x>", participants=1, size=336)
    schedule = pd.read_csv(folder / "schedule.csv")
    for trial in schedule[::9].itertuples():
        pixels = np.asarray(Image.open(folder / trial.image))[::7, ::8] / 255
        ink = np.abs(pixels - np.median(pixels)) > 0.15
        inked = ink[4:46, 4:40].reshape(6, 7, 6, 6).sum(axis=(1, 3)) > 4
        assert inked.sum() == trial.target_n + trial.dist_n

    synthetic = schedule.assign(Accuracy=(schedule.condition != "distracters fixed").astype(int))
    synthetic.to_csv(folder / "schedule.csv", index=False)
    table = human.participant_accuracy(human.read_trials(folder))
    assert (table.trials == 72).all()
    assert table.query("accuracy == 0")[["task", "gaze"]].values.tolist() == [
        ["distracters", "fixed"]
    ]


def test_an_export_resumes_and_never_overwrites(tmp_path):
    (folder,) = experiment.export(tmp_path, 1, size=48)
    (folder / "schedule.csv").write_text("filled in")
    (tmp_path / ".partial").mkdir()  # as a kill leaves it
    (tmp_path / "experiment.json").write_text('{"seed": 0, "size": 48}')  # format 1
    first, second = experiment.export(tmp_path, 2, size=48)
    assert (first / "schedule.csv").read_text() == "filled in"
    assert len(list(second.glob("*.png"))) == 320
    with pytest.raises(ZscError, match="seed is 0 there, 1 here"):
        experiment.export(tmp_path, 2, seed=1, size=48)
    with pytest.raises(ZscError, match="not from zsc stimuli"):
        experiment.export(first)
