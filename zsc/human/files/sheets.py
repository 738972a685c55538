"""Rows of a text table, however a spreadsheet or an experiment program saved it."""

import csv
import fnmatch
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from zsc import memory
from zsc.analysis.trial_table import name_key
from zsc.errors import ZscError

MAX_BYTES = 50_000_000
MOST_TITLE_LINES = 50
EMPTY = {"", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "undefined"}
MISSING_CODE = -999  # the first paper's authors'
WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
LAST_LINE = "END OF FILE"  # Gorilla's

Row = dict[str, str]


class MissingColumns(ZscError):
    """No line of the file is a header with every required column."""

    def __init__(self, path: Path, names: list[str], hint: str) -> None:
        super().__init__(f"{path} has no column {', '.join(names)}{hint}")
        self.names = names


class Sheet:
    """A table under its header, which is the first line to name all the `required` columns.

    `columns` gives each wanted column's other names, best first, as lower-case patterns.
    """

    def __init__(
        self, path: Path, columns: Mapping[str, Collection[str]], required: Collection[str]
    ) -> None:
        self.path = path
        self._lines = _text(path).split("\n")
        csv.field_size_limit(MAX_BYTES)  # one cell may hold a trial's whole mouse or gaze track
        self._start, self._separator, self.header = self._find_header(columns, required)
        self.places: dict[str, int] = {}
        for name, others in columns.items():
            found = _places(self.header, name, others)
            if len(found) > 1:
                spelt = " and ".join(self.header[place] for place in found)
                raise ZscError(f"{path} has two columns named {name} ({spelt}); rename one")
            if found:
                self.places[name] = found[0]

    def rows(self) -> Iterator[tuple[int, Row]]:
        """The line number and wanted cells of each row. Empty rows and repeated headers go."""
        named = max(place for place, name in enumerate(self.header) if name) + 1
        heading = {name: self.header[place] for name, place in self.places.items()}
        reader = csv.reader(
            self._lines[self._start + 1 :],
            delimiter=self._separator,
            skipinitialspace=True,
            strict=True,
        )
        try:
            for cells in reader:
                line = self._start + 1 + reader.line_num
                if "".join(cells).strip().upper() in ("", LAST_LINE):
                    continue
                if len(cells) < named or "".join(cells[len(self.header) :]).strip():
                    raise ZscError(
                        f"{self.path}, line {line}: {len(cells)} cells under a header of {named}; "
                        "remove or mend that line"
                    )
                row = {name: cells[place].strip() for name, place in self.places.items()}
                if row != heading:
                    yield line, row
        except csv.Error as error:
            raise ZscError(f"{self.path} is not a well-formed CSV file: {error}") from error

    def _find_header(
        self, columns: Mapping[str, Collection[str]], required: Collection[str]
    ) -> tuple[int, str, list[str]]:
        lacking = list(required)
        for start, line in enumerate(self._lines[:MOST_TITLE_LINES]):
            for separator in ",;\t|":
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                header = [cell.strip() for cell in cells]
                absent = [name for name in required if not _places(header, name, columns[name])]
                if not absent:
                    return start, separator, header
                lacking = min(lacking, absent, key=len)
        hint = "; is it a trial file, saved as UTF-8 CSV?" * (len(lacking) == len(required))
        raise MissingColumns(self.path, lacking, hint)


@lru_cache(maxsize=1024)
def whole_number(cell: str) -> int | None:
    """A whole number however a spreadsheet spells it (1, 1.0, 1,0, TRUE), or else None."""
    text = WORDS.get(cell.lower(), cell).replace("−", "-")
    whole, comma, fraction = text.partition(",")
    try:
        number = float(f"{whole}.{fraction}" if comma else text)
    except ValueError:
        return None
    return int(number) if number.is_integer() else None


@lru_cache(maxsize=1024)
def is_missing(cell: str) -> bool:
    """Whether it is empty, or some program's mark for no value."""
    return cell.lower() in EMPTY or whole_number(cell) == MISSING_CODE


def _text(path: Path) -> str:
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise ZscError(f"{path} is over {MAX_BYTES // 10**6} MB, the limit for a trial file")
    memory.require(30 * size, f"reading {path}", "delete the columns that zsc does not use")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ZscError(
            f"{path} is not UTF-8: line {line} has the byte {error.object[error.start]:#x}. "
            'Save it again in that encoding ("CSV UTF-8" in Excel)'
        ) from error


def _places(header: list[str], name: str, others: Collection[str]) -> list[int]:
    """Where the header has `name`, or else the first of the `others` that it has."""
    spellings = [(name_key(cell), cell.lower()) for cell in header]
    # Gorilla writes "Spreadsheet: Task" for a column that the experimenter named Task.
    for pattern in (name_key(name), f"spreadsheet:{name_key(name)}", *others):
        found = [place for place, cell in enumerate(spellings) if fnmatch.filter(cell, pattern)]
        if found:
            return found
    return []
