"""People's recorded gaze as fixations, and a network's answers when it looks where they did."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from PIL import Image

from zsc.errors import ZscError
from zsc.human.files.trial_folders import trial_files
from zsc.human.statistics import GAZES, TASKS
from zsc.stimuli.image_files import open_image, pixels

if TYPE_CHECKING:
    from zsc.counting.runs.run import Run

SIDE = 728  # of the image on the paper's screen, in whose pixels gaze is saved
DISPERSION = 40  # such pixels, about a degree, within which a fixation stays on each axis
SHORTEST = 0.08  # seconds
Fixations = Float[np.ndarray, "fixation x_y_seconds"]


def fixations(samples: Sequence[Sequence[Any]], end: float) -> Fixations:
    """From rows of time, x and y, between time 0 and `end`, by a dispersion threshold.

    A blink ends a fixation.
    """
    gaze = np.array(samples, float).reshape(-1, 3)
    times, places = np.split(gaze[(gaze[:, 0] >= 0) & (gaze[:, 0] <= end)], [1], axis=1)
    times, found, first = times.ravel(), [], 0
    while first < len(times):
        rest = places[first:]
        spread = np.maximum.accumulate(rest) - np.minimum.accumulate(rest)
        size = int((spread <= DISPERSION).all(axis=1).sum())  # NaN spreads to all that follow
        seconds = times[first + size - 1] - times[first] if size else 0
        if seconds >= SHORTEST:
            found.append((*rest[:size].mean(axis=0), seconds))
        first += size if seconds >= SHORTEST else 1
    return np.array(found).reshape(-1, 3)


def as_glimpses(found: Fixations, glimpses: int, shape: tuple[int, int]) -> Int[np.ndarray, "g 2"]:
    """A network's pixels: the fixations in order, each with its share of the time."""
    moments = (np.arange(glimpses) + 0.5) / glimpses * found[:, 2].sum()
    places = found[np.searchsorted(found[:, 2].cumsum(), moments), :2]
    size = np.array(shape[::-1])
    return np.floor((places / SIDE + 0.5) * size).astype(int).clip(0, size - 1)


def recorded_trials(paths: Sequence[str | Path]) -> pd.DataFrame:
    """The answered trials, practice aside, that `zsc experiment` saved beside these trial files."""
    rows = []
    for file in trial_files(paths)[0]:
        for path in sorted(file.parent.glob("attempts/[0-9]*.json")) * (file.name == "trials.csv"):
            try:
                attempt = json.loads(path.read_bytes())
                trial = attempt["trial"]
                if trial["Aborted"] or trial["Practice"]:
                    continue
                rows.append(
                    {"participant": trial["Subject_Number"], "trial": trial["Trial_Num"]}
                    | {"task": TASKS[trial["Task"]], "gaze": GAZES[trial["View"]]}
                    | {"count": trial["target_n"], "image": file.parent / trial["image"]}
                    | {"fixations": fixations(attempt["gaze"], trial["image_seconds"])}
                )
            except (ValueError, KeyError, TypeError) as error:
                raise ZscError(f"{path} is damaged: {error!r}") from error
    return pd.DataFrame(rows)


def fixation_table(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each fixation of the `recorded_trials`."""
    rows = [
        (trial.participant, trial.trial, trial.task, trial.gaze, *fixation)
        for trial in trials.itertuples()
        for fixation in trial.fixations
    ]
    return pd.DataFrame(rows, columns=["participant", "trial", "task", "gaze", "x", "y", "seconds"])


def replayed(trials: pd.DataFrame, runs: Iterable["Run"]) -> pd.DataFrame:
    """Each seed's accuracy by task and gaze, on the people's own images and fixations.

    A run answers the trials of its own task that have a fixation.
    """
    tables = []
    for run in runs:
        data = run.config.data
        task = "distracters" if data.max_distracters else "simple"
        own = trials[(trials.task == task) & (trials.fixations.map(len) > 0)]
        if own.empty:
            continue
        images = [_as_scene(path, data.shape) for path in own.image]
        gaze = [as_glimpses(found, data.glimpses, data.shape) for found in own.fixations]
        right = run.predict(images, gaze) == own["count"].to_numpy()
        for view, rows in own.reset_index().groupby("gaze").indices.items():
            about = {
                "task": task,
                "gaze": view,
                "scenes": len(rows),
                "chance": 1 / len(data.counts),
            }
            tables.append(
                pd.DataFrame({"seed": run.seeds, **about, "accuracy": right[:, rows].mean(1)})
            )
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _as_scene(path: Path, shape: tuple[int, int]) -> Float[np.ndarray, "y x"]:
    """Undoes the stretching, which repeated each pixel."""
    return pixels(open_image(path).resize(shape[::-1], Image.Resampling.NEAREST))[..., 0]
