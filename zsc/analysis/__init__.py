"""Analyses of any network's activity: a `Recording` goes in, tables come out."""

from zsc.analysis.anova import preferences, selective_share, selectivity
from zsc.analysis.decoding import decode
from zsc.analysis.development import count_accuracy, learned_at, milestone_confusions
from zsc.analysis.distances import folds, rdm, rdm_models
from zsc.analysis.files.recordings import read_recording
from zsc.analysis.gaussians import fit_gaussians
from zsc.analysis.geometry import (
    cross_validated_curve,
    dimensionality,
    number_line,
    split_half_curve,
)
from zsc.analysis.networks import Network, record
from zsc.analysis.psychometric import read_out_choices, weber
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
