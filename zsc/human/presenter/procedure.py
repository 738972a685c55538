"""Thompson et al.'s procedure, apart from any screen or tracker.

Places are in the paper's pixels from the centre of the screen, with y downwards.
"""

import bisect
import math
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any, Protocol

from journal import Journal, Row, Stop

SECONDS = {"fixation": 2, "image": 2, "mask": 0.1, "gap": 0.5, "feedback": 1.5, "interval": 0.5}
ANSWERS = ("3", "4", "5", "6")
RADIUS = 100  # of fixed gaze
LONGEST_BLINK = 0.3  # seconds of lost gaze that one fixed-gaze image may have in all
BLINK_EDGE = 0.05  # seconds on each side of lost gaze, in which the eyelid distorts it
SILENCE = 0.5  # seconds without any sample, after which the tracker has dropped out
REJECTIONS = 5  # in a row, after which the tracker is calibrated again
MISSING = -999  # as in the authors' files

Sample = tuple[float, float | None, float | None]  # time, x and y; no place while gaze is lost
Key = tuple[str, float]  # its name, and when it was pressed

WELCOME = (
    "You will see letters for two seconds, and count them.\n\nLook at the dot while the circle "
    "closes in. Press the space bar as soon as you know the number. Then press 3, 4, 5 or 6, and "
    "the same key again to confirm it."
)
TASKS = {1: "Count ALL the letters.", 0: "Count the letters, but IGNORE every A."}
VIEWS = {0: "You may move your eyes freely.", 1: "Keep your eyes on the red cross throughout."}
REJECTED = {
    "moved": "Your eyes left the cross.\nThis trial will come again later.",
    "lost": "The tracker lost your eyes.\nThis trial will come again later.",
}


class Rig(Protocol):
    """A screen, a keyboard and a tracker, on one clock."""

    rate: float  # frames a second
    about: Row  # saved with each trial

    def load(self, image: str) -> None: ...

    def flip(self, screen: str, value: Any) -> float:
        """Show one frame, and return the time at which it appeared."""

    def presses(self) -> list[Key]:
        """The keys pressed since the last call."""

    def gaze(self) -> list[Sample]:
        """The samples since the last call."""

    def calibrate(self) -> None:
        """Ends with the tracker recording."""


def run(journal: Journal, rig: Rig) -> None:
    """Whatever is left of one participant's experiment."""
    screens = Screens(rig)
    blocks = list(dict.fromkeys(row["block"] for row in journal.schedule if not row["Practice"]))
    block, rejections = None, 0
    screens.message(WELCOME)
    while waiting := journal.waiting():
        trial = waiting[0]
        begins = trial["block"] != block
        due = begins and trial["block"] in blocks[::2]  # after practice, and every other block
        if due and block is not None:
            screens.message("Take a break.")
        if calibrating := block is None or due or rejections >= REJECTIONS:
            rig.calibrate()
            screens.check_tracker()
            rejections = 0
        if begins or calibrating:
            title = "Practice"
            if not trial["Practice"]:
                title = f"Block {blocks.index(trial['block']) + 1} of {len(blocks)}"
            screens.message(f"{title}\n\n{TASKS[trial['Task']]}\n{VIEWS[trial['View']]}")
        row, gaze = screens.trial(trial)
        journal.add(row, gaze)
        block, rejections = trial["block"], (rejections + 1) * row["Aborted"]
    screens.escaped = False
    screens.show("message", 3, lambda _: "That was the last trial. Thank you!", patient=True)


def fault(samples: list[Sample], start: float, end: float) -> str:
    """Why fixed gaze between two times is rejected: "moved" or "lost"; or else empty."""
    lost = [time for time, x, _ in samples if x is None]

    def beside_a_blink(time: float) -> bool:
        place = bisect.bisect_left(lost, time - BLINK_EDGE)
        return place < len(lost) and lost[place] <= time + BLINK_EDGE

    unseen = 0.0
    for (time, x, y), (until, _, _) in zip(samples, [*samples[1:], (end, 0, 0)], strict=True):
        during = min(until, end) - max(time, start)  # each sample holds until the next
        if during <= 0:
            continue
        if x is None or y is None or until - time > 2 * BLINK_EDGE:
            unseen += during
        elif math.hypot(x, y) > RADIUS and not beside_a_blink(time):
            return "moved"
    return "lost" if unseen > min(LONGEST_BLINK, (end - start) / 2) else ""


class Screens:
    """Shows one screen after another, and notes when each began and what happened during it."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.escaped = False
        self.onsets: dict[str, float] = {}
        self.dropped: dict[str, int] = {}
        self.samples: list[Sample] = []
        self._last = "", math.nan  # the screen and time of the last frame

    def show(
        self,
        screen: str,
        seconds: float,
        value: Callable[[float], Any] = lambda progress: None,
        ends: Callable[[Key], bool] = lambda key: False,
        patient: bool = False,
    ) -> None:
        """For so many seconds' worth of frames, dropped ones included, or until a key `ends` it.

        A `patient` screen puts off Escape until the next one, so that its trial is saved.
        """
        frames, shown = max(1, seconds * self.rig.rate - 0.5), 0
        while shown < frames:
            if self.escaped and not patient:
                raise Stop("stopped with Escape")
            self._flip(screen, value(shown / frames))
            if not shown:
                onset = self.onsets[screen] = self._last[1]
            shown = max(shown, round((self._last[1] - onset) * self.rig.rate)) + 1
            self.samples += self.rig.gaze()
            for key in self.rig.presses():
                if key[0] == "escape":
                    self.escaped = True
                elif key[1] >= onset and ends(key):
                    return

    def _flip(self, screen: str, value: Any) -> None:
        """Dropped frames count against the last screen, which stayed up through them."""
        before, then = self._last
        now = self.rig.flip(screen, value)
        missed = max(0, round((now - then) * self.rig.rate) - 1) if before else 0
        self.dropped[before] = self.dropped.get(before, 0) + missed
        self._last = screen, now

    def message(self, text: str) -> None:
        text += "\n\nPress any key to go on."
        self.show("message", math.inf, lambda _: text, lambda key: True)

    def check_tracker(self) -> None:
        self.samples = []
        self.show("gap", 2 * SILENCE)
        self._require_samples()

    def _require_samples(self) -> None:
        if not self.samples or self.samples[-1][0] < self._last[1] - SILENCE:
            raise Stop("the tracker sends no gaze; check its cable and its host computer")
        if self.samples[-1][0] > self._last[1] + 10 * SILENCE:
            raise Stop("the tracker's clock is not the screen's")

    def trial(self, trial: Row) -> tuple[Row, list[Sample]]:
        """Its row, and its gaze up to the mask, timed from the image's onset."""
        self.rig.load(trial["image"])
        self.rig.gaze()
        self.onsets, self.dropped, self.samples, self._last = {}, {}, [], ("", math.nan)
        began, fixed = datetime.now(timezone.utc), bool(trial["View"])

        self.show("fixation", SECONDS["fixation"], lambda progress: (progress, fixed))
        self.show("image", SECONDS["image"], lambda _: fixed, lambda key: key[0] == "space")
        self.show("mask", SECONDS["mask"])
        self.show("gap", SECONDS["gap"])
        self._require_samples()
        start, end = self.onsets["image"], self.onsets["mask"]
        samples = sorted(
            (each for each in self.samples if each[0] <= end + 0.1), key=lambda s: s[0]
        )
        rejection = (fault(samples, start, end) if samples else "lost") if fixed else ""

        first, second = self._answer()
        correct = int(second[0]) == trial["target_n"]
        feedback = REJECTED.get(rejection, "Correct" if correct else "Incorrect")
        self.show("feedback", SECONDS["feedback"], lambda _: feedback, patient=True)
        self.show("interval", SECONDS["interval"], patient=True)
        self._flip("interval", None)

        row = trial | {
            "Response": int(second[0]),
            "Accuracy": MISSING if rejection else int(correct),
            "Aborted": int(bool(rejection)),
            "rejection": rejection,
            "Response_Time_1": round(first[1] - self.onsets["question"], 4),
            "Response_Time_2": round(second[1] - self.onsets["question"], 4),
        }
        ends = [*list(self.onsets.values())[1:], self._last[1]]
        for (screen, onset), until in zip(self.onsets.items(), ends, strict=True):
            row[f"{screen}_seconds"] = round(until - onset, 4)
            row[f"{screen}_dropped"] = self.dropped[screen]
        row |= {"began": began.isoformat(timespec="seconds")} | self.rig.about
        return row, [(round(time - start, 4), x, y) for time, x, y in samples]

    def _answer(self) -> list[Key]:
        """The same answer twice running; another key in between changes it."""
        pressed: list[Key] = []

        def confirms(key: Key) -> bool:
            if key[0] in ANSWERS:
                pressed.append(key)
            return len(pressed) > 1 and pressed[-1][0] == pressed[-2][0]

        self.show("question", math.inf, lambda _: pressed[-1][0] if pressed else "", confirms)
        return pressed[-2:]
