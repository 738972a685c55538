"""The statistics on which claims about units are judged, by the claims' names.

Whatever is chosen (units, preferred counts, an axis) is chosen on half of the trials, and each
statistic is measured on the other half.
"""

import numpy as np
import pandas as pd

from zsc.analysis import geometry, scaling, spatial, tuning
from zsc.analysis.anova import ALPHA
from zsc.analysis.gaussians import fit_gaussians, unit_range
from zsc.analysis.held_out import (
    Evidence,
    Halves,
    correlation_over_units,
    fold_means,
    mean_over_units,
)
from zsc.analysis.statistics import jackknife_margin
from zsc.analysis.tuning import HeldOut, Tuning
from zsc.errors import ZscError

MOST_FIELDS, MOST_PEAKED_FIELDS = 512, 100  # drawn at random: fitting a field is slow
FEWEST_RANKS = 6  # that were tried, for the best of them to mean anything


def of_preferences(found: Tuning) -> dict[str, Evidence]:
    """Whether the units are tuned, and to what. A network with none has a strength of 0."""
    held, counts = _held_out(found), found.counts
    strength = mean_over_units(tuning.preference_strength(held))
    evidence = {"tuned": strength if strength.units else Evidence(0, np.nan, 0, 0)}
    if len(counts) > 2:
        # Preferences that do not recur would pull a weakly tuned network's share to chance.
        places = held.versions.argmax(axis=2)
        recurring = places[:, places[0] == found.places]
        evidence["ends"] = mean_over_units(np.isin(recurring, [0, len(counts) - 1]).astype(float))
    if counts[0] == 0:
        zero = found.preferred == 0
        responses = held.versions[:, zero] / held.spread[zero, None]
        rival = 1 + responses[0, :, 1:].sum(axis=0).argmax()
        evidence["zero"] = mean_over_units(responses[..., 0] - responses[..., rival])
        if len(counts) > 3:
            evidence["zero_first_step"] = mean_over_units(responses[..., 1] - responses[..., 2])
            evidence["zero_second_step"] = mean_over_units(responses[..., 2] - responses[..., 3])
    return evidence


def of_scales(found: Tuning) -> dict[str, Evidence]:
    """The curves' shapes: their widths and peaks, and their fits on log n against n."""
    held, counts = _held_out(found), found.counts
    curves = unit_range(held.versions)
    some, peaked = (scaling.to_fit(mask) for mask in (np.ones_like(held.peaked), held.peaked))
    fitted = np.union1d(some, peaked)
    advantage, widths = np.full((2, *curves.shape[:2]), np.nan)
    advantage[:, fitted], widths[:, fitted] = scaling.advantage_and_width(counts, curves[:, fitted])
    evidence = {
        "widening": correlation_over_units(found.preferred[some], widths[:, some]),
        "log_fit": mean_over_units(advantage[:, some]),
        "peaked": mean_over_units(tuning.peak_height(held)[:, held.peaked]),
        "log_code": mean_over_units(advantage[:, peaked]),
    }
    if counts[0] == 0:
        zero = curves[:, found.preferred == 0]
        log, linear = (scaling.line_r2(counts, zero, scale) for scale in ("log", "linear"))
        evidence["zero_log_line"] = mean_over_units(log - linear)
    return evidence


def of_ramps(halves: Halves, found: Tuning) -> dict[str, Evidence]:
    """The share of units whose trend in time, at their preferred count, recurs when held out.

    The direction must agree: a response that merely drifts is correlated with time too.
    """
    chosen, courses = halves.count_means(halves.recording.activity, found.units)
    rows, time = np.arange(len(found.units)), np.arange(chosen.shape[-1])
    direction = np.sign(chosen[rows, found.places] @ (time - time.mean()))
    own = courses[:, rows, found.places] * direction[:, None]
    flat = own.reshape(-1, len(time))
    r, p = tuning.row_correlations(flat, np.broadcast_to(time, flat.shape))
    recurs = (r > 0) & (p / 2 < ALPHA)
    return {"ramping": mean_over_units(recurs.reshape(own.shape[:2]).astype(float))}


def of_number_line(found: Tuning) -> dict[str, Evidence]:
    """The smallest step between neighbouring counts on the first MDS axis, over the mean step."""
    held = _held_out(found)
    if len(found.counts) < 3:
        return {}
    if not len(found.units):
        return {"number_line": Evidence()}
    centred = held.chosen - held.chosen.mean(axis=1, keepdims=True)
    axis = np.linalg.svd(centred, full_matrices=False).U[:, 0]
    axis *= np.sign(axis @ centred @ found.counts)
    steps = np.diff(axis @ held.versions)
    size = np.abs(steps).mean(axis=1)
    whole, *parts = steps.min(axis=1) / np.where(size > 0, size, np.nan)
    return {"number_line": Evidence(whole, 0, jackknife_margin(np.array(parts)), len(found.units))}


def of_dimensions(curve: pd.DataFrame, recorded: int) -> dict[str, Evidence]:
    """The best rank of a `cross_validated_curve`, give or take twice its SD over the quarters."""
    if curve.dimensions.max() < FEWEST_RANKS:
        return {"dimensions": Evidence()}
    best = geometry.dimensionality(curve)
    return {"dimensions": Evidence(best, 2 * curve.best_sd.iloc[0], 0, recorded)}


def of_fields(halves: Halves, seed: int = 0) -> dict[str, Evidence]:
    """Whether the fields that peak on the choosing trials replicate, and widen with eccentricity.

    Fields with no peak are left out: a gradient's fit is wide and on the edge, which by itself
    ties width to eccentricity. So does a fit with no baseline, since noise lifts a field that is
    scaled from its lowest tile; and so does taking a centre and its width from the same trials.
    """
    activity = halves.recording.activity
    tile, centres = spatial.fixated_tiles(halves.recording)
    units = np.random.default_rng(seed).permutation(activity.shape[-1])[:MOST_FIELDS]
    folds, design = np.repeat(halves.folds, tile.shape[1]), (len(centres) + 1, 1)
    chosen, versions = fold_means(
        activity.reshape(tile.size, -1), units, tile.ravel(), folds, design
    )
    sampled = np.isfinite(chosen).any(axis=0) & np.isfinite(versions).any(axis=1).all(axis=0)
    tiles = np.flatnonzero(sampled[:-1])
    if len(tiles) < spatial.FEWEST_TILES:
        return {"fields": Evidence(), "eccentric": Evidence()}
    centres, chosen, versions = centres[tiles], chosen[:, tiles], versions[..., tiles]

    whole = np.isfinite(chosen).all(axis=1) & np.isfinite(versions).all(axis=(0, 2))
    first = fit_gaussians(centres, unit_range(chosen[whole]), baseline=True)
    peaked = np.flatnonzero(spatial.has_peak(first, centres))[:MOST_PEAKED_FIELDS]
    kept = np.flatnonzero(whole)[peaked]
    shape = len(versions), len(kept)
    maps = unit_range(versions[:, kept]).reshape(-1, len(centres))
    agreement, _ = tuning.row_correlations(maps, np.tile(chosen[kept], (len(versions), 1)))
    widths = fit_gaussians(centres, maps, baseline=True).width.reshape(shape)
    eccentricity = np.linalg.norm(first.centre[peaked] - 0.5, axis=1)
    return {
        "fields": mean_over_units(agreement.reshape(shape)),
        "eccentric": correlation_over_units(eccentricity, np.log(widths)),
    }


def _held_out(found: Tuning) -> HeldOut:
    if found.held_out is None:
        raise ZscError("claims are judged on held-out curves; leave out held_out=False")
    return found.held_out
