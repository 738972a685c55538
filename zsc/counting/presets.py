"""The named tasks, models and recipes. Each is a set of departures from the paper's defaults."""

from typing import Any

Settings = dict[str, Any]

_GAZE: Settings = {
    "data.letters": "ESUZFCKJ",
    "data.test_letters": "",
    "data.luminances": (0.3, 0.6, 0.9),
    "data.test_luminances": (),
    "data.contrast": 0.3,
    "data.min_count": 3,
    "data.max_count": 6,
    "data.fixed_share": 0.5,
}
_VARIED: Settings = {
    "data.family": "generated",
    "data.test_families": ("discs", "rings", "crosses", "triangles", "letters"),
    "data.test_letters": "",
    "data.item_size": (3, 4, 5, 6, 7),
    "data.luminances": tuple(tenth / 10 for tenth in range(11)),
    "data.test_luminances": (),
    "data.min_contrast": 0.3,
    "data.noise": 0.06,
    "data.noise_spread": 1,
    "data.min_count": 0,
    "data.max_count": 8,
    "data.glimpses": 16,
    "data.gaze": "saliency",
    "train.reorder": False,
}
TASKS: dict[str, Settings] = {
    "simple": {},
    "distracters": {"data.max_distracters": 2},
    "gaze-simple": _GAZE,
    "gaze-distracters": _GAZE | {"data.min_distracters": 1, "data.max_distracters": 3},
    "coherence": {"data.max_kinds": 4},
    "varied": _VARIED,
}

_WHOLE_IMAGE: Settings = {"model.contents": "image", "model.positions": False}
_CNN: Settings = _WHOLE_IMAGE | {"model.kind": "cnn", "train.clip": 0}
_MLP: Settings = _WHOLE_IMAGE | {"model.kind": "mlp", "train.clip": 0}
MODELS: dict[str, Settings] = {
    "dual-stream": {},
    "no-map": {"model.map_loss": False},
    "positions-only": {"model.contents": "none"},
    "contents-only": {"model.positions": False},
    "misaligned": {"model.misaligned": True},
    "no-pretraining": {"model.contents": "end-to-end"},
    "whole-image-rnn": _WHOLE_IMAGE,
    "cnn": _CNN | {"model.map_loss": False},
    "cnn-map": _CNN,
    "mlp": _MLP | {"model.map_loss": False},
    "mlp-map": _MLP,
}

_MUON: Settings = {
    "train.optimizer": "muon",
    "train.schedule": "trapezoid",
    "train.learning_rate": 1e-2,
    "train.weight_decay": 0.15,
    "train.batch_size": 256,
    "train.epochs": 16,
    "model.hidden": 128,
    "model.dropout": 0,
    "model.xavier": False,
}
_QUICK_VENTRAL: Settings = {
    "ventral.maps": (16, 32, 32),
    "ventral.strides": (2, 2, 1),
    "ventral.hidden": 128,
    "ventral.dropout": 0,
    "ventral.whiten": True,
    "pretrain.optimizer": "muon",
    "pretrain.schedule": "trapezoid",
    "pretrain.learning_rate": 3e-3,
    "pretrain.weight_decay": 0.05,
    "pretrain.batch_size": 256,
    "pretrain.epochs": 10,
}
# Release 0.2.0's quick recipe, which finishes the studies begun under it. Never change it.
_FIRST_QUICK: dict[str, Settings] = {
    "all": _MUON | _QUICK_VENTRAL,
    "cnn": {"model.maps": 8, "model.hidden": 64, "train.epochs": 3, "train.batch_size": 64},
    "mlp": {"model.hidden": 256},
    "ventral": {
        "model.standardise": True,
        "model.hidden": 192,
        "train.epochs": 48,
        "train.weight_decay": 0.1,
    },
    "end-to-end": {"model.standardise": True, "train.epochs": 4},
}
_GAZE_VENTRAL: Settings = {"ventral.scenes": 20_000}
_GLIMPSING: Settings = {
    "model.standardise": True,
    "model.spread": True,
    "model.hidden": 96,
    "train.epochs": 14,
    "train.weight_decay": 0.12,
}
_DENSE_VENTRAL: Settings = {
    "model.cells": 384,
    "ventral.maps": (),
    "ventral.templates": 192,
    "ventral.direction": True,
    "ventral.scenes": 120_000,
    "pretrain.epochs": 6,
    "pretrain.batch_size": 2048,
    "pretrain.learning_rate": 7e-3,
    "pretrain.weight_decay": 0.1,
}
_ON_VENTRAL = _GLIMPSING | _DENSE_VENTRAL

# Settings for every network, then for a kind of network, a kind of contents, both, and a task.
RECIPES: dict[str, dict[str, Settings]] = {
    "quick": _FIRST_QUICK
    | {
        "rnn on glimpses": _GLIMPSING | {"model.cells": 128, "model.unsigned": True},
        "rnn on none": _GLIMPSING,
        "rnn on end-to-end": _ON_VENTRAL | {"train.epochs": 4},
        "ventral": _ON_VENTRAL,
        "task varied": {"model.cells": 192},
    },
    "quick-0.2": _FIRST_QUICK
    | {"task gaze-simple": _GAZE_VENTRAL, "task gaze-distracters": _GAZE_VENTRAL},
    "paper": {
        "cnn": {"model.hidden": 256},
        "task gaze-simple": _GAZE_VENTRAL | {"train.weight_decay": 1e-4},
        "task gaze-distracters": _GAZE_VENTRAL | {"train.weight_decay": 1e-4},
    },
}
