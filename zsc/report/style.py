"""One look for every figure, without touching pyplot or the user's own settings."""

import io
from collections.abc import Callable
from functools import wraps
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from zsc.analysis.statistics import Estimate, mean_estimate, mean_interval
from zsc.report.fonts import choose_fonts

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED)
GREY, INK = "#8a8f98", "#1f2328"

# With the entry of each one's metadata that would keep two saved copies from being equal.
FORMATS = {"png": "Software", "pdf": "CreationDate", "svg": "Date"}
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.title_fontsize": 8,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # text stays text, here and in SVG, so that it can be edited
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "text.parse_math": False,  # a $ in a user's name stays a $; so label log axes yourself
}


def styled[**P, T](draw: Callable[P, T]) -> Callable[P, T]:
    """Decorate any function that makes or saves a figure."""

    @wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        with matplotlib.style.context(["default", STYLE]):
            return draw(*args, **kwargs)

    return wrapper


def panels(
    rows: int, columns: int, size: tuple[float, float] = (3.1, 2.6), **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure, and its axes in reading order; `size` is one panel's, in inches."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows))
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


@styled
def saved(figure: Figure, form: str) -> bytes:
    """The figure as the contents of a file in one of the `FORMATS`."""
    choose_fonts(figure)
    buffer = io.BytesIO()
    figure.savefig(buffer, format=form, metadata={FORMATS[form]: None})
    return buffer.getvalue()


def png(figure: Figure) -> bytes:
    return saved(figure, "png")


def count_colours(counts: Any, colour_map: str = "plasma") -> dict[int, Any]:
    """A colour for each count, dark for the smallest and light for the largest."""
    levels = np.unique(counts)
    colours = mpl.colormaps[colour_map](np.linspace(0, 0.85, len(levels)))
    return dict(zip(levels.tolist(), map(tuple, colours), strict=True))


def bar_with_dots(
    axes: Axes,
    x: float,
    values: Any,
    width: float = 0.7,
    estimate: Estimate | None = None,
    **bar: Any,
) -> None:
    """The mean as a bar, each seed or person as a dot, and the 95% interval.

    That is the `estimate`'s, or by default Student's.
    """
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    if not len(values):
        return
    axes.bar(x, values.mean(), width, **{"alpha": 0.75, **bar})
    if len(values) > 1:
        spread = np.linspace(-0.3, 0.3, len(values)) * width
        axes.plot(x + spread, values, ".", color=INK, alpha=0.55, markersize=3.5, clip_on=False)
        _, low, high, _ = estimate or mean_estimate(values)
        axes.vlines(x, low, high, color=INK, linewidth=1.4)


def line_with_band(axes: Axes, x: Any, values: Any, **line: Any) -> None:
    """The mean of `values` [seed, x] as a line, in the band of its 95% interval."""
    values = np.asarray(values, float)
    (drawn,) = axes.plot(x, values.mean(axis=0), **line)
    axes.fill_between(x, *_band(values), color=drawn.get_color(), alpha=0.2, lw=0)


def over_seeds(axes: Axes, table: pd.DataFrame, x: str, y: str, **line: Any) -> None:
    """`line_with_band` from a tidy table with a "seed" column; a seed may lack some x."""
    values = table.pivot(index="seed", columns=x, values=y).dropna(axis=1, how="all")
    if not values.isna().any(axis=None):
        return line_with_band(axes, values.columns, values, **line)
    (drawn,) = axes.plot(values.columns, values.mean(), **line)
    band = np.array([_band(values[column].dropna()) for column in values])
    axes.fill_between(values.columns, *band.T, color=drawn.get_color(), alpha=0.2, lw=0)


def _band(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval from three seeds on: that of two would cover the whole panel."""
    return mean_interval(values if len(values) > 2 else values[:1])


def first_seed(table: pd.DataFrame) -> pd.DataFrame:
    """The rows from which examples are drawn."""
    return table[table.seed == table.seed.iloc[0]]


def scatter(axes: Axes, x: Any, y: Any, **dots: Any) -> None:
    """Dots that grow fainter as they grow many."""
    alpha = float(np.clip(12 / np.sqrt(len(x) or 1), 0.05, 0.7))
    axes.plot(x, y, ".", alpha=alpha, markeredgewidth=0, markersize=5, **dots)


def colour_key(
    figure: Figure, axes: Any, levels: Any, label: str, colour_map: str = "plasma"
) -> None:
    """A stepped colour bar for `count_colours`."""
    colours = count_colours(levels, colour_map)
    steps = ScalarMappable(Normalize(-0.5, len(colours) - 0.5), ListedColormap([*colours.values()]))
    bar = figure.colorbar(steps, ax=axes, label=label, shrink=0.8, pad=0.02)
    every = -(-len(colours) // 12)
    bar.set_ticks(range(len(colours))[::every], labels=[*map(str, colours)][::every])


def percent(axes: Axes, top: float | None = None) -> None:
    """Show a y axis of shares, from 0, as percentages."""
    axes.set_ylim(0, top)
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))


def whole_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))


def log_ticks(axes: Axes, ticks: Any) -> None:
    """A logarithmic x axis, labelled at about five of `ticks`."""
    shown = list(ticks)[:: -(-len(ticks) // 6)]
    axes.set_xscale("log")
    axes.set_xticks(shown, [f"{tick:,}" for tick in shown])
    axes.xaxis.set_minor_locator(ticker.NullLocator())
