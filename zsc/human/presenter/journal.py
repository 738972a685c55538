"""A participant's folder: the schedule, a file for each attempt at a trial, and trials.csv."""

import csv
import io
import json
import os
import re
from pathlib import Path
from typing import Any

Row = dict[str, Any]
NUMBERS = {  # the schedule's, with the values that each may take
    "Trial_Num": range(10**6),
    "block": range(10**6),
    "Practice": range(2),
    "Task": range(2),
    "View": range(2),
    "target_n": range(3, 7),
}
NEEDED = ("Subject_Number", "image", *NUMBERS)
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
    rows = _read_schedule(path)
    images = [folder / row["image"] for row in rows]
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


def _read_schedule(path: Path) -> list[Row]:
    """As zsc wrote it, or as a spreadsheet saves it after an edit."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise Stop(f"{path} must be saved as CSV UTF-8") from error
    first = next((place for place, line in enumerate(lines) if "trial_num" in line.lower()), 0)
    separator = max(",;\t", key="".join(lines[first : first + 1]).count)
    table = [
        [cell.strip() for cell in row] for row in csv.reader(lines[first:], delimiter=separator)
    ]
    spelled = {name.lower(): name for name in (*NEEDED, "Accuracy")}
    header = [spelled.get(name.lower(), name) for name in (table or [[]])[0]]
    if lacking := [name for name in NEEDED if name not in header]:
        raise Stop(f"{path} has no column {lacking[0]}")
    rows = []
    for line, cells in enumerate(table[1:], start=first + 2):
        row: Row = dict(zip(header, cells, strict=False))
        if not any(cells):
            continue
        for name in NEEDED:
            digits = re.fullmatch(r"(\d+)([.,]0+)?", row.get(name, ""))
            if name in NUMBERS and digits and int(digits[1]) in NUMBERS[name]:
                row[name] = int(digits[1])
            elif name in NUMBERS or not row.get(name):
                raise Stop(f"{path}, line {line}: {name} cannot be {row.get(name, '')!r}")
        rows.append(row)
    return rows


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
