"""People's trial files: CSVs in the first paper's authors' layout, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from zsc.errors import ZscError

MISSING = -999
TASKS = {1: "simple", 0: "distracters"}  # by the files' codes
GAZES = {0: "free", 1: "fixed"}
REQUIRED = ("Subject_Number", "Accuracy", "View", "Task")
OPTIONAL = ("Aborted", "Practice")
SUFFIXES = (".csv", ".tsv", ".txt")
MAX_BYTES = 50_000_000


def read_trials(paths: Sequence[str | Path] | str | Path) -> pd.DataFrame:
    """Read trial files, or folders of CSVs; a row a trial.

    Columns: `participant`, `task`, `gaze`, `correct`, and `status`, which is "answered",
    "aborted", "timed out" or "practice". Only answered trials need their other values.
    """
    tables = []
    owners: dict[str, Path] = {}
    for path in _files([paths] if isinstance(paths, str | Path) else paths):
        table = pd.DataFrame([_trial(row, f"{path}, line {n}") for n, row in _rows(path)])
        if table.empty:
            raise ZscError(f"{path} has a header and no trials")
        for participant in table.participant[table.status == "answered"].unique():
            if owners.setdefault(participant, path) != path:
                raise ZscError(
                    f"participant {participant} is in both {owners[participant]} and {path}; "
                    "leave out a copy, or join the two files"
                )
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _files(paths: Sequence[str | Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        files = [path]
        if path.is_dir():
            files = [file for file in sorted(path.iterdir()) if file.suffix.lower() == ".csv"]
            files = [file for file in files if not file.name.startswith((".", "~$"))]
            if not files:
                raise ZscError(f"{path} holds no run, no study and no CSV files")
        found.update({file.resolve(): file for file in files})
    if not found:
        raise ZscError("no trial files were given")
    return list(found.values())


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and wanted cells of each row under the header."""
    if path.stat().st_size > MAX_BYTES:
        raise ZscError(f"{path} is over {MAX_BYTES // 10**6} MB, the limit for a trial file")
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    try:
        start, separator, header = _header(path, lines)
        wanted = {name: _key(name) for name in REQUIRED + OPTIONAL if _key(name) in header}
        for name, key in wanted.items():
            if header.count(key) > 1:
                raise ZscError(f"{path} has two columns named {name}")
        named = max(place for place, key in enumerate(header) if key) + 1
        reader = csv.reader(
            lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=True
        )
        for row in reader:
            cells, line = [cell.strip() for cell in row], start + 1 + reader.line_num
            if not any(cells) or [_key(cell) for cell in cells] == header:
                continue
            if len(cells) < named or any(cells[len(header) :]):
                raise ZscError(
                    f"{path}, line {line}: {len(cells)} cells under a header of {named}; "
                    "remove or mend that line"
                )
            yield line, {name: cells[header.index(key)] for name, key in wanted.items()}
    except csv.Error as error:
        raise ZscError(f"{path} is not a well-formed CSV file: {error}") from error


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The line and separator that give the required columns; titles may stand above them."""
    lacking = list(REQUIRED)
    for start, line in enumerate(lines[:50]):
        for separator in ",;\t|":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            header = [_key(cell) for cell in cells]
            absent = [name for name in REQUIRED if _key(name) not in header]
            if not absent:
                return start, separator, header
            lacking = min(lacking, absent, key=len)
    hint = "; is it a trial file, saved as UTF-8 CSV?" if len(lacking) == len(REQUIRED) else ""
    raise ZscError(f"{path} has no column {', '.join(lacking)}{hint}")


def _key(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()


def _number(text: str) -> float | None:
    """A whole number however a spreadsheet spells it (1, 1.0, 1,0, TRUE), or else None."""
    text = {"true": "1", "false": "0"}.get(text.lower(), text).replace("−", "-")
    try:
        number = float(re.sub(r",0+$", "", text))
    except ValueError:
        return None
    return number if number.is_integer() else None


def _trial(row: dict[str, str], where: str) -> dict[str, object]:
    def code(name: str, allowed: tuple[int, ...] = (0, 1)) -> int:
        value = _number(row.get(name, "0"))
        if value is None or value not in allowed:
            choices = " or ".join(map(str, allowed))
            raise ZscError(f"{where}: {name} is {row[name]!r}, and must be {choices}")
        return int(value)

    name = row["Subject_Number"]
    participant = re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", name)  # 07 and 7.0 are 7
    if code("Practice"):
        return {"participant": participant, "status": "practice"}
    if code("Aborted", (0, 1, MISSING)) == 1:
        return {"participant": participant, "status": "aborted"}
    correct = code("Accuracy", (0, 1, MISSING))
    if correct == MISSING:
        return {"participant": participant, "status": "timed out"}
    if not participant or _number(participant) == MISSING:
        raise ZscError(f"{where}: an answered trial has no Subject_Number")
    return {
        "participant": participant,
        "task": TASKS[code("Task")],
        "gaze": GAZES[code("View")],
        "correct": correct,
        "status": "answered",
    }
