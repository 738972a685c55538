"""An analysis folder: every table as CSV, every figure as PNG, and the page."""

from pathlib import Path

from zsc.analysis.verdicts import verdict_table
from zsc.errors import ZscError
from zsc.report.page import Picture, Report, write_html
from zsc.runs.files import FORMAT, exclusive, read_manifest, write_csv, write_json
from zsc.storage import atomic, require_writable

MANIFEST = "analysis.json"
PAGE = "report.html"


def check_folder(folder: Path) -> list[str]:
    """The files of an earlier analysis here, which may be replaced; refuse any other folder."""
    if folder.exists() and not folder.is_dir():
        raise ZscError(f"{folder} is a file; --out takes a folder")
    require_writable(folder)
    if not folder.exists() or all(path.name.startswith(".") for path in folder.iterdir()):
        return []
    if not (folder / MANIFEST).exists():
        raise ZscError(f"{folder} holds files that are not from zsc analyze; use another --out")
    return [Path(str(name)).name for name in read_manifest(folder / MANIFEST, files=list)["files"]]


def write_folder(folder: Path, report: Report) -> Path:
    """Replace an earlier analysis, and nothing else. Returns the page, which is written last."""
    tables = {f"{name}.csv": table for name, table in report.tables.items()}
    if report.verdicts:
        tables["verdicts.csv"] = verdict_table(report.verdicts)
    blocks = (block for section in report.sections for block in section.blocks)
    pictures = {f"{block.name}.png": block.png for block in blocks if isinstance(block, Picture)}
    files = [*tables, *pictures, PAGE]
    earlier = check_folder(folder)
    with exclusive(folder):
        for name in sorted(set(files) - set(earlier)):
            if (folder / name).exists():
                raise ZscError(f"{folder / name} is not from zsc analyze; move it, or use --out")
        for name in earlier:
            (folder / name).unlink(missing_ok=True)
        write_json(folder / MANIFEST, {"format": FORMAT, "files": files}, indent=1)
        for name, table in tables.items():
            write_csv(folder / name, table)
        for name, contents in pictures.items():
            with atomic(folder / name) as scratch:
                scratch.write_bytes(contents)
        return write_html(folder / PAGE, report.title, report.summary, report.sections)
