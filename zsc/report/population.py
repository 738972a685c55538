"""Figures of the population's geometry and of spatial fields."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zsc.analysis.suite import Tables
from zsc.report import style
from zsc.report.style import BLUE, GREY, INK, RED, over_seeds, panels, styled


@styled
def geometry(tables: Tables) -> Figure:
    """Fig. 5D, Fig. S6, and the cross-validated dimensionality."""
    figure, axes = panels(1, 3 if "dimensions_held_out" in tables else 1)
    draw_number_line(axes[0], tables)
    if "dimensions_held_out" in tables:
        over_seeds(axes[1], tables["dimensions_split_half"], "dimensions", "r2", marker="o")
        axes[1].set(title="Split halves, as in the paper", xlabel="Dimensions", ylabel="R²")
        style.whole_ticks(axes[1])
        held_out = tables["dimensions_held_out"].query("dimensions > 0")
        over_seeds(axes[2], held_out, "dimensions", "r2")
        mean = held_out.groupby("dimensions").r2.mean()
        axes[2].plot(mean.idxmax(), mean.max(), "o", color=BLUE, clip_on=False)
        style.log_ticks(axes[2], 2 ** np.arange(int(np.log2(mean.index.max())) + 1))
        axes[2].set(title="Held-out trials and units", xlabel="Dimensions", ylabel="R²")
        axes[2].set_ylim(max(-0.25, min(0, mean.min()) - 0.02), 1.02)
    return figure


def draw_number_line(axes: Axes, tables: Tables) -> None:
    line = tables["number_line"]
    extent = line.groupby("seed").x.transform(np.ptp)
    line = line.assign(x=line.x / extent, y=line.y / extent)
    for _, rows in line.groupby("seed"):
        axes.plot(rows.x, rows.y, color=GREY, linewidth=0.8, alpha=0.7)
    colours = style.count_colours(line["count"])
    for count, point in line.groupby("count")[["x", "y"]].mean().iterrows():
        axes.plot(point.x, point.y, "o", color=colours[count], markersize=11)
        ink = "white" if colours[count][1] < 0.3 else INK
        axes.text(point.x, point.y, count, color=ink, fontsize=7, ha="center", va="center_baseline")
    axes.margins(0.1)
    axes.set_aspect("equal", "datalim")
    axes.set(title="Number line", xlabel=f"MDS 1 ({line.share_x.mean():.0%} of variance)")
    axes.set_ylabel(f"MDS 2 ({line.share_y.mean():.0%})")


@styled
def example_fields(tables: Tables) -> Figure:
    """Fig. 6A: example units' mean responses by fixation, with y downward as in the image."""
    units = list(style.first_seed(tables["example_fields"]).groupby("unit"))
    figure, axes = panels(1, 8, (1.16, 1.45))
    for panel in axes:
        panel.set_axis_off()
    for panel, (unit, rows) in zip(axes, units, strict=False):
        field = rows.pivot(index="y", columns="x", values="response")
        panel.pcolormesh(field.columns, field.index, field, cmap="inferno")
        panel.set(xlim=(0.05, 0.95), ylim=(0.95, 0.05), aspect="equal")
        panel.set_title(f"Unit {unit}", fontsize=8)
    return figure


@styled
def field_widths(tables: Tables) -> Figure:
    """Fig. 6B: width against eccentricity, for all fields and for the peaked ones."""
    figure, axes = panels(1, 2, (4.3, 2.9))
    fits = tables["field_fits"]
    titles = {"Every unit, as in the paper": fits, "Peaked fields only": fits[fits.peaked]}
    for panel, (title, rows) in zip(axes, titles.items(), strict=True):
        style.scatter(panel, rows.eccentricity, rows.width, color=BLUE)
        for _, seed in rows.groupby("seed"):
            if len(seed) > 2 and np.ptp(seed.eccentricity) > 1e-6:
                line = np.polynomial.Polynomial.fit(seed.eccentricity, seed.width, 1)
                panel.plot(*line.linspace(2), color=RED, linewidth=1)
        if rows.empty:
            panel.text(0.5, 0.5, "none", color=INK, ha="center", transform=panel.transAxes)
        panel.set(
            title=title, xlabel="Eccentricity, in image widths", ylabel="Field width σ", ylim=0
        )
    return figure


@style.styled
def distances(tables: Tables) -> Figure:
    figure, (matrix, against) = style.panels(1, 2)
    pairs = tables["rdm"].groupby(["count", "other"], as_index=False).distance.mean()
    square = pairs.pivot(index="count", columns="other", values="distance")
    figure.colorbar(matrix.imshow(square), shrink=0.8)
    shown = range(0, len(square), -(-len(square) // 10))
    for set_ticks in (matrix.set_xticks, matrix.set_yticks):
        set_ticks(shown, square.index[shown])
    matrix.set(xlabel="Count", ylabel="Count")
    pairs = pairs.query("0 < count < other")
    against.plot(np.log2(pairs.other / pairs["count"]), pairs.distance, "o")
    against.set(xlabel="log₂ ratio of two counts above zero", ylabel="Squared distance a unit")
    return figure
