"""One self-contained HTML page from sections of pictures, tables and claims."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from zsc.errors import ZscError
from zsc.report.style import png
from zsc.report.verdicts import Verdict
from zsc.store.files import write_bytes
from zsc.store.space import require_writable

SIGNATURE = b'<meta name="generator" content="zsc">'


@dataclass(frozen=True)
class Picture:
    figure: Figure
    caption: str
    name: str = ""  # of its file, where it is also saved alone; by default after its section

    @cached_property
    def png(self) -> bytes:
        return png(self.figure)


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # shown without its index
    caption: str = ""


@dataclass(frozen=True)
class Section:
    """Its text, then its claims as one table, then its pictures and tables in order."""

    title: str
    text: str = ""
    blocks: Sequence[Picture | Table] = ()
    claims: Sequence[Verdict] = ()


@dataclass(frozen=True)
class Report:
    """A page's contents, and the tables that they were drawn from."""

    title: str
    summary: str
    sections: Sequence[Section]
    tables: dict[str, pd.DataFrame]

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict for section in self.sections for verdict in section.claims]


def check_page(path: Path) -> None:
    """Refuse a path that holds anything but an earlier page of ours."""
    if path.is_dir():
        raise ZscError(f"{path} is a folder; name the page itself, such as {path / 'report.html'}")
    if path.exists():
        with path.open("rb") as file:
            if SIGNATURE not in file.read(1024):
                raise ZscError(f"{path} exists and is not a zsc report; move it or name another")
    require_writable(path)


def write_html(path: Path, title: str, summary: str, sections: Sequence[Section]) -> Path:
    """Write the page, replacing only an earlier page of ours. All text is escaped."""
    check_page(path)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("zsc.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = cell
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.tests["picture"] = lambda block: isinstance(block, Picture)
    page = environment.get_template("page.html").render(
        title=title, summary=summary, sections=sections
    )
    write_bytes(path, page.encode(errors="replace"))
    return path


def cell(value: Any) -> str:
    """A table's value as text: three significant figures, and a dash for a missing one."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_float(value):
        return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
    return str(value)
