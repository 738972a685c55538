"""A participant's folder: the schedule, a file for each attempt at a trial, and trials.csv."""

import csv
import io
import json
import os
from pathlib import Path
from typing import Any

Row = dict[str, Any]
NUMBERS = ("Trial_Num", "block", "Practice", "Task", "View", "target_n")
TRIALS, ATTEMPTS = "trials.csv", "attempts"


class Stop(Exception):
    """The experiment cannot go on. Everything but the trial under way is saved."""


class Journal:
    def __init__(self, folder: Path, trials_a_block: int | None = None) -> None:
        self.folder = folder
        self.schedule = _schedule(folder, trials_a_block)
        paths = sorted((folder / ATTEMPTS).glob("[0-9]*.json"))
        self._last = max((int(path.stem) for path in paths if path.stem.isdecimal()), default=0)
        self.rows = [_attempt(path) for path in paths]
        listed = 0
        if (folder / TRIALS).exists():
            listed = len((folder / TRIALS).read_bytes().strip().splitlines()) - 1
        if listed > len(self.rows):
            raise Stop(
                f"{folder / TRIALS} holds trials that {folder / ATTEMPTS} lacks; restore those, "
                "or use another participant's folder"
            )
        if listed < len(self.rows):  # it was cut off between its two files
            self._write_table()

    def waiting(self) -> list[Row]:
        """The trials still to do, in order: a rejected one goes to the end of its block."""
        done = {row["Trial_Num"] for row in self.rows if not row["Aborted"]}
        rejected = {row["Trial_Num"]: place for place, row in enumerate(self.rows)}
        left = [trial for trial in self.schedule if trial["Trial_Num"] not in done]
        return sorted(
            left, key=lambda trial: (trial["block"], rejected.get(trial["Trial_Num"], -1))
        )

    def check_writable(self) -> None:
        _write(self.folder / ATTEMPTS / ".check", "")
        (self.folder / ATTEMPTS / ".check").unlink()

    def add(self, row: Row, gaze: list) -> None:
        """On the disk when it returns."""
        self._last += 1
        path = self.folder / ATTEMPTS / f"{self._last:04}.json"
        if path.exists():
            raise Stop(f"{path} has just appeared: is this participant being run twice?")
        _write(path, json.dumps({"format": 1, "trial": row, "gaze": gaze}))
        self.rows.append(row)
        self._write_table()

    def _write_table(self) -> None:
        text = io.StringIO()
        names = dict.fromkeys(name for row in self.rows for name in row)
        writer = csv.DictWriter(text, list(names), lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: _as_text(cell) for name, cell in row.items()} for row in self.rows)
        _write(self.folder / TRIALS, text.getvalue())


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell


def _schedule(folder: Path, trials_a_block: int | None) -> list[Row]:
    path = folder / "schedule.csv"
    if not path.is_file():
        raise Stop(f"{folder} has no schedule.csv; give one participant's folder from zsc stimuli")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in csv.DictReader(file) if any(row.values())]
        rows = [row | {name: int(row[name]) for name in NUMBERS} for row in rows]
        images = [folder / row["image"] for row in rows]
    except (KeyError, TypeError, ValueError) as error:
        raise Stop(
            f"{path} must be as zsc stimuli wrote it: UTF-8, with commas, its header first, and "
            f"whole numbers in {', '.join(NUMBERS)} ({error!r})"
        ) from error
    if rows and "Accuracy" in rows[0]:
        raise Stop(f"{path} already holds answers")
    if not rows or len({row["Trial_Num"] for row in rows}) < len(rows):
        raise Stop(f"{path} needs at least one trial, and a different Trial_Num for each")
    if missing := [image for image in images if not image.is_file()]:
        raise Stop(f"{len(missing)} of the images are missing, such as {missing[0]}")
    blocks: dict[Any, list[Row]] = {}
    for row in rows:
        blocks.setdefault(row["block"], []).append(row)
    return [row for block in blocks.values() for row in block[:trials_a_block]]


def _attempt(path: Path) -> Row:
    try:
        return json.loads(path.read_bytes())["trial"]
    except (ValueError, KeyError, TypeError) as error:
        raise Stop(f"{path} is damaged; restore it from a copy") from error


def _write(path: Path, text: str) -> None:
    """Whole or not at all, even if the power fails."""
    scratch = path.with_name(f".partial-{path.name}")
    try:
        path.parent.mkdir(exist_ok=True)
        with scratch.open("w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
        if os.name == "posix":  # the new name must reach the disk too
            folder = os.open(path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)
    except OSError as error:
        raise Stop(f"could not write {path}: {error.strerror}") from error
