"""The first paper's claims about the recurrent layer, each beside our measurement."""

import numpy as np
import pandas as pd

from zsc.analysis.anova import ALPHA
from zsc.analysis.statistics import mean_interval
from zsc.analysis.suite import Tables
from zsc.report.page import Claim


def estimate(values: pd.Series, form: str = "z.2f") -> str:
    """A mean over seeds, with its 95% interval if they differ."""
    values = values.dropna()
    if values.empty:
        return "undefined"
    mean = format(values.mean(), form)
    if values.nunique() == 1:
        return mean
    low, high = (format(float(limit), form) for limit in mean_interval(values))
    return f"{mean} [{low}, {high}]"


def probability(p: float) -> str:
    return "p undefined" if np.isnan(p) else "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def judged(
    statement: str, published: str, measured: str, met: pd.Series, leans: pd.Series | None = None
) -> Claim:
    """A claim holds if every seed `met` it, and differs if none did or `leans` its way."""
    tally = f"; met by {met.sum()} of {len(met)} seeds" if len(met) > 1 else ""
    possible = met.any() or (leans is not None and leans.any())
    holds = True if met.all() else None if possible else False
    return Claim(statement, published, measured + tally, holds)


def coding_claims(tables: Tables) -> list[Claim]:
    """Every claim for which the battery has a measure."""
    m = tables["measures"]
    null = tables.get("untrained_measures", pd.DataFrame())
    ends = 2 / tables["preferences"]["count"].nunique()

    def both(name: str, form: str = "z.2f") -> str:
        untrained = null.get(name, pd.Series([np.nan])).mean()
        return estimate(m[name], form) + (
            "" if np.isnan(untrained) else f" (untrained {untrained:{form}})"
        )

    def significant(name: str) -> pd.Series:
        return m.get(name, pd.Series(np.nan, m.index)) < ALPHA

    tuned = significant("tuning_p")  # noise has preferences and fits too, so every claim needs this
    claims = [
        judged(
            "Units are tuned to number",
            "yes",
            f"selective: {both('selective', '.1%')}, shuffled {m.selective_shuffled.mean():.1%}; "
            f"median ω² {both('omega2')}",
            tuned,
        ),
    ]
    if ends < 1:
        claims.append(
            judged(
                "More units prefer the smallest and largest counts",
                "yes",
                f"{both('prefer_ends', '.0%')}; an even spread gives {ends:.0%}",
                significant("prefer_ends_p") & tuned,
                leans=(m.prefer_ends > ends) & tuned,
            )
        )
    if "prefer_zero" in m:
        claims.append(
            judged(
                "Some units prefer zero, and fall off with count (Nasr and Nieder)",
                "20% of selective units in the HCNN; 32.6% untrained",
                f"{both('prefer_zero', '.0%')}; for a fall over the next three counts, "
                + probability(m.get("distance_zero_p", pd.Series([np.nan])).max()),
                significant("distance_zero_p") & tuned,
                leans=(m.prefer_zero > 0) & tuned,
            )
        )
    if "ramping" in m:
        measured = f"selective units that do: {both('ramping', '.0%')}"
        claims.append(judged("Most units ramp over glimpses", "yes", measured, m.ramping > 0.5))
    if "code" in m:
        claims += [
            judged(
                "Population curves are Gaussian on log n rather than n",
                "F(1, 10) = 21.6, p < 0.001",
                f"F({m.freedom.max():.0f}, {m.freedom.max():.0f}) = {both('f', '.1f')}; "
                f"units' mean r² {m.r2_log.mean():.2f} on log n, {m.r2_linear.mean():.2f} on n",
                (m.f > 1) & (m.p_population < 0.05) & tuned,
                leans=(m.f > 1) & tuned,
            ),
            judged(
                "The code is logarithmic, judged on peaked units alone",
                "log-normal",
                _each(m.code),
                m.code == "log",
                leans=m.code == "undecided",
            ),
            judged(
                "Tuning widens with the preferred count",
                "yes",
                f"r = {both('width_r')}",
                (m.width_r > 0) & significant("width_p") & tuned,
                leans=(m.width_r > 0) & tuned,
            ),
        ]
    if "line_order" in m and ends < 1:
        measured = f"rank correlation {both('line_order')}"
        ordered = (m.line_order > 0.999) & tuned
        claims.append(judged("The first MDS axis is a number line", "yes", measured, ordered))
    if "dimensions" in m:
        limit = " (the most tried)" if (m.dimensions == m.dimensions_tried).any() else ""
        claims += [
            judged(
                "The split-half curve peaks at three dimensions",
                "3",
                _each(m.dimensions_split_half),
                m.dimensions_split_half == 3,
            ),
            judged(
                "Three dimensions capture the population",
                "3",
                f"held-out best at {estimate(m.dimensions, '.0f')}{limit}; "
                f"90% of that with {estimate(m.dimensions_90, '.0f')}",
                m.dimensions_90.between(1, 3),
            ),
        ]
    if "field_r" in m:
        claims.append(
            judged(
                "Eccentric response fields are wider",
                "r = 0.20, p < 0.001",
                f"r = {both('field_r')}; among peaked fields {estimate(m.peaked_field_r)}",
                (m.field_r > 0) & significant("field_p"),
                leans=m.field_r > 0,
            )
        )
    return claims


def _each(values: pd.Series) -> str:
    """Outcomes that have no meaningful mean, with the number of seeds that gave each."""
    tally = values.convert_dtypes().value_counts().sort_index()
    return ", ".join(
        f"{value}" + (f" (×{n})" if len(values) > 1 else "") for value, n in tally.items()
    )
