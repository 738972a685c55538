"""The one analysis of a layer's tuning to number, on which every study's tables rest."""

import numpy as np

from zsc.analysis import anova, evidence, tuning
from zsc.analysis.held_out import Halves
from zsc.analysis.recording import Recording


class NumberCode:
    """Which units are selective, their held-out curves, and the same with counts shuffled."""

    def __init__(self, recording: Recording, seed: int = 0) -> None:
        self.recording, self.seed = recording, seed
        self.rng = np.random.default_rng(seed)
        self.units = anova.selectivity(recording)
        self.preferences = anova.preferences(self.units, recording.counts)
        self.halves = Halves.of(recording, seed)
        self.curves = tuning.held_out_tuning(self.halves)
        self.evidence = evidence.of_preferences(self.curves)
        self.shuffled = recording.shuffled(self.rng)
        self.shuffled_units = anova.selectivity(self.shuffled)
