"""The human experiment's materials: each participant's images and block schedule."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from zsc.counting.settings import resolve
from zsc.errors import ZscError
from zsc.human.launcher import PRESENTER
from zsc.report.progress import QUIET, Progress
from zsc.stimuli.letters import make_scenes
from zsc.store.folders import EXPERIMENT
from zsc.store.space import require_disk

_CACHES = shutil.ignore_patterns("__pycache__")
MAX_PARTICIPANTS = 999
SIZES = range(48, 2049)
PRACTICE_TRIALS, BLOCK_TRIALS = 8, 36
# A Williams square: each condition takes each place, and follows each other, once.
SQUARE = np.array([[0, 1, 3, 2], [1, 2, 0, 3], [2, 3, 1, 0], [3, 0, 2, 1]])


class Condition(NamedTuple):
    task: str
    gaze: str
    task_code: int  # `Task` and `View` in the authors' trial files
    view_code: int


CONDITIONS = (  # in the order of practice
    Condition("simple", "free", 1, 0),
    Condition("distracters", "free", 0, 0),
    Condition("simple", "fixed", 1, 1),
    Condition("distracters", "fixed", 0, 1),
)


def block_order(participant: int, seed: int = 0) -> list[Condition]:
    """Four practice blocks, then two halves that each hold every condition once.

    Participants 1–4, 5–8, … share a randomly relabelled Williams square for each half.
    """
    group, place = divmod(participant - 1, len(SQUARE))
    rng = np.random.default_rng([seed, group])
    halves = [rng.permutation(4)[rng.permutation(SQUARE)[place]] for _ in range(2)]
    return [*CONDITIONS, *(CONDITIONS[index] for index in np.concatenate(halves))]


def session(participant: int, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """One participant's schedule, a row a trial, and its images [trial, 48, 42]."""
    tables: list[pd.DataFrame] = []
    images = []
    for block, condition in enumerate(block_order(participant, seed), 1):
        practice = block <= len(CONDITIONS)
        data = resolve(f"gaze-{condition.task}", overrides={"data.seed": seed}).data
        size = PRACTICE_TRIALS if practice else BLOCK_TRIALS
        scenes = make_scenes(data, f"participant {participant} block {block}", size)
        columns = {
            "Subject_Number": participant,
            "Trial_Num": np.arange(size) + sum(map(len, tables)) + 1,
            "block": block,
            "Practice": int(practice),
            "Task": condition.task_code,
            "View": condition.view_code,
            "condition": f"{condition.task} {condition.gaze}",
            "target_n": scenes.count,
            "dist_n": scenes.distracters,
            "letter": [chr(code) for code in (scenes.letters * scenes.target_map).max(axis=1)],
            "image": [f"block-{block:02}-trial-{trial + 1:02}.png" for trial in range(size)],
        }
        tables.append(pd.DataFrame(columns))
        images.append(scenes.images())
    return pd.concat(tables, ignore_index=True), np.concatenate(images)


def export(
    folder: Path, participants: int = 24, seed: int = 0, size: int = 728, progress: Progress = QUIET
) -> list[Path]:
    """Write a folder of PNGs, `size` pixels square, and `schedule.csv` for each participant.

    A participant's folder appears whole or not at all, and one that exists is never touched:
    call again to finish an export or to add participants. Beside them goes a copy of the
    presenter, for a computer that has no zsc.
    """
    if not 1 <= participants <= MAX_PARTICIPANTS:
        raise ZscError(f"participants must be from 1 to {MAX_PARTICIPANTS}, not {participants}")
    if size not in SIZES:
        raise ZscError(f"size must be from {SIZES[0]} to {SIZES[-1]} pixels, not {size}")
    resolve("gaze-simple", overrides={"data.seed": seed})
    targets = {n: folder / f"participant-{n:03}" for n in range(1, participants + 1)}
    with EXPERIMENT.claim(folder, {"seed": seed, "size": size}):
        shutil.copytree(PRESENTER, folder / "presenter", ignore=_CACHES, dirs_exist_ok=True)
        missing = {n: target for n, target in targets.items() if not target.exists()}
        require_disk(folder, len(missing) * 320 * (4096 + 16 * size), "the experiment")
        with progress.task("participants", participants - len(missing), participants) as advance:
            for participant, target in missing.items():
                _write(target, *session(participant, seed), size)
                advance(1)
    return list(targets.values())


def _write(target: Path, schedule: pd.DataFrame, images: np.ndarray, size: int) -> None:
    scratch = target.with_name(".partial")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    for name, image in zip(schedule.image, images, strict=True):
        grey = Image.fromarray(np.rint(image.clip(0, 1) * 255).astype(np.uint8))
        grey.resize((size, size), Image.Resampling.NEAREST).save(scratch / name)
    schedule.to_csv(scratch / "schedule.csv", index=False)
    scratch.rename(target)
