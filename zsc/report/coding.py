"""Figures of single units' number coding, from the battery's tables stacked over seeds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zsc.analysis.scaling import SCALES, fit_scales, number_axis
from zsc.analysis.suite import Tables
from zsc.report import style
from zsc.report.style import BLUE, GREY, ORANGE, over_seeds, panels, styled


@styled
def selectivity(tables: Tables) -> Figure:
    """Fig. 5A, the selective share against sample size, and effect sizes."""
    figure, (left, middle, right) = panels(1, 3)
    draw_preferences(left, tables)
    sizes = tables["sample_size"]
    over_seeds(middle, sizes, "per_cell", "share", marker="o", label="true counts")
    if "untrained_sample_size" in tables:
        untrained = tables["untrained_sample_size"]
        over_seeds(middle, untrained, "per_cell", "share", marker="o", label="untrained")
    over_seeds(
        middle, sizes, "per_cell", "shuffled", marker="o", color=GREY, label="shuffled counts"
    )
    style.log_ticks(middle, sizes.per_cell.unique())
    style.percent(middle, top=1.03)
    middle.set(
        title="Selective units", xlabel="Trials per count and set", ylabel="Share of all units"
    )
    middle.legend()
    for prefix, colour in _networks(tables, "units"):
        effects = tables[f"{prefix}units"].query("not silent").omega2.clip(0, 1)
        right.hist(effects, np.linspace(0, 1, 41), color=colour, alpha=0.6, label=_label(prefix))
    right.set(title="Effect size of count", xlabel="Partial ω²", ylabel="Units, all seeds")
    if "untrained_units" in tables:
        right.legend()
    return figure


def draw_preferences(axes: Axes, tables: Tables) -> None:
    networks = list(_networks(tables, "preferences"))
    counts = tables["preferences"]["count"].unique()
    width = 0.8 / len(networks)
    for k, (prefix, colour) in enumerate(networks):
        for place, (_, rows) in enumerate(tables[f"{prefix}preferences"].groupby("count")):
            x = place + (k - (len(networks) - 1) / 2) * width
            label = None if place else _label(prefix)
            style.bar_with_dots(axes, x, rows.share, width, color=colour, label=label)
    every = -(-len(counts) // 10)
    axes.set_xticks(range(len(counts))[::every], counts[::every])
    axes.set(title="Preferred counts", xlabel="Preferred count", ylabel="Share of selective units")
    style.percent(axes)
    if len(networks) > 1 and axes.patches:
        axes.legend(loc="upper center")


@styled
def time_courses(tables: Tables) -> Figure:
    """Fig. 5B: example units' responses to each count, glimpse by glimpse."""
    return _examples(tables["example_courses"], "time", "count", "plasma")


@styled
def curves_by_time(tables: Tables) -> Figure:
    """Fig. S4: the same units' tuning curves after each glimpse."""
    return _examples(tables["example_courses"], "count", "time", "viridis_r")


@styled
def tuning(tables: Tables) -> Figure:
    """Figs. 5C and S5: held-out population curves on each axis, with their Gaussians."""
    figure, axes = panels(1, 2, (4.3, 2.9), sharey=True)
    for panel, scale in zip(axes, SCALES, strict=True):
        draw_tuning(panel, tables, scale)
    axes[1].set_ylabel("")
    style.colour_key(figure, axes, tables["tuning"]["count"], "Preferred count")
    return figure


def draw_tuning(axes: Axes, tables: Tables, scale: str, fitted: bool = True) -> None:
    curves = tables["tuning"]
    counts = np.unique(curves["count"])
    colours = style.count_colours(counts)
    placed = curves.assign(x=number_axis(curves["count"], scale, counts))
    for preferred, rows in placed.groupby("preferred"):
        over_seeds(axes, rows, "x", "scaled", marker="o", color=colours[preferred])
    if fitted and "population_fits" in tables:
        fine = np.linspace(placed.x.min(), placed.x.max(), 100)
        means = curves.pivot_table("scaled", "preferred", "count")
        bells = fit_scales(counts, means.to_numpy())[scale].at(fine)
        for preferred, bell in zip(means.index, bells, strict=True):
            axes.plot(fine, bell, "--", color=colours[preferred], linewidth=0.9)
    axes.set_ylim(-0.05, 1.15)  # a narrow fit may soar between two counts
    places = number_axis(counts, scale, counts)
    shown: list[int] = []
    last = -np.inf
    for count, place in zip(counts, places, strict=True):
        if place - last > np.ptp(places) / 14:
            shown, last = [*shown, count], place
    axes.set_xticks(number_axis(shown, scale, counts), map(str, shown))
    axis = "n" if scale == "linear" else "log(n + 1)" if counts[0] == 0 else "log n"
    axes.set(title=f"Tuning on {axis}", xlabel="Count", ylabel="Response, scaled to 0–1")


@styled
def effects(tables: Tables) -> Figure:
    """The distance effect, the size effect, and each unit's fit on the two axes."""
    figure, axes = panels(1, 3 if "unit_fits" in tables else 1)
    over_seeds(axes[0], tables["distance"], "distance", "response", marker="o", label="all units")
    if "distance_zero" in tables:
        zero = tables["distance_zero"]
        over_seeds(axes[0], zero, "distance", "response", marker="o", label="preferring zero")
        axes[0].legend()
    axes[0].set(title="Distance effect", xlabel="Distance from the preferred count")
    axes[0].set(ylabel="Response, scaled to 0–1", ylim=(-0.03, 1.03))
    style.whole_ticks(axes[0])
    if "unit_fits" in tables:
        fits = tables["unit_fits"]
        widths = fits.groupby(["seed", "preferred"], as_index=False).width_linear.mean()
        over_seeds(axes[1], widths, "preferred", "width_linear", marker="o")
        axes[1].set(title="Size effect", xlabel="Preferred count", ylabel="Mean σ on n", ylim=0)
        style.whole_ticks(axes[1])
        low = max(0, fits[["r2_linear", "r2_log"]].min(axis=None) - 0.02)
        style.scatter(axes[2], fits.r2_linear, fits.r2_log, color=BLUE)
        axes[2].axline((1, 1), slope=1, color=GREY, linewidth=0.8)
        axes[2].set(title="Each unit's Gaussian fit", xlabel="r² on n", ylabel="r² on log n")
        axes[2].set(xlim=(low, 1.01), ylim=(low, 1.01))
    return figure


def _networks(tables: Tables, name: str) -> Iterator[tuple[str, str]]:
    yield "", BLUE
    if f"untrained_{name}" in tables:
        yield "untrained_", ORANGE


def _label(prefix: str) -> str:
    return "untrained" if prefix else "trained"


def _examples(table: pd.DataFrame, x: str, line: str, colour_map: str) -> Figure:
    names = {"time": "Glimpse or time step", "count": "Count"}
    units = list(style.first_seed(table).groupby("unit"))
    figure, axes = panels(-(-len(units) // 4), 4, (2.3, 1.8))
    colours = style.count_colours(table[line], colour_map)
    for panel, (unit, rows) in zip(axes, units, strict=False):
        for level, course in rows.groupby(line):
            panel.plot(course[x], course.response, color=colours[level], linewidth=1.2)
        panel.set_title(f"Unit {unit}", fontsize=9)
        style.whole_ticks(panel)
    for panel in axes[len(units) :]:
        panel.set_visible(False)
    figure.supxlabel(names[x], fontsize=9)
    figure.supylabel("Mean response", fontsize=9)
    style.colour_key(figure, axes, table[line], names[line], colour_map)
    return figure
