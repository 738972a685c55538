"""Gorilla writes a row for every screen and event. Only some of those rows are trials."""

from collections.abc import Iterator

from zsc.errors import ZscError
from zsc.human.files.sheets import Row, Sheet, whole_number

# "Response Type" is Task Builder 2's name. Both begin with "response" on an answer's row.
COLUMNS = {
    "Zone Type": ("responsetype",),
    "Zone Name": ("objectname",),
    "Tree Node Key": (),
    "Trial Number": (),
    "Attempt": (),
    "Display": (),
}


def is_export(sheet: Sheet) -> bool:
    """Whether it is Gorilla's. Other files may use "Response Type" for something else."""
    if "Zone Type" not in sheet.places:
        return False
    return sheet.header[sheet.places["Zone Type"]].lower().startswith("zone") or any(
        row["Zone Type"].lower() == "response" for _, row in sheet.rows()
    )


def trial_rows(sheet: Sheet) -> Iterator[tuple[int, Row]]:
    """Each first attempt at an answer, and one row for each trial that timed out without one."""
    answered: set[tuple] = set()
    timed_out: dict[tuple, tuple[int, Row]] = {}
    ever_correct: dict[tuple, bool] = {}
    for line, row in sheet.rows():
        kind, display = row["Zone Type"].lower(), row.get("Display", "").lower()
        if "instruction" in display or (whole_number(row.get("Attempt", "")) or 0) > 1:
            continue
        if "practice" in display:
            row["Practice"] = "1"
        trial = (row["Subject_Number"], row.get("Tree Node Key"), row.get("Trial Number", line))
        if kind.startswith("response"):
            answered.add(trial)
            if whole_number(row.get("Practice", "")) != 1:
                zone = (row["Zone Type"], row.get("Zone Name", ""))
                ever_correct[zone] = ever_correct.get(zone) or whole_number(row["Accuracy"]) == 1
            yield line, row
        elif kind == "timedout" or whole_number(row.get("Timed Out", "")) == 1:
            timed_out[trial] = line, row | {"Timed Out": "1"}
    if not answered:
        raise ZscError(f"{sheet.path} has no answer: no row's Zone Type begins with 'response'")
    _require_scored_zones(sheet, ever_correct)
    yield from (found for trial, found in timed_out.items() if trial not in answered)


def _require_scored_zones(sheet: Sheet, ever_correct: dict[tuple, bool]) -> None:
    """Gorilla scores a rating or a key to go on as 0, just like a wrong answer."""
    scored = any(ever_correct.values())
    for (kind, name), correct in ever_correct.items():
        if scored and not correct:
            raise ZscError(
                f"{sheet.path}: the rows of Zone Type {kind!r} and Zone Name {name!r} are never "
                "correct, unlike other responses. Remove them if they are not counts, "
                "or else give them the other answers' type and name"
            )
