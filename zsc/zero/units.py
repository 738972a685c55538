"""What Nasr and Nieder measure on the units behind the behaviour (their Figs. 2, 3, S1, S2)."""

import numpy as np
import pandas as pd

from zsc.analysis import evidence, scaling, tuning
from zsc.analysis.held_out import evidence_table
from zsc.analysis.number_code import NumberCode
from zsc.analysis.recording import Recording
from zsc.analysis.tuning import Tuning


def unit_tables(recording: Recording, seed: int = 0, fits: bool = True) -> dict[str, pd.DataFrame]:
    """Tidy tables for counts that start at 0.

    Their `method` is "held-out", or "paper", where the same images choose and measure.
    Without `fits`, "evidence" leaves out the statistics that need Gaussians, which are slow.
    """
    code = NumberCode(recording, seed)
    units, null = code.units, code.shuffled_units
    curves = {"paper": tuning.tuning_curves(recording, held_out=False), "held-out": code.curves}
    summary = {
        "units": len(units),
        "silent": units.silent.mean(),
        "selective": units.selective.mean(),
        "shuffled": null.selective.mean(),
        "variability": variability(recording, curves["paper"]),
    }
    statistics = code.evidence | (evidence.of_scales(code.curves) if fits else {})
    return {
        "evidence": evidence_table(statistics),
        "summary": pd.DataFrame([summary]),
        "preferences": code.preferences,
        "curves": pd.concat(
            tuning.population_curves(found).assign(method=method)
            for method, found in curves.items()
        ),
        "effects": pd.DataFrame(
            {"method": method, **effects(found)} for method, found in curves.items()
        ),
    }


def effects(found: Tuning) -> dict[str, float | str]:
    """The distance and size effects, linear against log, and the zero units' straight lines."""
    fits, scales = scaling.unit_fits(found), scaling.compare_scales(found)
    size = scaling.width_against_count(fits)
    lines = fits[fits.preferred == 0]
    falls = tuning.distance_effect(found.preferring(0)).p_next
    return {
        "units": len(fits),
        "zero_units": len(lines),
        # A zero unit's response falls from the first count after zero to the next, and again.
        "p_first_step": falls.get(1, np.nan),
        "p_second_step": falls.get(2, np.nan),
        "width_r": size.r,
        "width_p": size.p,
        "r2_linear": scales.r2_linear,
        "r2_log": scales.r2_log,
        "r2_p": scales.p_units,
        "code": scales.code,
        "line_r2_linear": lines.line_r2_linear.mean(),
        "line_r2_log": lines.line_r2_log.mean(),
        "line_p": tuning.signed_rank((lines.line_r2_log - lines.line_r2_linear).to_numpy()),
    }


def variability(recording: Recording, found: Tuning) -> float:
    """The standard error of a point on a unit's curve, over the curve's range; mean of all."""
    responses = pd.DataFrame(recording.responses[:, found.units])
    errors = responses.groupby(recording.count_index).sem().mean()
    return float((errors / np.ptp(found.curves, axis=1)).mean())


def example_units(recording: Recording, units: pd.DataFrame) -> pd.DataFrame:
    """For each preferred count, the cell means of the selective unit with the median effect size.

    `units` is the recording's `selectivity` table.
    """
    rows = []
    for preferred, group in units[units.selective].sort_values("omega2").groupby("preferred"):
        unit = group.index[len(group) // 2]
        responses = pd.Series(recording.responses[:, unit], dtype=float)
        cells = responses.groupby([recording.trials["set"], recording.trials["count"]])
        for cell, values in cells:
            rows.append((preferred, unit, *cell, values.mean(), values.sem()))
    return pd.DataFrame(rows, columns=["preferred", "unit", "set", "count", "response", "sem"])
