"""Accuracies from Thompson et al., "Zero-shot counting with a dual-stream neural network model"."""

from zsc.config import Config, changes

# Settings that leave a run comparable with the paper's task and model.
_INCIDENTAL = (
    "train.",
    "pretrain.",
    "data.train_size",
    "data.test_size",
    "data.seed",
    "model.hidden",
)
_SPLITS = ("validation", "ood-shape", "ood-luminance", "ood-both")
_PERCENT = {  # means over 20 seeds, in the order of _SPLITS
    ("simple", "dual-stream"): (99.0, 98.1, 98.4, 97.1),
    ("simple", "cnn"): (99.9, 72.1, 81.6, 63.0),
    ("simple", "positions-only"): (None, None, None, 80.4),
    ("simple", "contents-only"): (None, None, None, 48.0),
    ("simple", "whole-image-rnn"): (None, 48.4, 54.6, 42.9),
    ("simple", "no-map"): (None, None, None, 85.3),
    ("distracters", "dual-stream"): (97.4, 95.6, 96.0, 95.5),
    ("distracters", "cnn"): (99.9, 23.5, 81.7, 25.5),
    ("distracters", "positions-only"): (None, None, None, 42.1),
    ("distracters", "contents-only"): (None, None, None, 52.7),
    ("distracters", "no-map"): (None, None, None, 93.9),
    ("distracters", "no-pretraining"): (None, None, None, 42.9),
}


def comparable_figures(config: Config) -> dict[str, float]:
    """The paper's mean accuracy on each split, 0 to 1; none if the settings depart too far."""
    if not all(key.startswith(_INCIDENTAL) for key in changes(config)):
        return {}
    figures = zip(_SPLITS, _PERCENT.get((config.task, config.model_name), ()), strict=False)
    return {split: round(percent / 100, 3) for split, percent in figures if percent}
