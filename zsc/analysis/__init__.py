"""Analyses of any network's activity: a `Recording` goes in, tables come out."""

from zsc.analysis.anova import preferences, selective_share, selectivity
from zsc.analysis.development import count_accuracy, learned_at, milestone_confusions
from zsc.analysis.files import read_recording, read_trials
from zsc.analysis.gaussians import fit_gaussians
from zsc.analysis.geometry import (
    cross_validated_curve,
    dimensionality,
    number_line,
    split_half_curve,
)
from zsc.analysis.people import gaze_anova, gaze_costs, participant_accuracy
from zsc.analysis.recording import Recording
from zsc.analysis.scaling import compare_scales, population_fits, unit_fits, width_against_count
from zsc.analysis.solver import accuracy_by_score, solve
from zsc.analysis.spatial import (
    field_fits,
    fixation_offsets,
    response_fields,
    width_against_eccentricity,
)
from zsc.analysis.suite import battery, summarise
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
    "accuracy_by_score",
    "battery",
    "compare_scales",
    "count_accuracy",
    "cross_validated_curve",
    "dimensionality",
    "distance_effect",
    "field_fits",
    "fit_gaussians",
    "fixation_offsets",
    "gaze_anova",
    "gaze_costs",
    "learned_at",
    "milestone_confusions",
    "number_line",
    "participant_accuracy",
    "population_curves",
    "population_fits",
    "preferences",
    "ramping",
    "read_recording",
    "read_trials",
    "response_fields",
    "selective_share",
    "selectivity",
    "solve",
    "split_half_curve",
    "summarise",
    "time_courses",
    "tuning_curves",
    "unit_fits",
    "width_against_count",
    "width_against_eccentricity",
]
