"""A survey's verdicts and its page."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import special

from zsc.analysis.held_out import FOLDS
from zsc.analysis.statistics import UPPER, Estimate
from zsc.analysis.suite import Tables
from zsc.report import readout_claims, style, unit_claims
from zsc.report.page import Picture, Report, Section, Table, write_html
from zsc.report.verdicts import RULE, judge_all, verdict_table
from zsc.store.folders import SURVEY

CLAIMS = (unit_claims.TUNED, unit_claims.ZERO, *readout_claims.CLAIMS)
LAYER = ["network", "weights", "layer"]
MEASURES = {
    "selective": "Selective units",
    "prefer_zero": "Of those, preferring zero",
    "transfer": "Accuracy on a new stimulus set",
    "weber": "Weber fraction",
}


def verdicts(estimates: pd.DataFrame) -> pd.DataFrame:
    """A row for each layer and claim.

    A claim that rests on no other gets Bonferroni's wider interval, for all such claims in all of
    one network's layers: among many layers of noise, some would otherwise pass.
    """
    first = [claim.name for claim in CLAIMS if not claim.given]
    tables = []
    for _, network in estimates.groupby(LAYER[:2], sort=False):
        tests = len(first) * network.layer.nunique()
        usual, strict = special.stdtrit(FOLDS - 1, [UPPER, 1 - (1 - UPPER) / tests])
        for names, rows in network.groupby(LAYER, sort=False):
            found = {}
            for row in rows.itertuples():
                factor = strict / usual if row.statistic in first else 1
                low, high = (row.value + factor * (end - row.value) for end in (row.low, row.high))
                found[row.statistic] = Estimate(row.value, low, high, row.sample)
            table = verdict_table(judge_all(CLAIMS, found)).drop(columns=["subject", "published"])
            tables.append(table.assign(**dict(zip(LAYER, names, strict=True)))[[*LAYER, *table]])
    return pd.concat(tables, ignore_index=True)


def last_layers(summary: pd.DataFrame) -> pd.DataFrame:
    """The main measures of each network's last layer, as text."""
    last = summary[summary.depth == 1]
    shares = last[["selective", "prefer_zero", "transfer"]].map("{:.1%}".format, na_action="ignore")
    return last[LAYER].join(shares).assign(weber=last.weber.map("{:.3f}".format))


def write_page(folder: Path, tables: Tables) -> Path:
    page = survey_report(folder, tables)
    return write_html(folder / "report.html", page.title, page.summary, page.sections)


def survey_report(folder: Path, tables: Tables) -> Report:
    settings, summary = SURVEY.read(folder)["settings"], tables["summary"]
    caption = (
        "Solid lines are trained networks, dashed ones their untrained twins, and the dotted line "
        "is the pixels. Depth is the layer's place among those measured. A lower Weber fraction is "
        "finer; where a read-out's choices do not rise with number, it has none."
    )
    curves = (
        "How often a linear read-out chooses display b, on displays that it was not trained on. "
        "A line for each layer, dark for the first and light for the last."
    )
    outcomes = tables["verdicts"].groupby([*LAYER, "name"], sort=False).verdict.first()
    outcomes = outcomes.unstack(sort=False).reset_index()
    key = " ".join(f"{claim.name}: {claim.statement}." for claim in CLAIMS)
    measured = summary[[*LAYER, "units", "selective", "shuffled", *list(MEASURES)[1:]]]
    sections = [
        Section("Across depth", blocks=[Picture(across_depth(summary), caption, "depth")]),
        Section("Choices", blocks=[Picture(psychometric(tables["curves"]), curves, "choices")]),
        Section("Claims", f"{RULE} Their figures are in verdicts.csv.", [Table(outcomes, key)]),
        Section("Layers", blocks=[Table(measured, "Each measure is defined in docs/survey.md.")]),
    ]
    if len(tables["failures"]):
        sections.insert(0, Section("Left out", blocks=[Table(tables["failures"])]))
    text = (
        f"Units are tested on {settings['images']} images a count and set (Nasr and Nieder have "
        "40, and the selective share grows with that number); choices on "
        f"{settings['pair_images']} a count, size and spacing. Seed {settings['seed']}."
    )
    return Report("Number sense, layer by layer", text, sections, tables)


@style.styled
def across_depth(summary: pd.DataFrame) -> Figure:
    figure, axes = style.panels(1, len(MEASURES), (2.7, 3.2))
    networks = summary[summary.weights != "none"]
    looks = zip(itertools.cycle(style.PALETTE), np.repeat(list("osD^v"), 6).tolist() * 100)
    look = dict(zip(networks.network.unique(), looks, strict=False))
    for panel, (measure, title) in zip(axes, MEASURES.items(), strict=True):
        for (name, weights), rows in networks.groupby(LAYER[:2], sort=False):
            colour, marker = look[name]
            named = weights == networks.weights[networks.network == name].iloc[0]
            line = {"marker": marker, "markersize": 2.5} if named else {"linewidth": 1}
            dashes = "-" if weights == "trained" else "--"
            label = name if named and panel is axes[0] else None
            panel.plot(rows.depth, rows[measure], ls=dashes, color=colour, label=label, **line)
        for value in summary[measure][summary.weights == "none"].dropna():
            panel.axhline(value, color=style.INK, linestyle=":", linewidth=0.8)
        panel.set(title=title, xlabel="Depth", xlim=(0, 1.03))
        if measure == "weber":
            panel.set_ylim(0, min(1.2, panel.get_ylim()[1]))
        else:
            style.percent(panel)
    figure.legend(loc="outside lower center", ncols=3)
    return figure


@style.styled
def psychometric(curves: pd.DataFrame) -> Figure:
    groups = list(curves.groupby(LAYER[:2], sort=False))
    columns = min(4, len(groups))
    figure, axes = style.panels(-(-len(groups) // columns), columns, (2.7, 2.2), sharey=True)
    for panel, ((name, weights), rows) in zip(axes, groups, strict=False):
        layers = list(rows.groupby("layer", sort=False))
        colours = style.count_colours(range(len(layers))).values()
        for (layer, line), colour in zip(layers, colours, strict=True):
            panel.plot(line.log2_ratio, line.chose_b, color=colour, linewidth=1, label=str(layer))
        panel.set_title(f"{name}, untrained" if weights == "untrained" else name, fontsize=8)
        panel.set_xlabel("log₂ (count b / count a)")
        style.percent(panel, top=1.02)
    axes[0].set_ylabel("Chose b")
    for panel in axes[len(groups) :]:
        panel.set_visible(False)
    return figure
