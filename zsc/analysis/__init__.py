"""Analyses of any network's activity: a `Recording` goes in, tables come out."""

from zsc.analysis.anova import preferences, selective_share, selectivity
from zsc.analysis.gaussians import fit_gaussians
from zsc.analysis.recording import Recording
from zsc.analysis.scaling import (
    compare_scales,
    population_fits,
    unit_fits,
    width_against_count,
)
from zsc.analysis.tuning import (
    Tuning,
    distance_effect,
    population_curves,
    ramping,
    time_courses,
    tuning_curves,
)

__all__ = [
    "Recording",
    "Tuning",
    "compare_scales",
    "distance_effect",
    "fit_gaussians",
    "population_curves",
    "population_fits",
    "preferences",
    "ramping",
    "selective_share",
    "selectivity",
    "time_courses",
    "tuning_curves",
    "unit_fits",
    "width_against_count",
]
