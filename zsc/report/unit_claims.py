"""Claims about a layer's units. Their statistics come from `evidence`, under the same names."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from zsc.analysis.held_out import pooled
from zsc.analysis.statistics import Estimate, mean_estimate
from zsc.analysis.suite import Tables
from zsc.report import readout_claims
from zsc.report.verdicts import CORRELATION, POINTS, SHARE, Claim, Verdict, judge_all

FEWEST = 5
SELECTIVE, ZEROS = (FEWEST, "selective units"), (FEWEST, "zero units")
PEAKS, FIELDS = (FEWEST, "peaked units"), (20, "peaked fields")
SMALL = "z.3f"

TUNED = Claim(
    "tuned",
    "Units are tuned to number",
    "held-out response to the preferred count less that to the others, in SDs",
    "shuffled counts",
    SELECTIVE,
)
TRAINED = Claim(
    "trained",
    "Training strengthens that tuning",
    "the same, less that of untrained networks",
    "the untrained network",
    (3, "untrained networks"),
    given=TUNED,
)
ENDS = Claim(
    "ends_learned",
    "Training makes more units prefer the smallest and largest counts",
    "share at the ends, of units with one preference in both halves, less the untrained share",
    "the untrained network",
    (3, f"seeds with {FEWEST} such units, untrained too"),
    given=TUNED,
    form=POINTS,
)
ZERO = Claim(
    "zero",
    "Some units prefer zero",
    "their held-out response to 0 less that to the next best count, in SDs",
    "shuffled counts",
    ZEROS,
    given=TUNED,
)
FIRST_STEP = Claim(
    "zero_first_step",
    "Zero units respond more to 1 than to 2",
    "the held-out difference, in SDs",
    "a detector of empty displays",
    ZEROS,
    given=ZERO,
    form=SMALL,
)
SECOND_STEP = Claim(
    "zero_second_step",
    "Zero units respond more to 2 than to 3",
    "the held-out difference, in SDs",
    "a detector of empty displays",
    ZEROS,
    given=ZERO,
    form=SMALL,
)
ZERO_LINE = Claim(
    "zero_log_line",
    "Zero units fall in a straighter line on a log axis",
    "r² of a line through the held-out curve on log n, less that on n",
    "an even fall",
    ZEROS,
    given=FIRST_STEP,  # a bare step from 0 to 1 is also straighter on a log axis
    form=SMALL,
)
RAMPING = Claim(
    "ramping",
    "Most units ramp over glimpses",
    "share of selective units whose trend in time recurs in held-out trials, at p < 0.01",
    "steady or drifting responses",
    SELECTIVE,
    above=0.5,
    given=TUNED,
    form=POINTS,
    limits=SHARE,
)
WIDENING = Claim(
    "widening",
    "Tuning widens with the preferred count",
    "r of preferred count and the held-out curve's σ",
    "curves of one width",
    (20, "selective units"),
    given=TUNED,
    limits=CORRELATION,
)
LOG_FIT = Claim(
    "log_fit",
    "Gaussians fit better on a log axis",
    "r² through the held-out curve on log n, less that on n",
    "a linear code",
    SELECTIVE,
    given=TUNED,
    form=SMALL,
)
PEAKED = Claim(
    "peaked",
    "Some units peak at an inner count",
    "held-out height of the peak above the higher end, as a share of the curve's range",
    "ramps",
    PEAKS,
    given=TUNED,
)
LOG_CODE = Claim(
    "log_code",
    "The units that peak have a logarithmic code",
    "r² through their held-out curves on log n, less that on n",
    "a linear code",
    PEAKS,
    given=PEAKED,
    form=SMALL,
)
NUMBER_LINE = Claim(
    "number_line",
    "The first MDS axis is a number line",
    "the smallest held-out step between neighbouring counts, over the mean step",
    "counts out of order",
    SELECTIVE,
    given=TUNED,
)
DIMENSIONS = Claim(
    "dimensions",
    "Three dimensions capture the population",
    "the rank that best predicts held-out trials and units",
    "any other rank",
    (14, "units"),
    above=2,
    below=4,
    given=TUNED,
    form="z.1f",
)
HAS_FIELDS = Claim(
    "fields",
    "Some units have peaked response fields",
    "r of a field in the choosing and in the held-out trials",
    "responses that ignore gaze",
    FIELDS,
    limits=CORRELATION,
)
ECCENTRIC = Claim(
    "eccentric",
    "Eccentric response fields are wider",
    "r of a peaked field's eccentricity and its held-out log σ, fitted with a baseline",
    "fields of one width",
    FIELDS,
    given=HAS_FIELDS,
    limits=CORRELATION,
)

OF_ZERO = (ZERO, FIRST_STEP, SECOND_STEP, ZERO_LINE)
OF_SCALE = (WIDENING, LOG_FIT, PEAKED, LOG_CODE)
OF_POPULATION = (NUMBER_LINE, DIMENSIONS, HAS_FIELDS, ECCENTRIC)
CLAIMS: tuple[Claim, ...] = (TUNED, TRAINED, ENDS, *OF_ZERO, RAMPING, *OF_SCALE, *OF_POPULATION)
CLAIMS += readout_claims.CLAIMS
# Measures that stand beside a verdict. All trials both choose and measure most of them.
NOTES = {
    "tuned": "{selective:.1%} of units are selective, and {selective_shuffled:.1%} when shuffled",
    "ends_learned": "on all trials, {prefer_ends:.0%} of selective units prefer an end",
    "zero": "on all trials, {prefer_zero:.0%} of selective units do",
    "log_fit": "population curves give F = {f:.1f}",
    "dimensions": "at most {dimensions_tried:.0f} were tried; "
    "the paper's unaligned curve peaks at {dimensions_split_half:.2g}",
    "eccentric": "the paper's r, on all fields and trials, is {field_r:.2f}",
}


def of_units(tables: Tables, published: Mapping[str, str] = {}) -> list[Verdict]:
    """Verdicts on a `battery`, or on those of several seeds stacked with a "seed" column.

    Claims about learning need the same seeds' "untrained_evidence". `published` figures go by
    the claims' names.
    """
    evidence, untrained = tables["evidence"], tables.get("untrained_evidence")
    estimates = pooled(evidence)
    estimates["trained"] = _gain(evidence, untrained, "tuned", fewest=0)
    if "ends" in estimates:
        estimates["ends_learned"] = _gain(evidence, untrained, "ends", FEWEST)
    notes = _notes(tables["measures"]) if "measures" in tables else {}
    before = _notes(tables["untrained_measures"]) if "untrained_measures" in tables else {}
    for name in {"tuned", "ends_learned"} & notes.keys() & before.keys():
        notes[name] += f"; untrained, {before[name]}"
    return judge_all(CLAIMS, estimates, published, notes)


def _gain(after: pd.DataFrame, before: pd.DataFrame | None, name: str, fewest: int) -> Estimate:
    """What training adds to a statistic, over seeds with `fewest` units on both sides."""
    if before is None:
        return Estimate()
    usable = (rows[(rows.statistic == name) & (rows.units >= fewest)] for rows in (after, before))
    pairs = pd.merge(*usable, on="seed", suffixes=("", "_before"))
    shared = np.sqrt((pairs.trial_margin**2 + pairs.trial_margin_before**2).mean())
    return mean_estimate(pairs.value - pairs.value_before).widened(shared)


def _notes(measures: pd.DataFrame) -> dict[str, str]:
    known = measures.mean(numeric_only=True).dropna().to_dict()
    notes = {}
    for name, note in NOTES.items():
        with suppress(KeyError):
            notes[name] = note.format_map(known)
    return notes
