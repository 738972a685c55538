"""Figures of accuracy, a dot for each seed or person."""

import itertools
import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from zsc.analysis.statistics import Estimate, accuracy_estimate
from zsc.counting.studies.comparisons import summary_table
from zsc.report import style
from zsc.report.page import Table
from zsc.report.style import BLUE, GREY, INK, ORANGE, PALETTE, panels, styled
from zsc.report.verdicts import describe

KEY = (
    "Bars are means, dots are seeds, and whiskers are 95% intervals. Diamonds are "
    "published means, and the dotted line is chance."
)
GAZE_COLOURS = {"free": BLUE, "fixed": ORANGE}


def table(final: pd.DataFrame) -> Table:
    """Every condition's accuracy on each split, with what its layers had seen of that split."""
    summary = summary_table(final)
    paper = final.groupby(["condition", "split"], sort=False).published.first()
    shown = summary[["condition", "recipe", "seeds", "diverged", "split"]].assign(
        accuracy=[
            describe(Estimate(*row), ".1%") for row in summary[["mean", "low", "high"]].values
        ],
        published=paper.map("{:.1%}".format, na_action="ignore").to_numpy(),
        seen=summary.seen,
    )
    bias = summary[["bias", "bias_low", "bias_high"]].to_numpy()
    shown["over − under"] = [describe(Estimate(*row), "+z.1%") for row in bias]
    return Table(
        shown.dropna(axis=1, how="all"), "Means, with 95% intervals over seeds and scenes."
    )


@styled
def conditions(final: pd.DataFrame) -> Figure:
    """Figs. 2, 3 and S1: every condition of one task."""
    groups = list(final.groupby("condition", sort=False))
    figure, axes = _titled_panels([str(name) for name, _ in groups], 2.6)
    colours = split_colours(final.split)
    for panel, (_, rows) in zip(axes, groups, strict=True):
        draw_bars(panel, rows, colours)
        place = panel.get_subplotspec()
        if place and not place.is_first_col():
            panel.set_ylabel("")
    return figure


@styled
def gaze(groups: dict[str, pd.DataFrame]) -> Figure:
    """Figs. 4C to 4F: accuracy by task and gaze, a panel for people and for each model."""
    figure, axes = _titled_panels(list(groups), 2.9)
    for panel, table in zip(axes, groups.values(), strict=True):
        tasks = sorted(table.task.unique(), reverse=True)
        for (task, view), rows in table.groupby(["task", "gaze"]):
            x = tasks.index(task) + {"free": -0.19, "fixed": 0.19}.get(view, 0)
            _bar(panel, x, rows, 0.36, GAZE_COLOURS.get(view, GREY))
        panel.set_xticks(range(len(tasks)), tasks)
        mark_chance(panel, table.chance.iloc[0])
        style.percent(panel, top=1.04)
    axes[0].set_ylabel("Accuracy")
    keys = [Patch(color=c, alpha=0.75, label=f"{view} gaze") for view, c in GAZE_COLOURS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=2)
    return figure


def _titled_panels(titles: list[str], height: float) -> tuple[Figure, list[Axes]]:
    """A panel for each title, four to a row, on one scale."""
    columns = min(4, len(titles))
    size = (2.35 + (columns < 3), height)
    figure, axes = panels(-(-len(titles) // columns), columns, size, sharey=True)
    for panel, title in zip(axes, titles, strict=False):
        panel.set_title(textwrap.fill(title, 28, max_lines=3), fontsize=9)
    for panel in axes[len(titles) :]:
        panel.set_visible(False)
    return figure, list(axes[: len(titles)])


def split_colours(splits: pd.Series) -> dict[str, str]:
    """As in the learning curves, where the first colour is the training split's."""
    return dict(zip(splits.unique(), itertools.cycle(PALETTE[1:])))


def draw_bars(axes: Axes, table: pd.DataFrame, colours: dict[str, str]) -> None:
    """Accuracy on each split, with a diamond where `published` has a figure."""
    groups = dict(list(table.groupby("split", sort=False)))
    for x, (name, rows) in enumerate(groups.items()):
        _bar(axes, x, rows, 0.7, colours[name])
        if "published" in rows:
            axes.plot(x + 0.42, rows.published.iloc[0], "wD", mec=INK, ms=5, clip_on=False)
    axes.set_xticks(
        range(len(groups)), list(groups), rotation=30, ha="right", rotation_mode="anchor"
    )
    axes.set_ylabel("Accuracy")
    mark_chance(axes, table.chance.iloc[0])
    style.percent(axes, top=1.04)


def _bar(axes: Axes, x: float, rows: pd.DataFrame, width: float, colour: str) -> None:
    """Seeds share their scenes, whose error joins the interval; people each see their own."""
    shared = accuracy_estimate(rows.accuracy, rows.scenes.iloc[0]) if "scenes" in rows else None
    style.bar_with_dots(axes, x, rows.accuracy, width, shared, color=colour)


def mark_chance(axes: Axes, chance: float) -> None:
    axes.axhline(chance, color=INK, linestyle=":", linewidth=0.8)
