"""Run one participant of the counting experiment. It needs only PsychoPy, and the files beside it.

python present.py FOLDER --tracker mouse       or open it in PsychoPy's Coder, and press Run
"""

import argparse
import json
import os
import sys
from pathlib import Path

import procedure
from journal import TRIALS, Journal, Stop

TRACKERS = ("mouse", "eyelink", "tobii", "pupil-core")


def positive(text: str) -> float:
    if not 0 < (number := float(text.replace(",", "."))) < 1000:
        raise ValueError
    return number


def settings_file(path: str) -> dict:
    try:
        return dict(json.loads(Path(path).read_bytes()))
    except OSError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tracker", type=str.lower, choices=TRACKERS, required=True)
    parser.add_argument("--tracker-settings", type=settings_file, default={})
    parser.add_argument("--width", type=positive, help="of the screen's picture, in cm")
    parser.add_argument("--distance", type=positive, help="from the eyes to the screen, in cm")
    parser.add_argument("--screen", type=int, default=0)
    parser.add_argument("--refresh", type=positive, help="time frames in software, at this rate")
    parser.add_argument("--trials", type=int, help="only the first so many of each block")
    parser.add_argument("--trace", action="store_true", help="print each screen as it appears")
    options = parser.parse_args(words)
    if (options.width is None) != (options.distance is None):
        raise Stop("--width and --distance go together")
    if options.trials is not None and options.trials < 1:
        raise Stop("--trials must be 1 or more")
    options.distance = options.distance or 60
    return options


def ask() -> list[str]:
    """The same options from a dialog, since PsychoPy's Run button passes none."""
    from psychopy import gui

    root = Path(__file__).resolve().parents[1]
    folders = sorted(path.parent for path in root.glob("*/schedule.csv"))
    if not folders:
        raise Stop(f"{root} holds no participant's folder")
    folders.sort(key=lambda folder: (folder / TRIALS).exists())  # those not begun come first
    fields = {"participant": [folder.name for folder in folders], "tracker": list(TRACKERS)}
    answers: dict = fields | {"width": "", "distance": "", "screen": "0", "refresh": ""}
    labels = {"width": "screen width, cm", "distance": "viewing distance, cm"}
    labels["refresh"] = "software timing, Hz (leave empty)"
    if not gui.DlgFromDict(answers, "Counting", labels=labels, sortKeys=False).OK:
        raise Stop("cancelled")
    folder = root / answers.pop("participant")
    return [str(folder), *(f"--{name}={value}" for name, value in answers.items() if value)]


def require_display() -> None:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise Stop("there is no display (DISPLAY is not set); run this at the lab's own screen")


def main(words: list[str]) -> None:
    if not words:
        require_display()
    options = parse(words or ask())
    journal = Journal(options.folder, options.trials)
    if not journal.waiting():
        print(f"This participant has finished; the trials are in {options.folder / TRIALS}")
        return
    journal.check_writable()
    require_display()
    try:
        from rig import PsychoPyRig

        rig = PsychoPyRig(options)
    except Exception as error:  # PsychoPy's and its window libraries' errors share no base
        cause = f"{type(error).__name__}: {error}"
        raise Stop(f"{sys.executable} cannot open a PsychoPy window ({cause})") from error
    try:
        rig.start()
        procedure.run(journal, rig)
    except Stop as stop:
        left = len(journal.waiting())
        raise Stop(f"{stop}. Trials left: {left}; the same command goes on") from stop
    finally:
        rig.close()
    print(f"Finished; the trials are in {options.folder / TRIALS}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except Stop as stop:
        sys.exit(f"error: {stop}")
