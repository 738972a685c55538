"""Which files in a folder are people's trials."""

from collections.abc import Sequence
from pathlib import Path

from zsc.errors import ZscError
from zsc.store.folders import ANALYSIS

SUFFIXES = (".csv", ".tsv", ".txt")
WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
SCHEDULE = "schedule.csv"  # from `zsc stimuli`


def trial_files(paths: Sequence[str | Path]) -> tuple[dict[Path, bool], list[str]]:
    """Each file, once, and whether it was found in a folder; and notes on what was passed over."""
    found: dict[Path, tuple[Path, bool]] = {}
    notes = []
    for path in (Path(path).expanduser() for path in paths):
        if not path.exists():
            raise ZscError(f"{path} does not exist")
        files, unread = _search(path) if path.is_dir() else ([path], [])
        if unread:
            names = ", ".join(str(file.relative_to(path)) for file in unread)
            notes.append(
                f"Not read in {path}: {names} (give a subfolder by name, and a workbook as CSV)."
            )
        if not files:
            raise ZscError(" ".join([f"{path} holds no run, no study and no CSV files.", *notes]))
        found |= {file.resolve(): (file, path.is_dir()) for file in files}
    if not found:
        raise ZscError("no trial files were given")
    return dict(found.values()), notes


def _search(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's tables, and the workbooks and subfolders of tables that are left unread.

    Beside tables, a subfolder is as likely to hold pilots or exclusions as participants. So it is
    read only if it is a participant's folder from `zsc stimuli`, or there is no CSV beside it.
    """
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    files = [path for path in entries if path.suffix.lower() in SUFFIXES and path.is_file()]
    exported = {path.stem for path in files}
    unread = [p for p in entries if p.suffix.lower() in WORKBOOKS and p.stem not in exported]
    has_tables = any(path.suffix.lower() != ".txt" and path.name != SCHEDULE for path in files)
    for path in entries:
        if not path.is_dir() or ANALYSIS.is_in(path):
            continue
        inner, inner_unread = _search(path)
        if path.name.startswith("participant-") or not has_tables:
            files += inner
            unread += inner_unread
        elif inner:
            unread.append(path)
    return files, unread
