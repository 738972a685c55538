"""The screen, keyboard and eye tracker, through PsychoPy and its ioHub."""

import math
import threading
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from journal import Stop
from PIL import Image
from procedure import Key, Sample
from psychopy import __version__, core, logging, monitors, visual
from psychopy.hardware.eyetracker import EyetrackerCalibration
from psychopy.iohub import launchHubServer
from psychopy.iohub.constants import EventConstants, EyeTrackerConstants

SIDE = 728  # of the image, in the paper's pixels
PAPER_WIDTH, PAPER_PIXELS, PAPER_DISTANCE = 33.7, 1280, 60  # a 17-inch 5:4 screen, in cm
GREY = [128, 128, 128]
QUICK = {"target_duration": 0.3, "target_delay": 0.1}  # the mouse needs no real calibration
DEVICES: dict[str, tuple[str, dict]] = {  # ioHub's name for each tracker, and its settings
    "mouse": ("hw.mouse", {"runtime_settings": {"sampling_rate": 100}, "calibration": QUICK}),
    "eyelink": ("eyelink", {"runtime_settings": {"sampling_rate": 1000, "track_eyes": "RIGHT"}}),
    "tobii": ("tobii", {}),
    "pupil-core": ("pupil_core", {}),
}
SAMPLES = (EventConstants.MONOCULAR_EYE_SAMPLE, EventConstants.BINOCULAR_EYE_SAMPLE)


class PsychoPyRig:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.hub: Any = None
        logging.console.setLevel(logging.ERROR)
        monitor = monitors.Monitor("zsc", options.width or PAPER_WIDTH, options.distance)
        monitor.setSizePix((PAPER_PIXELS, 1024))
        self.window = visual.Window(
            fullscr=True,
            screen=options.screen,
            monitor=monitor,
            units="pix",
            color=GREY,
            colorSpace="rgb255",
            allowGUI=False,
            checkTiming=False,
        )
        self.window.mouseVisible = options.tracker == "mouse"
        self._last_flip, self._traced = 0.0, ""

    def start(self) -> None:
        """Measure the screen, then connect."""
        options, (width, height) = self.options, self.window.size
        self.scale = options.distance / PAPER_DISTANCE  # our pixels to one of the paper's
        if options.width:
            self.scale *= (PAPER_WIDTH / PAPER_PIXELS) / (options.width / width)
        if SIDE * self.scale > min(width, height):
            raise Stop(
                f"the screen is too small: it has {width} × {height} pixels, and the image needs "
                f"{SIDE * self.scale:.0f}; sit closer, and give --width and --distance"
            )
        self.rate = options.refresh or self.window.getActualFrameRate(infoMsg="") or math.inf
        if self.rate > 500:
            raise Stop(
                "the screen has no steady refresh to count frames by; turn on vertical sync, or, "
                "to try the experiment with software timing, give --refresh 60"
            )
        self.about = {"tracker": options.tracker, "psychopy": __version__}
        self.about |= {"refresh": round(self.rate, 2), "scale": round(float(self.scale), 4)}
        self._prepare_drawing()
        self._connect()

    def _connect(self) -> None:
        name, (device, settings) = self.options.tracker, DEVICES[self.options.tracker]
        settings = {"name": "tracker", "event_buffer_length": 4096} | settings
        devices = {f"eyetracker.{device}.EyeTracker": settings | self.options.tracker_settings}
        _end_abandoned_hubs()
        try:
            self.hub = launchHubServer(window=self.window, **devices)
            self.tracker = self.hub.getDevice("tracker")
            if not self.tracker:
                raise LookupError("ioHub has no such device")
            if not (self.tracker.isConnected() or self.tracker.setConnectionState(True)):
                raise ConnectionError("it is not connected")
        except Exception as error:
            raise Stop(
                f"the {name} tracker does not answer ({error}); check that it is on and connected, "
                "and that this PsychoPy has its plugin"
            ) from error
        self.hub.syncClock(core.monotonicClock)  # so that keys, gaze and frames share a clock
        self.keyboard = self.hub.getDevice("keyboard")

    def _prepare_drawing(self) -> None:
        window, scale = self.window, self.scale
        side = (SIDE * scale,) * 2
        noise = np.random.default_rng(0).choice(np.uint8([77, 153, 230]), (48, 42))
        self.mask = visual.ImageStim(window, Image.fromarray(noise), size=side, interpolate=False)
        self.image = visual.ImageStim(window, size=side, interpolate=False)
        self.dot = visual.Circle(window, 4 * scale, fillColor="black")
        self.circle = visual.Circle(window, 1, edges=96, fillColor=None, lineColor="black")
        self.cross = visual.ShapeStim(window, size=24 * scale, vertices="cross", fillColor="red")
        self.text = visual.TextStim(window, color="black", height=26 * scale, wrapWidth=side[0])

    def load(self, image: str) -> None:
        path = Path(self.options.folder, image)
        try:
            with Image.open(path) as file:
                self.image.image = file.convert("RGB")
        except OSError as error:
            raise Stop(f"{path} cannot be shown: {error}") from error
        if self.options.trace:
            print("load", image, flush=True)

    def _draw(self, screen: str, value: Any) -> None:
        if screen == "fixation":
            progress, fixed = value
            self.circle.radius = (4 + 100 * (1 - progress)) * self.scale
            self.circle.draw()
            (self.cross if fixed else self.dot).draw()
        elif screen == "image":
            self.image.draw()
            if value:
                self.cross.draw()
        elif screen == "mask":
            self.mask.draw()
        elif screen in ("message", "question", "feedback"):
            if screen == "question":
                advice = f"Press {value} again to confirm." if value else "Press 3, 4, 5 or 6."
                value = f"How many?\n\n{value or '_'}\n\n{advice}"
            if self.text.text != value:
                self.text.text = value
            self.text.draw()

    def flip(self, screen: str, value: Any) -> float:
        self._draw(screen, value)
        if self.options.refresh:
            core.wait(self._last_flip + 1 / self.rate - core.getTime(), hogCPUperiod=0)
        self.window.flip()
        self._last_flip = core.getTime()
        shown = f"{screen} {value!r}" if isinstance(value, str) else screen
        if self.options.trace and shown != self._traced:
            print(shown, flush=True)
        self._traced = shown
        return self._last_flip

    def presses(self) -> list[Key]:
        names = {" ": "space"}
        presses = self.keyboard.getPresses()
        return [(names.get(p.key, p.key), p.time) for p in presses]

    def gaze(self) -> list[Sample]:
        events = self.tracker.getEvents()
        return [(event.time, *self._place(event)) for event in events if event.type in SAMPLES]

    def _place(self, sample: Any) -> tuple[float | None, float | None]:
        """The mean of the eyes that were found: status 20 lacks the left, and 2 the right."""
        eyes = [""] if sample.status == 0 else []
        if sample.type == EventConstants.BINOCULAR_EYE_SAMPLE:
            eyes = {0: ["left_", "right_"], 2: ["left_"], 20: ["right_"]}.get(sample.status, [])
        places = [[getattr(sample, f"{eye}gaze_{axis}") for axis in "xy"] for eye in eyes]
        places = [place for place in places if np.isfinite(np.array(place, float)).all()]
        if not places:
            return None, None
        x, y = np.mean(places, axis=0) / self.scale
        return round(float(x), 1), round(-float(y), 1)

    def calibrate(self) -> None:
        self.tracker.setRecordingState(False)
        if self.options.trace:
            print("calibration", flush=True)
        target = visual.TargetStim(self.window, radius=20, innerRadius=6, units="pix")
        layout = "THREE_POINTS" if self.options.tracker == "mouse" else "NINE_POINTS"
        calibration = EyetrackerCalibration(
            self.window, self.tracker, target, "pix", "rgb", targetLayout=layout, textColor="black"
        )
        calibration.run()
        # ioHub does not raise: it returns an error's name, or a tracker's own code for one.
        result = str(calibration.last)
        if calibration.last in (False, EyeTrackerConstants.EYETRACKER_ERROR) or any(
            word in result for word in ("ERROR", "ABORTED")
        ):
            raise Stop(f"the calibration was not finished ({result})")
        self.hub.clearEvents()
        self.tracker.setRecordingState(True)

    def close(self) -> None:
        self.window.close()
        if self.hub:  # which waits for its server without a limit
            quitting = threading.Thread(target=self.hub.quit, daemon=True)
            quitting.start()
            quitting.join(15)
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                child.kill()


def _end_abandoned_hubs() -> None:
    """ioHub's server can outlive a presenter that was killed, and then holds the next one's port.

    Its command line ends with the folder of its program, a settings file, and that program's id.
    """
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        if len(words) != 6 or not words[1].endswith("start_iohub_process.py"):
            continue
        with suppress(psutil.Error):
            if psutil.pid_exists(int(words[-1])) or Path(words[3]).name != "presenter":
                raise Stop(f"another experiment is using ioHub (process {process.pid}); close it")
            process.kill()
            psutil.wait_procs([process], timeout=5)
