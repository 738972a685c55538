"""Every analysis that a recording allows, as tidy tables."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy

from zsc.analysis import (
    anova,
    decoding,
    distances,
    evidence,
    footprint,
    geometry,
    scaling,
    spatial,
    tuning,
)
from zsc.analysis.held_out import Evidence, evidence_table
from zsc.analysis.number_code import NumberCode
from zsc.analysis.recording import Recording
from zsc.analysis.statistics import mean_interval
from zsc.errors import ZscError

Tables = dict[str, pd.DataFrame]
EXAMPLES = 8


def battery(recording: Recording, splits: int = 1000, seed: int = 0) -> Tables:
    """Run all analyses, and return their tables by name.

    "measures" is one row of headline numbers, and "evidence" holds the statistics on which claims
    are judged. An analysis that the recording does not allow (it has no time axis, say) is listed
    in "skipped" with the reason. Example units are drawn at random, never for their looks.
    """
    recording.cell_sizes(4, "the battery")
    if splits < 1:
        raise ZscError(f"splits must be 1 or more, not {splits}")
    footprint.require(recording.shape, len(recording.counts), recording.fixations is not None)
    work = _Battery(recording, splits, seed)
    steps: dict[str, Callable[[], None]] = {
        "selectivity": work.selectivity,
        "tuning": work.tuning,
        "linear against log": work.scaling,
        "ramping": work.ramping,
        "number line": work.number_line,
        "distances": work.distances,
        "dimensionality": work.dimensionality,
        "spatial fields": work.fields,
    }
    if len(recording.sets.categories) > 1:
        steps["transfer"] = work.transfer
    skipped = []
    for name, step in steps.items():
        try:
            step()
        except ZscError as error:
            skipped.append((name, str(error)))
    return {
        "measures": pd.DataFrame([work.measures]),
        "evidence": evidence_table(work.evidence),
        **work.tables,
        "skipped": pd.DataFrame(skipped, columns=["analysis", "reason"]),
    }


def transfer_tables(recording: Recording, seed: int = 0) -> Tables:
    """Decoding across the recording's sets, and the evidence that it gives."""
    found = {"transfers": decoding.transfer(recording, seed=seed)}
    table = decoding.decode(recording, seed=seed).astype({"set": str})
    return {"transfer": table, "evidence": evidence_table(found)}


def summarise(measures: pd.DataFrame) -> pd.DataFrame:
    """A row a numeric measure: its mean over the rows (seeds) that have it, with a 95% interval."""
    rows = []
    for name, values in (
        measures.drop(columns="seed", errors="ignore").select_dtypes("number").items()
    ):
        low, high = map(float, mean_interval(values.dropna()))
        rows.append((name, values.mean(), low, high, values.count()))
    return pd.DataFrame(rows, columns=["measure", "mean", "low", "high", "seeds"])


class _Battery(NumberCode):
    """Each step adds tables and measures, and may use those of the steps before it."""

    def __init__(self, recording: Recording, splits: int, seed: int) -> None:
        super().__init__(recording, seed)
        self.splits = splits
        self.tables: Tables = {}
        self.measures: dict[str, Any] = {"trials": len(recording.trials), "units": len(self.units)}

    def selectivity(self) -> None:
        counts, units = self.recording.counts, self.units
        preferences, null = self.preferences, self.shuffled_units
        self.tables["units"] = units.reset_index()
        self.tables["preferences"] = preferences
        self.tables["sample_size"] = anova.selective_share(self.recording, seed=self.seed)
        self.measures |= {
            "selective": units.selective.mean(),
            "selective_shuffled": null.selective.mean(),
            "omega2": units.omega2[~units.silent].median(),
            "omega2_shuffled": null.omega2[~null.silent].median(),
            "tuning_p": self.curves.p_replicates,
            "prefer_ends": preferences.share.iloc[[0, -1]].sum(skipna=False),
        }
        if len(counts) > 2 and units.selective.any():
            ends, total = preferences.units.iloc[[0, -1]].sum(), preferences.units.sum()
            self.measures["prefer_ends_p"] = scipy.stats.binom.sf(ends - 1, total, 2 / len(counts))
        if counts[0] == 0:
            self.measures["prefer_zero"] = preferences.share.iloc[0]

    def tuning(self) -> None:
        if not len(self.curves.units):
            raise ZscError("no unit is selective on half of the trials")
        self.tables["tuning"] = tuning.population_curves(self.curves)
        self.tables["distance"] = distance = tuning.distance_effect(self.curves)
        # Distance 0 is the peak itself: a graded code also falls from the first step to the second.
        self.measures["distance_p"] = distance.p_next.iloc[1]
        if (self.curves.preferred == 0).any():
            self.tables["distance_zero"] = zero = tuning.distance_effect(self.curves.preferring(0))
            self.measures["distance_zero_p"] = zero.p_next.iloc[1:3].max()

    def scaling(self) -> None:
        fits = scaling.unit_fits(self.curves)
        size = scaling.width_against_count(fits)
        null = scaling.compare_scales(tuning.tuning_curves(self.shuffled, seed=self.seed))
        self.evidence |= evidence.of_scales(self.curves)
        self.tables["unit_fits"] = fits
        self.tables["population_fits"] = scaling.population_fits(self.curves)
        self.measures |= scaling.compare_scales(self.curves)._asdict()
        self.measures |= {"code_shuffled": null.code, "width_r": size.r, "width_p": size.p}

    def ramping(self) -> None:
        counts = self.recording.counts
        courses = tuning.time_courses(self.recording)
        self.evidence |= evidence.of_ramps(self.halves, self.curves)
        self.tables["ramping"] = slopes = tuning.ramping(courses, counts)
        own = pd.DataFrame({"unit": self.curves.units, "count": self.curves.preferred})
        self.measures["ramping"] = (own.merge(slopes).p < anova.ALPHA).mean()
        examples = self._examples(self.units.index[self.units.selective])
        axes = {"unit": examples, "count": counts, "time": np.arange(courses.shape[2]) + 1}
        index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
        table = pd.DataFrame({"response": courses[examples].ravel()}, index)
        self.tables["example_courses"] = table.reset_index()

    def number_line(self) -> None:
        self.tables["number_line"] = line = geometry.number_line(self.recording)
        self.evidence |= evidence.of_number_line(self.curves)
        self.measures["line_share"] = line.share_x[0]
        self.measures["line_order"] = scaling.correlate(line.x.rank(), line["count"].rank()).r

    def distances(self) -> None:
        matrix = distances.rdm(self.recording, self.seed)
        self.evidence |= distances.of_distances(self.recording, self.seed)
        pairs = matrix.rename_axis(columns="other").stack()
        self.tables["rdm"] = pairs.rename("distance").reset_index()
        self.measures |= distances.rdm_models(matrix).add_prefix("rdm_").to_dict()

    def transfer(self) -> None:
        found = transfer_tables(self.recording, self.seed)
        self.tables["transfer"] = found["transfer"]
        self.evidence["transfers"] = Evidence(*found["evidence"].iloc[0, 1:])
        self.measures["transfer"] = found["transfer"].accuracy.mean()

    def dimensionality(self) -> None:
        held_out = geometry.cross_validated_curve(self.recording, seed=self.seed)
        paper = geometry.split_half_curve(self.recording, self.splits, seed=self.seed)
        self.evidence |= evidence.of_dimensions(held_out, len(self.units))
        self.tables |= {"dimensions_held_out": held_out, "dimensions_split_half": paper}
        self.measures |= {
            "dimensions": geometry.dimensionality(held_out),
            "dimensions_90": geometry.dimensionality(held_out, 0.9),
            "dimensions_tried": held_out.dimensions.max(),
            "dimensions_split_half": geometry.dimensionality(paper),
        }

    def fields(self) -> None:
        fields = spatial.response_fields(self.recording, seed=self.seed)
        self.evidence |= evidence.of_fields(self.halves, self.seed)
        self.tables["field_fits"] = fits = spatial.field_fits(fields)
        for name, chosen in {"field": fits, "peaked_field": fits[fits.peaked]}.items():
            r, p, _ = spatial.width_against_eccentricity(chosen)
            self.measures |= {f"{name}_r": r, f"{name}_p": p}
        self.measures["peaked_fields"] = fits.peaked.sum() / len(self.units)
        examples = self._examples(fits.unit)
        x, y = np.tile(fields.tiles, (len(examples), 1)).T
        units, responses = np.repeat(examples, len(fields.tiles)), fields.maps[examples].ravel()
        table = pd.DataFrame({"unit": units, "x": x, "y": y, "response": responses})
        self.tables["example_fields"] = table

    def _examples(self, units: Any) -> np.ndarray:
        return np.sort(self.rng.permutation(np.array(units, int))[:EXAMPLES])
