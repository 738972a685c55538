"""Figures of how counting develops, and of which scenes need both streams."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from zsc.analysis.development import WINDOW
from zsc.analysis.suite import Tables
from zsc.report import style
from zsc.report.page import Picture
from zsc.report.style import GREY, over_seeds, panels, styled


def pictures(runs: dict[str, Tables]) -> list[Picture]:
    """For named `development_tables`: the first run's confusions, and every run's curves."""
    name, first = next(iter(runs.items()))
    return [
        Picture(
            confusions(first),
            f"Fig. 4A. The answers of {name} to each true count, in %, over the 25 training "
            "mini-batches around each milestone, each scored before its update.",
            "confusions",
        ),
        Picture(
            count_curves({name: tables["count_accuracy"] for name, tables in runs.items()}),
            "Fig. 4B. The share of each count's scenes answered rightly, smoothed over 25 "
            "mini-batches.",
            "count-accuracy",
        ),
    ]


@styled
def confusions(tables: Tables) -> Figure:
    """Fig. 4A: confusions at each accuracy milestone, averaged over the seeds that reached it."""
    stages = list(tables["milestones"].groupby("milestone"))
    figure, axes = panels(1, len(stages), (2.3, 2.6), sharey=True)
    for panel, (name, rows) in zip(axes, stages, strict=True):
        matrix = rows.groupby(["true", "predicted"]).share.mean().unstack()
        mesh = panel.pcolormesh(matrix.columns, matrix.index, matrix, vmin=0, vmax=1, cmap="Blues")
        if len(matrix) <= 6:
            for (true, predicted), share in matrix.stack().loc[lambda s: s >= 0.005].items():
                text = {"color": "white" if share > 0.55 else "black", "fontsize": 7}
                panel.text(predicted, true, f"{100 * share:.0f}", ha="center", va="center", **text)
        seeds = rows.groupby("seed")[["step", "accuracy"]].first()
        title = "The end" if name == "end" else f"Reaching {name}"
        detail = f"batch {seeds.step.mean():,.0f}, {seeds.accuracy.mean():.0%} correct"
        panel.set_title(f"{title}\n{detail}", fontsize=9)
        panel.set(xlabel="Answer", aspect="equal")
        ticks = matrix.index[:: -(-len(matrix) // 6)]
        panel.set(xticks=ticks, yticks=ticks)
    axes[0].set_ylabel("True count")
    axes[0].invert_yaxis()
    figure.colorbar(mesh, ax=axes, shrink=0.7, format=lambda share, _: f"{share:.0%}")
    return figure


@styled
def count_curves(curves: dict[str, pd.DataFrame]) -> Figure:
    """Fig. 4B: smoothed mini-batch accuracy for each count; a panel for each named run."""
    size = (5.5, 2.9) if len(curves) == 1 else (4.3, 2.9)
    figure, axes = panels(1, len(curves), size, sharey=True)
    for panel, (name, table) in zip(axes, curves.items(), strict=True):
        draw_count_curves(panel, table)
        panel.set_title(name)
    style.colour_key(figure, axes, pd.concat(curves.values())["count"], "True count")
    return figure


def draw_count_curves(axes: Axes, table: pd.DataFrame) -> None:
    colours = style.count_colours(table["count"])
    if table.step.max() > 4 * WINDOW:
        table = table[table.step > WINDOW // 2]  # before that, the window is not yet full
    for count, rows in table.groupby("count"):
        over_seeds(axes, rows, "step", "accuracy", color=colours[count])
    style.log_ticks(
        axes,
        [t for t in 10 ** np.arange(9) if table.step.min() < 2 * t < 2 * table.step.max()] or [1],
    )
    style.percent(axes, top=1.02)
    axes.set(xlabel="Mini-batch", ylabel="Accuracy before the update")


@styled
def integration(tables: dict[str, pd.DataFrame]) -> Figure:
    """Fig. S3: each named network's accuracy by the solver's integration score."""
    figure, (left, right) = panels(1, 2, (4.3, 2.8))
    for name, table in tables.items():
        over_seeds(left, table, "score", "accuracy", marker="o", label=name)
    left.set(title="Accuracy by integration score", xlabel="Integration score", ylabel="Accuracy")
    left.legend()
    left.yaxis.set_major_formatter(PercentFormatter(1))
    scenes = style.first_seed(next(iter(tables.values())))
    right.bar_label(right.bar(scenes.score, scenes.scenes, color=GREY), fontsize=8)
    right.set(title="Scenes with each score", xlabel="Integration score", ylabel="Scenes")
    for panel in (left, right):
        panel.set_xticks(scenes.score)
    return figure
