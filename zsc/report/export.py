"""A folder with a page, each of its tables as CSV, and each of its figures as a file."""

import re
from pathlib import Path

from zsc.errors import ZscError
from zsc.report.figure_data import figure_data
from zsc.report.page import Picture, Report, write_html
from zsc.report.style import saved
from zsc.report.verdicts import verdict_table
from zsc.store.files import write_bytes, write_csv
from zsc.store.folders import ANALYSIS
from zsc.store.locks import exclusive

PAGE = "report.html"


def _pictures(report: Report) -> dict[str, Picture]:
    named = {}
    for section in report.sections:
        pictures = [block for block in section.blocks if isinstance(block, Picture)]
        for number, picture in enumerate(pictures, start=1):
            words = re.findall(r"\w+", section.title.lower())
            named[picture.name or "-".join([*words, str(number)])] = picture
    return named


def write_folder(folder: Path, report: Report, form: str | None = None) -> Path:
    """Replace an earlier analysis, and nothing else. Returns the page, which is written last.

    Figures are PNG; or, given a `form`, in that format and each with its data beside it.
    """
    tables = {f"{name}.csv": table for name, table in report.tables.items()}
    if report.verdicts:
        tables["verdicts.csv"] = verdict_table(report.verdicts)
    pictures = {}
    for name, picture in _pictures(report).items():
        pictures[f"{name}.{form or 'png'}"] = saved(picture.figure, form) if form else picture.png
        if form:
            tables[f"{name}.data.csv"] = figure_data(picture.figure)
    files = [*tables, *pictures, PAGE]
    ANALYSIS.check(folder)
    with exclusive(folder):
        listed = ANALYSIS.read(folder)["files"] if ANALYSIS.is_in(folder) else []
        earlier = [Path(str(name)).name for name in listed]
        for name in sorted(set(files) - set(earlier)):
            if (folder / name).exists():
                raise ZscError(f"{folder / name} is not from zsc analyze; move it, or use --out")
        for name in earlier:
            (folder / name).unlink(missing_ok=True)
        ANALYSIS.write(folder, {"files": files})
        for name, table in tables.items():
            write_csv(folder / name, table)
        for name, contents in pictures.items():
            write_bytes(folder / name, contents)
        return write_html(folder / PAGE, report.title, report.summary, report.sections)
