"""The eye-tracking experiment: its materials, people's trial files, and their statistics."""

from zsc.human.files.trials import read_trials
from zsc.human.statistics import gaze_anova, gaze_costs, participant_accuracy
