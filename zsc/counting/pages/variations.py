"""Accuracy against settings: those of a grid, or those changed at test time."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zsc.analysis.statistics import accuracy_estimate
from zsc.config import Config
from zsc.counting.exposure import exposure
from zsc.counting.runs.folder import RunFolder
from zsc.errors import ZscError
from zsc.report import style
from zsc.report.page import Picture, Report, Section, Table

GRID = "grid.parquet"
MOST_LINES = 12  # that a legend names


def summary(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """From a row a seed, with its `accuracy`, `scenes` and what was `seen`: a row a condition."""
    summaries = []
    for values, seeds in rows.groupby(["split", *keys], sort=False):
        mean, low, high, size = accuracy_estimate(seeds.accuracy, seeds.scenes.iloc[0])
        summaries.append(
            dict(zip(["split", *keys], values, strict=True))
            | {"seeds": size, "mean": mean, "sd": seeds.accuracy.std(), "low": low, "high": high}
            | {"seen": seeds.seen.iloc[0]}
        )
    return pd.DataFrame(summaries)


def variations_report(title: str, text: str, rows: pd.DataFrame, keys: list[str]) -> Report:
    means = summary(rows, keys)
    varied = [key for key in keys if means[key].nunique() > 1]
    caption = "Means, with 95% intervals over seeds and scenes."
    blocks: list[Picture | Table] = [Table(means, caption)]
    if len(varied) > 1:  # the other keys' values take the colours
        for split, part in means.groupby("split", sort=False):
            figure = against_keys(part, varied)
            blocks.insert(-1, Picture(figure, f"{split}. {caption}", f"accuracy-{split}"))
    else:
        blocks.insert(0, Picture(against_keys(means, varied or ["split"]), caption, "accuracy"))
    tables = {"seeds": rows, "summary": means}
    return Report(title, text, [Section("Accuracy", blocks=blocks)], tables)


@style.styled
def against_keys(means: pd.DataFrame, keys: list[str]) -> Figure:
    """A panel for each key, with a line for each split or combination of the other keys."""
    figure, axes = style.panels(1, len(keys), (4.6, 3), sharey=True)
    for panel, key in zip(axes, keys, strict=True):
        others = [other for other in keys if other != key] or ["split"] * (key != "split")
        draw_against(panel, means, key, others)
    axes[0].set_ylabel("Accuracy")
    return figure


def draw_against(axes: Axes, means: pd.DataFrame, key: str, others: list[str]) -> None:
    numeric = means[key].dtype.kind in "iuf"
    levels = sorted(means[key].unique()) if numeric else list(means[key].unique())
    place: Callable[[Any], float] = float if numeric else levels.index
    lines = list(means.groupby(others, sort=False)) if others else [((), means)]
    for number, (values, line) in enumerate(lines):
        line = line.assign(x=line[key].map(place)).sort_values("x")
        marker = "osD"[number // len(style.PALETTE) % 3] + "-" * numeric
        (drawn,) = axes.plot(line.x, line["mean"], marker, label=", ".join(map(str, values)))
        axes.vlines(line.x, line.low, line.high, color=drawn.get_color(), linewidth=1)
    if numeric and levels[0] > 0 and levels[-1] >= 20 * levels[0]:
        style.log_ticks(axes, levels)
    elif not numeric or len(levels) <= 8:
        axes.set_xticks([place(level) for level in levels], [str(level) for level in levels])
    if not numeric:
        axes.tick_params("x", labelrotation=30)
        axes.margins(x=0.15)
    if others and len(lines) <= MOST_LINES:
        axes.legend(title=", ".join(others), loc="upper left", bbox_to_anchor=(1, 1))
    axes.set_xlabel(key)
    style.percent(axes, top=1.04)


def grid_report(folder: Path) -> Report:
    """Of the last grid that was swept into a folder."""
    try:
        metrics = pd.read_parquet(folder / GRID)
    except ValueError as error:
        raise ZscError(f"{folder / GRID} is damaged; repeat the grid's command") from error
    keys, finals = [name for name in metrics if "." in name], []
    for run, rows in metrics[metrics.split != "train"].groupby("run", sort=False):
        config, _ = RunFolder(folder / Path(str(run)).name).read()
        finals.append(_with_scenes(rows[rows.epoch == rows.epoch.max()], config))
    final = pd.concat(finals, ignore_index=True)
    text = f"The {config.recipe} recipe; seeds a setting: {final.seed.nunique()}."
    title = f"{config.task}, {config.model_name}: a grid over {', '.join(keys)}"
    return variations_report(title, text, final, keys)


def _with_scenes(rows: pd.DataFrame, config: Config) -> pd.DataFrame:
    seen = [exposure(config, split) for split in rows.split]
    return rows.assign(scenes=config.data.test_size, seen=seen)
