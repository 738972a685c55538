"""An analysis folder: every table as CSV, every figure as PNG, and the page."""

from pathlib import Path

from zsc.errors import ZscError
from zsc.report.page import Picture, Report, write_html
from zsc.report.verdicts import verdict_table
from zsc.store.files import write_bytes, write_csv
from zsc.store.folders import ANALYSIS
from zsc.store.locks import exclusive

PAGE = "report.html"


def write_folder(folder: Path, report: Report) -> Path:
    """Replace an earlier analysis, and nothing else. Returns the page, which is written last."""
    tables = {f"{name}.csv": table for name, table in report.tables.items()}
    if report.verdicts:
        tables["verdicts.csv"] = verdict_table(report.verdicts)
    blocks = (block for section in report.sections for block in section.blocks)
    pictures = {f"{block.name}.png": block.png for block in blocks if isinstance(block, Picture)}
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
