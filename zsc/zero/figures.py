"""Nasr and Nieder's figures, drawn from a numerosity-zero study's tables."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from zsc.analysis.scaling import SCALES, number_axis
from zsc.analysis.suite import Tables
from zsc.report import coding, style
from zsc.report.style import BLUE, GREEN, GREY, INK, ORANGE, RED, panels, styled
from zsc.stimuli.dots import NARROW, SETS, dot_images
from zsc.zero import behaviour_summary as behaviour

SET_COLOURS = dict(zip(SETS, (BLUE, ORANGE, GREEN), strict=True))
CUES = {
    "area": "Total area, pixels",
    "hull": "Convex hull, pixels",
    "spacing": "Mean pair distance, pixels",
    "luminance": "Mean luminance",
}


@styled
def displays(counts: tuple[int, ...]) -> Figure:
    """Fig. 2A: a display of each count and set."""
    dots = dot_images(counts, per_cell=1)
    figure, axes = panels(len(SETS), len(counts), (1.4, 1.45))
    for panel, image, (_, trial) in zip(axes, dots.images, dots.trials.iterrows(), strict=True):
        panel.imshow(image, cmap="gray", vmin=0, vmax=1)
        panel.set(xticks=[], yticks=[], frame_on=False)
        panel.set_title(str(trial["count"]) if trial["set"] == SETS[0] else "")
        panel.set_ylabel(trial["set"] if trial["count"] == counts[0] else "")
    return figure


@styled
def cues(stimuli: pd.DataFrame) -> Figure:
    """What else changes with count in each set: the mean, and the range over images."""
    figure, axes = panels(1, len(CUES), (2.35, 2.4))
    for panel, (cue, title) in zip(axes, CUES.items(), strict=True):
        for name, colour in SET_COLOURS.items():
            values = stimuli[stimuli["set"] == name].groupby("count")[cue]
            panel.plot(values.mean(), marker="o", color=colour, label=name)
            band = values.mean().index, values.min(), values.max()
            panel.fill_between(*band, color=colour, alpha=0.15, linewidth=0)
        panel.set(title=title, xlabel="Count")
        style.whole_ticks(panel)
    axes[0].legend()
    return figure


@styled
def examples(table: pd.DataFrame) -> Figure:
    """Fig. 2B: a unit for each preferred count."""
    figure, axes = panels(1, table.unit.nunique(), (1.9, 2.4))
    for panel, ((preferred, unit), rows) in zip(
        axes, table.groupby(["preferred", "unit"]), strict=True
    ):
        for name, colour in SET_COLOURS.items():
            cells = rows[rows["set"] == name]
            panel.errorbar(cells["count"], cells.response, cells["sem"], color=colour, label=name)
        panel.plot(rows.groupby("count").response.mean(), color=INK, linewidth=2, label="all")
        panel.set(title=f"Unit {unit:,}\nprefers {preferred}", xlabel="Count", xticks=NARROW)
    axes[0].set_ylabel("Response")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


@styled
def population(tables: Tables, part: str, method: str) -> Figure:
    """Figs. 3A–C, S1 and S2: preferred counts, and the groups' curves on each axis."""
    preferences, curves = (
        tables[name][tables[name].part == part].rename(columns={"network": "seed"})
        for name in ("preferences", "curves")
    )
    counts, curves = preferences["count"].unique(), curves[curves.method == method]
    figure, axes = panels(1, 3 if method == "paper" else 2)
    if method == "paper":  # the preferences are those of all images
        coding.draw_preferences(axes[0], {"preferences": preferences})
    for panel, scale in zip(axes[-2:], SCALES, strict=True):
        if len(curves):
            coding.draw_tuning(panel, {"tuning": curves}, scale)
    if part == "wide":
        ticks = counts[np.isin(counts + 2, 2 ** np.arange(6))]
        axes[-1].set_xticks(number_axis(ticks, "log", counts), ticks)
    style.colour_key(figure, axes, counts, "Preferred count")
    return figure


@styled
def fits(tables: Tables) -> Figure:
    """Fig. 3D, the Gaussian fits, and the selective share against sample size."""
    figure, axes = panels(1, 3)
    effects = tables["effects"][tables["effects"].part == "narrow"]
    kinds = {"line_r2": "Zero units: straight line", "r2": "All selective units: Gaussian"}
    for panel, (prefix, title) in zip(axes, kinds.items(), strict=False):
        for shift, scale in zip((-0.2, 0.2), SCALES, strict=True):
            places = np.arange(len(effects)) + shift
            bars = panel.bar(places, effects[f"{prefix}_{scale}"], 0.38, label=f"{scale} axis")
            panel.bar_label(bars, fmt="%.2f")
        panel.set_xticks(range(len(effects)), [f"{name} curves" for name in effects.method])
        panel.set(title=title, ylabel="Mean r²", ylim=(0, 1.25), yticks=np.linspace(0, 1, 6))
        panel.legend(ncols=2, loc="upper center")
    sizes = tables["sample_size"]
    axes[2].plot(sizes.per_cell, sizes.share, marker="o", label="selective")
    axes[2].plot(sizes.per_cell, sizes.shuffled, marker="o", color=GREY, label="shuffled counts")
    axes[2].set(title="Selective units", xlabel="Images a count and set", ylabel="Share of units")
    style.log_ticks(axes[2], sizes.per_cell)
    style.percent(axes[2])
    axes[2].legend()
    return figure


@styled
def matching(tables: Tables) -> Figure:
    """Fig. 4A–B: performance functions."""
    functions = behaviour.performance_functions(tables["matching"].query("features == 'units'"))
    names = {"test": "preferred", "repetition": "seed", "sample": "count"}
    curves = functions.stack().rename("scaled").reset_index().rename(columns=names)
    figure, axes = panels(1, 2, (4.3, 2.9), sharey=True)
    for panel, scale in zip(axes, SCALES, strict=True):
        coding.draw_tuning(panel, {"tuning": curves}, scale)
        panel.set(title=f"Matching, {scale} axis", xlabel="Sample count", ylabel="")
    axes[0].set_ylabel('Answered "same"')
    style.percent(axes[0], 1.03)
    style.colour_key(figure, axes, NARROW, "Test count")
    return figure


@styled
def accuracy(measures: pd.DataFrame) -> Figure:
    """Matching by stimulus set, from the selective units and from the pixels."""
    figure, axes = panels(1, 2, (4.3, 2.9), sharey=True)
    groups = ("all", *SETS)
    for panel, (suffix, title) in zip(
        axes, {"": "All trials", "_zero": "Trials with zero"}.items(), strict=True
    ):
        for shift, features, colour in ((-0.2, "units", BLUE), (0.2, "pixels", GREY)):
            for place, name in enumerate(groups):
                values = measures[f"matching_{features}{suffix}_{name}"]
                label = None if place else features
                style.bar_with_dots(panel, place + shift, values, 0.38, color=colour, label=label)
        panel.axhline(1 / 2, color=INK, linestyle=":", linewidth=1)
        panel.set_xticks(range(len(groups)), groups)
        panel.set(title=title, xlabel="Stimulus set")
    axes[0].set_ylabel("Balanced accuracy")
    style.percent(axes[0], 1.03)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right upper")
    return figure


@styled
def confusions(naming: pd.DataFrame) -> Figure:
    """Fig. 4C–E."""
    conditions = {
        "All selective units": behaviour.condition(naming, "correct"),
        "Zero units silenced": behaviour.condition(naming, "silenced", 0),
        "As many others silenced": behaviour.condition(naming, "control", 0),
    }
    conditions = {title: rows for title, rows in conditions.items() if len(rows)}
    figure, axes = panels(1, len(conditions), (3, 2.9))
    for panel, (title, rows) in zip(axes, conditions.items(), strict=True):
        shares = behaviour.confusion(rows, list(NARROW)).to_numpy()
        panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(shares):
            colour = "white" if share > 0.55 else INK
            panel.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=colour)
        panel.set(title=title, xlabel="Answer", ylabel="True count", xticks=NARROW, yticks=NARROW)
    return figure


@styled
def silencing(measures: pd.DataFrame) -> Figure:
    """Fig. 4F for every count, and Fig. 4G."""
    figure, (left, right) = panels(1, 2, (4.5, 3.1), sharey=True, width_ratios=(3, 1))
    kinds = {"intact": BLUE, "silenced": RED, "control": GREY}
    for shift, (kind, colour) in enumerate(kinds.items(), -1):
        for count in NARROW:
            values = measures[f"{kind}_{count}"]
            style.bar_with_dots(left, count + 0.28 * shift, values, 0.26, color=colour, label=kind)
    left.set(title="Silencing the units that prefer a count", xticks=NARROW, xlabel="That count")
    left.set_ylabel("Named rightly")
    handles = dict(zip(*left.get_legend_handles_labels()[::-1], strict=True))
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=3)
    for place, kind in enumerate(("correct", "error")):
        style.bar_with_dots(right, place, measures[f"naming_{kind}"], color=BLUE)
    right.axhline(1 / len(NARROW), color=INK, linestyle=":", linewidth=1)
    right.set_xticks((0, 1), ("correct", "error"))
    right.set(title="Mean over counts", xlabel="Matching trial")
    style.percent(left, 1.03)
    return figure
