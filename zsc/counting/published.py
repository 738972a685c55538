"""Accuracies from Thompson et al., "Zero-shot counting with a dual-stream neural network model"."""

import numpy as np

from zsc.analysis.statistics import Estimate, accuracy_estimate
from zsc.config import Config, DataConfig
from zsc.counting.settings import changes

SEEDS = 20
_SPLITS = ("validation", "ood-shape", "ood-luminance", "ood-both")
_PERCENT = {  # means over 20 seeds, in the order of _SPLITS; and the SD on OOD both
    ("simple", "dual-stream"): ((99.0, 98.1, 98.4, 97.1), 0.3),
    ("simple", "cnn"): ((99.9, 72.1, 81.6, 63.0), 13.5),
    ("simple", "positions-only"): ((None, None, None, 80.4), 0.3),
    ("simple", "contents-only"): ((None, None, None, 48.0), 2.5),
    ("simple", "whole-image-rnn"): ((None, 48.4, 54.6, 42.9), 2.2),
    ("simple", "no-map"): ((None, None, None, 85.3), 16.0),
    ("distracters", "dual-stream"): ((97.4, 95.6, 96.0, 95.5), 0.6),
    ("distracters", "cnn"): ((99.9, 23.5, 81.7, 25.5), 1.8),
    ("distracters", "positions-only"): ((None, None, None, 42.1), 0.4),
    ("distracters", "contents-only"): ((None, None, None, 52.7), 0.3),
    ("distracters", "no-map"): ((None, None, None, 93.9), 0.2),
    ("distracters", "no-pretraining"): ((None, None, None, 42.9), 11.3),
}
OF_UNITS = {"log_fit": "F(1, 10) = 21.6", "dimensions": "3", "eccentric": "r = 0.20, all fields"}


def comparable(config: Config) -> bool:
    """Whether a run may be set beside the paper: a task and model of the paper's, as shipped.

    Only other random scenes, or more test scenes, leave it so.
    """
    incidental = {"data.seed", "ventral.seed"}
    if config.data.test_size >= DataConfig().test_size:
        incidental.add("data.test_size")
    if config.task.startswith("gaze"):
        incidental.add("data.covert" if config.model.kind == "rnn" else "data.fixed_share")
    return is_published(config.task, config.model_name) and set(changes(config)) <= incidental


def is_published(task: str, model: str) -> bool:
    in_gaze_study = task in ("gaze-simple", "gaze-distracters") and model in ("dual-stream", "cnn")
    return in_gaze_study or (task, model) in _PERCENT


def comparable_figures(config: Config) -> dict[str, float]:
    """The paper's mean accuracy on each split, 0 to 1; none unless the run is `comparable`."""
    found = published_estimates(config.task, config.model_name) if comparable(config) else {}
    return {split: round(estimate.value, 3) for split, estimate in found.items()}


def published_estimates(task: str, model: str) -> dict[str, Estimate]:
    """The paper's accuracies with their own intervals.

    The SD on OOD both serves every split, or the most that an accuracy so high can have.
    """
    percents, sd = _PERCENT.get((task, model), ((), 0))
    signs = np.resize([-1.0, 1.0], SEEDS)
    scores = signs / signs.std(ddof=1)  # any seeds with this mean and SD give the same interval
    estimates = {}
    for split, percent in zip(_SPLITS, percents, strict=False):
        if percent:
            spread = min(sd, np.sqrt(percent * (100 - percent)))
            seeds = (percent + spread * scores) / 100
            estimates[split] = accuracy_estimate(seeds, DataConfig().test_size)
    return estimates
