"""A scripted participant in a real window: `xvfb-run python tests/scripted_participant.py FOLDER`.

It needs xdotool. It looks away once, is killed once, and gets the free distracter trials wrong.
Without `--whole`, each participant has one block of each condition and no practice.
"""

import argparse
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
from PIL import ImageGrab

from zsc.human import participant_accuracy, read_trials, replay
from zsc.human.materials import export

CENTRE, AWAY = (640, 512), (840, 412)


def xdotool(*words):
    subprocess.run(["xdotool", *map(str, words)], check=True)


def keep_pressing(key):
    return subprocess.Popen(["sh", "-c", f"while sleep 0.7; do xdotool key {key}; done"])


def take_part(folder, shots, die_at=None, look_away=False):
    """Returns the presenter's exit status. It is killed during its `die_at`th image."""
    command = [sys.executable, "-m", "zsc", "experiment", folder, "--tracker", "mouse"]
    command += ["--refresh", "60", "--trials", "1", "--trace"]
    schedule, images = pd.read_csv(folder / "schedule.csv").set_index("image"), 0
    presenter = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    pressing = None
    try:
        for line in presenter.stdout:
            print(line, end="", flush=True)
            screen, _, value = line.strip().partition(" ")
            if pressing and screen.isalpha() and screen.islower():  # a screen, and no warning
                pressing = pressing.kill()
            if shots and screen.isalpha() and screen.islower():
                name = "".join(filter(str.isalnum, line))[:40]
                time.sleep(6 * (screen == "calibration"))
                ImageGrab.grab().save(shots / f"{name}.png")
            if screen == "load":
                trial = schedule.loc[value]
                xdotool("mousemove", *CENTRE)
            elif screen == "calibration":  # its window says nothing, and waits for two spaces
                pressing = keep_pressing("space")
            elif screen == "message" and "any key" in value:
                pressing = keep_pressing("x")
            elif screen == "image":
                images += 1
                if images == die_at:
                    break
                if not trial.View or look_away:
                    xdotool("sleep", 0.3, "mousemove", *AWAY)
                    look_away &= not trial.View
                xdotool("sleep", 0.5, "key", "space")
            elif screen == "question":
                wrong = trial.condition == "distracters free"
                xdotool("key", 9 - trial.target_n if wrong else trial.target_n)
        else:
            return presenter.wait()
    finally:
        if pressing:
            pressing.kill()
        if presenter.poll() is None:
            presenter.kill()
    return presenter.wait()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("out", type=Path)
    parser.add_argument("--whole", action="store_true", help="a trial of each of the 12 blocks")
    parser.add_argument("--shots", type=Path, help="a folder for a picture of each screen")
    options = parser.parse_args()
    (folder,) = export(options.out, participants=1)
    if not options.whole:
        schedule = pd.read_csv(folder / "schedule.csv").query("5 <= block <= 8")
        schedule.to_csv(folder / "schedule.csv", index=False)

    assert take_part(folder, options.shots, die_at=2) == -signal.SIGKILL
    assert len(pd.read_csv(folder / "trials.csv")) == 1
    assert take_part(folder, options.shots, look_away=True) == 0
    saved = (folder / "trials.csv").read_bytes()
    assert take_part(folder, None) == 0 and (folder / "trials.csv").read_bytes() == saved

    rows = pd.read_csv(folder / "trials.csv")
    print(rows.filter(regex="Trial|Abort|Time|seconds|image_dropped").to_string())
    assert rows.rejection.dropna().tolist() == ["moved"]
    scores = participant_accuracy(read_trials(options.out)).set_index(["task", "gaze"]).accuracy
    assert scores.pop(("distracters", "free")) == 0 and (scores == 1).all(), scores
    seen = replay.fixation_table(replay.recorded_trials([options.out])).groupby("gaze").last()
    assert (abs(seen[["x", "y"]].to_numpy() - [[0, 0], [200, -100]]) < 5).all(), seen
    print("The analysis returns what was scripted.")


if __name__ == "__main__":
    main()
