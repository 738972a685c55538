"""Synthetic populations and participants, whose answers are known."""

import numpy as np
import pandas as pd

from zsc.analysis import Recording


def population(code, counts=range(1, 6), units=200, per_count=60, noise=0.2, seed=0):
    """A recording, and each unit's planted preferred count."""
    rng = np.random.default_rng(seed)
    counts = np.array(counts)
    shown = rng.permutation(np.repeat(counts, per_count))
    preferred = rng.choice(counts, units)
    offset = int(counts[0] == 0)
    log_distance = np.log(shown[:, None] + offset) - np.log(preferred + offset)
    signal = {
        "flat": np.zeros((len(shown), units)),
        "linear": np.exp(-((shown[:, None] - preferred) ** 2) / 2),
        "log": np.exp(-(log_distance**2) / (2 * 0.4**2)),
        "ramp": shown[:, None] * rng.choice([-0.3, 0.3], units),
        "log ramp": np.log(shown[:, None] + offset) * rng.choice([-1, 1], units),
    }[code]
    activity = signal + rng.uniform(1, 3, units) + noise * rng.normal(size=signal.shape)
    return Recording(activity, pd.DataFrame({"count": shown})), preferred


def glimpsing(trials=300, units=24, seed=0):
    """A log code that grows over six glimpses, plus a response field for every unit."""
    rng = np.random.default_rng(seed)
    still, _ = population("log", units=units, per_count=trials // 5, noise=0.05, seed=seed)
    fixations = rng.uniform(0, 1, (trials, 6, 2))
    squares = ((fixations[:, :, None] - rng.uniform(0.2, 0.8, (units, 2))) ** 2).sum(axis=-1)
    activity = still.activity[:, None] * np.linspace(0.5, 1.5, 6)[:, None] + np.exp(-squares / 0.05)
    return Recording(activity.astype(np.float32), still.trials, fixations)


def participant(number, trials=40, rates=(0.9, 0.87, 0.85, 0.6)):
    """One synthetic person's trial file: simple free and fixed, then distracters free and fixed."""
    rng = np.random.default_rng(number)
    skill = rng.normal(0, 0.04)
    task, view = np.repeat([1, 1, 0, 0], trials), np.repeat([0, 1, 0, 1], trials)
    target = rng.integers(3, 7, len(task))
    right = rng.random(len(task)) < np.repeat(rates, trials) + skill
    return pd.DataFrame(
        {
            "Subject_Number": number,
            "Trial_Num": np.arange(len(task)) + 1,
            "Response": np.where(right, target, 9 - target),
            "Accuracy": right.astype(int),
            "Response_Time_1": rng.uniform(0.5, 2, len(task)).round(3),
            "block": np.repeat([1, 2, 3, 4], trials),
            "target_n": target,
            "dist_n": (1 - task) * rng.integers(1, 4, len(task)),
            "View": view,
            "Task": task,
            "Aborted": 0,
        }
    )
