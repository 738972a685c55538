"""Nasr and Nieder's claims beside a study's measurements.

A verdict is on the statement, not on the published number: a test must reach p < 0.01 in the
published direction, and is undecided where there are too few values to reach it.
"""

import math

import pandas as pd

from zsc.analysis import behaviour_summary as behaviour
from zsc.analysis.anova import ALPHA
from zsc.analysis.scaling import correlate
from zsc.analysis.suite import Tables
from zsc.analysis.tuning import signed_rank
from zsc.report.page import Claim, cell
from zsc.stimuli.dots import NARROW

FEWEST = math.ceil(-math.log2(ALPHA))  # values with which a one-sided rank test can reach ALPHA
# The share of units that are selective, and the share of those that prefer zero.
PUBLISHED = {"narrow": ("10.47%", "20%"), "wide": ("9.3%", "23.1%")}
PUBLISHED["untrained"] = ("16.91%", "32.6%")


def selective(tables: Tables, part: str) -> list[Claim]:
    """The shares of selective and of zero units, as means over the part's networks."""
    summary = tables["summary"][tables["summary"].part == part]
    share, null = summary.selective.mean(), summary.shuffled.mean()
    preferences = tables["preferences"][tables["preferences"].part == part]
    zero = preferences[preferences["count"] == 0]
    return [
        Claim(
            "Units are selective for number (over twice as many as with shuffled counts)",
            PUBLISHED[part][0],
            f"{share:.1%}; shuffled {null:.1%}",
            share > 2 * null,
        ),
        Claim(
            "Some prefer zero (more than are selective at all with shuffled counts)",
            PUBLISHED[part][1],
            f"{_share(zero.share)} of selective units",
            zero.units.mean() > null * summary.units.mean(),
        ),
    ]


def tuning(tables: Tables) -> list[Claim]:
    """Fig. 3, by the paper's method."""
    row = tables["effects"].query("part == 'narrow' and method == 'paper'").iloc[0]
    steps = pd.Series([row.p_first_step, row.p_second_step]).max(skipna=False)
    return [
        Claim(
            "Zero units respond more to 1 than to 2, and to 2 than to 3",
            "p < 0.0001",
            f"{_p(row.p_first_step)} and {_p(row.p_second_step)}",
            _verdict(steps, row.zero_units),
        ),
        Claim(
            "Curves widen with the preferred count",
            "r = 0.56",
            f"r = {cell(row.width_r)}, {_p(row.width_p)}",
            _verdict(row.width_p, row.units, row.width_r > 0),
        ),
        Claim(
            "Gaussians fit better on a log axis",
            "r² 0.90 against 0.84",
            f"r² {cell(row.r2_log)} against {cell(row.r2_linear)}, {_p(row.r2_p)}",
            _verdict(row.r2_p, row.units, row.r2_log > row.r2_linear),
        ),
        Claim(
            "Zero units fall in a straighter line on a log axis",
            "p < 0.0001",
            f"r² {cell(row.line_r2_log)} against {cell(row.line_r2_linear)}, {_p(row.line_p)}",
            _verdict(row.line_p, row.zero_units, row.line_r2_log > row.line_r2_linear),
        ),
    ]


def matching(tables: Tables) -> list[Claim]:
    """Fig. 4A–B, and the pixel baseline."""
    measures, trials = tables["behaviour"], tables["matching"].query("features == 'units'")
    accuracies = {
        "all": ("The selective units match counts above chance", "80%"),
        "control-1": ("They do so in control set 1", "79.3%"),
        "control-2": ("They do so in control set 2", "80.3%"),
    }
    claims = []
    for name, (statement, published) in accuracies.items():
        values = measures[f"matching_units_{name}"]
        claims.append(Claim(statement, published, _share(values), _exceeds(values - 0.5)))
    units, zero = measures.matching_units_all, behaviour.performance_functions(trials).loc[0]
    fits = behaviour.performance_fits(trials).dropna()
    size = correlate(fits.test, fits.width_linear)
    r2 = fits.groupby("repetition")[["r2_log", "r2_linear"]].mean()
    with_zero = measures.matching_units_zero_all
    return [
        *claims,
        _contrast("Trials with zero are easier than all", "96.6% against 80%", with_zero, units),
        _contrast("The units beat the pixels", "not tested", units, measures.matching_pixels_all),
        _contrast("Zero is taken for 1 more often than for 2", "p < 0.0001", zero[1], zero[2]),
        Claim(
            "Performance functions widen with count",
            "r = 0.73",
            f"r = {cell(size.r)}, {_p(size.p)}",
            _verdict(size.p, len(r2), size.r > 0),
        ),
        Claim(
            "Gaussians fit them better on a log axis",
            "r² 0.94 against 0.84",
            f"r² {cell(r2.r2_log.mean())} against {cell(r2.r2_linear.mean())}",
            _exceeds(r2.r2_log - r2.r2_linear),
        ),
    ]


def naming(measures: pd.DataFrame) -> list[Claim]:
    """Fig. 4C–G."""
    correct = measures.naming_correct
    chance = 1 / len(NARROW)
    return [
        Claim(
            "Counts are named above chance", "84.6%", _share(correct), _exceeds(correct - chance)
        ),
        _contrast(
            "Naming is better on correct than on error trials",
            "p < 0.0001",
            correct,
            measures.naming_error,
        ),
        *(
            _contrast(
                f"{count} is named better with other units silenced than with its own",
                "p < 0.0001 against intact",
                measures[f"control_{count}"],
                measures[f"silenced_{count}"],
            )
            for count in NARROW
        ),
    ]


def _contrast(statement: str, published: str, more: pd.Series, less: pd.Series) -> Claim:
    measured = f"{_share(more)} against {_share(less)}"
    return Claim(statement, published, measured, _exceeds(more - less))


def _exceeds(differences: pd.Series) -> bool | None:
    if differences.count() < FEWEST:
        return None
    return signed_rank(differences.to_numpy(float), "greater") < ALPHA


def _verdict(p: float, values: int, direction: bool = True) -> bool | None:
    return None if math.isnan(p) or values < FEWEST else bool(p < ALPHA and direction)


def _share(values: pd.Series) -> str:
    return f"{values.mean():.1%}" if values.count() else "none"


def _p(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {cell(p)}"
