"""People's trial files, in the first paper's authors' layout or an experiment program's."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from zsc.errors import ZscError
from zsc.human.files import gorilla
from zsc.human.files.sheets import (
    EMPTY,
    MISSING_CODE,
    MissingColumns,
    Row,
    Sheet,
    is_missing,
    whole_number,
)
from zsc.human.files.trial_folders import SCHEDULE, trial_files
from zsc.human.statistics import GAZES, TASKS

REQUIRED = ("Subject_Number", "Accuracy", "View", "Task")
# Each column, and the names that Gorilla, PsychoPy and jsPsych give it.
COLUMNS = {
    "Subject_Number": (
        "participantprivateid",
        "participant",
        "subject",
        "participantid",
        "subjectid",
    ),
    "Accuracy": ("*.corr", "correct"),
    "View": (),
    "Task": (),
    "Aborted": (),
    "Practice": (),
    "Timed Out": (),
    **gorilla.COLUMNS,
}


class Trial(NamedTuple):
    participant: str
    status: str
    task: str | None = None
    gaze: str | None = None
    correct: int | None = None


def read_trials(paths: Sequence[str | Path] | str | Path) -> pd.DataFrame:
    """Read trial files, or folders of them; a row a trial.

    Columns: `participant`, `task`, `gaze`, `correct`, and `status`, which is "answered",
    "aborted", "timed out", "unscored" (an empty cell) or "practice". Only answered trials need
    their other values. `attrs["notes"]` names what a folder holds that was not read.
    """
    files, notes = trial_files([paths] if isinstance(paths, str | Path) else paths)
    trials: list[Trial] = []
    owners: dict[str, Path] = {}
    others = []
    for path, in_a_folder in files.items():
        try:
            found = list(_trials(Sheet(path, COLUMNS, REQUIRED)))
        except MissingColumns as error:
            if not in_a_folder or not _is_other_material(path, error.names):
                raise
            others.append(path)
            continue
        if not found:
            raise ZscError(f"{path} has a header and no trials")
        for participant in {trial.participant for trial in found if trial.status == "answered"}:
            if owners.setdefault(participant, path) != path:
                raise ZscError(
                    f"participant {participant} is in both {owners[participant]} and {path}; "
                    "leave out a copy, or join the two files"
                )
        trials += found
    if not trials:
        raise ZscError(f"no file holds answers: {others[0]}, for one, has no column Accuracy")
    if others:
        more = f" and {len(others) - 1:,} more" * (len(others) > 1)
        notes.append(f"Not read, for want of a column Accuracy: {others[0]}{more}.")
    table = pd.DataFrame(trials)[["participant", "task", "gaze", "correct", "status"]]
    if (table.status == "unscored").any() and table.correct.min() == 1:
        raise ZscError("Accuracy is only ever 1 or empty; if empty means wrong, write 0 there")
    table.attrs["notes"] = notes
    return table


def _is_other_material(path: Path, lacking: list[str]) -> bool:
    """Whether it is a text of some other kind, or a schedule with no answers added."""
    if path.suffix.lower() == ".txt":
        return "Accuracy" in lacking and len(lacking) > 1
    return path.name == SCHEDULE and lacking == ["Accuracy"]


def _trials(sheet: Sheet) -> Iterator[Trial]:
    # PsychoPy scores no answer as wrong: `key_resp.corr` is 0 where `key_resp.keys` is None.
    score = sheet.header[sheet.places["Accuracy"]]
    if score.endswith(".corr") and (keys := score.removesuffix("corr") + "keys") in sheet.header:
        sheet.places["keys"] = sheet.header.index(keys)
    for line, row in gorilla.trial_rows(sheet) if gorilla.is_export(sheet) else sheet.rows():
        try:
            trial = _trial(row)
        except ZscError as error:
            raise ZscError(f"{sheet.path}, line {line}: {error}") from error
        if trial:
            yield trial


def _trial(row: Row) -> Trial | None:
    """The row's trial; None for instructions and the like, which have no score or condition."""
    participant = _participant(row["Subject_Number"])
    if all(row[name].lower() in EMPTY for name in ("Accuracy", "Task", "View")):
        return Trial(participant, "aborted") if _is_set(row, "Aborted") else None
    for name in ("Practice", "Aborted", "Timed Out"):
        if _is_set(row, name):
            return Trial(participant, name.lower())
    if not row["Accuracy"]:
        return Trial(participant, "unscored")
    if is_missing(row["Accuracy"]) or ("keys" in row and is_missing(row["keys"])):
        return Trial(participant, "timed out")
    if not participant or whole_number(participant) == MISSING_CODE:
        raise ZscError("an answered trial has no Subject_Number")
    task, gaze = _level(row, "Task", TASKS), _level(row, "View", GAZES)
    return Trial(participant, "answered", task, gaze, _bit(row, "Accuracy"))


@lru_cache(maxsize=1024)
def _participant(name: str) -> str:
    """One spelling for 07, 7.0 and 7, and for the two ways in which Unicode writes é."""
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", unicodedata.normalize("NFC", name))


def _is_set(row: Row, name: str) -> bool:
    return name in row and not is_missing(row[name]) and _bit(row, name) == 1


def _level(row: Row, name: str, levels: dict[int, str]) -> str:
    word = row[name].lower().replace("distractor", "distracter")
    return word if word in levels.values() else levels[_bit(row, name)]


def _bit(row: Row, name: str) -> int:
    value = whole_number(row[name])
    if value is None or value not in (0, 1):
        raise ZscError(f"{name} is {row[name]!r}, and must be 0 or 1")
    return value
