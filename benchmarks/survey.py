"""A survey of one network, beside what a user would write: hooks, statsmodels and scikit-learn.

Both get the same images and measures, without the untrained twin. One ANOVA a unit would take
hours, so that part of the peer is timed on a few units a layer and scaled up.
"""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import scale
from statsmodels.formula.api import ols

from benchmarks.timing import row, show
from zsc.analysis.linear import sampled_units
from zsc.zero import layer_measures
from zsc.zero.networks import noisy, open_network

NETWORKS = ("timm/mobilenetv3_small_100.lamb_in1k", "microsoft/resnet-50")
ANOVAS = 10  # a layer


class Clock(defaultdict):
    @contextmanager
    def __call__(self, part: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[part] += time.perf_counter() - start


def ours(network: Any, stimuli: layer_measures.Stimuli) -> dict[str, float]:
    clock = Clock(float)

    def respond(images: np.ndarray) -> Any:
        with clock("forward passes"):
            return network.activations(images)

    with clock("whole"):
        responses = layer_measures.respond_to(stimuli, respond, lambda _: None)
        layer_measures.measure_layers(responses, 0)
    return dict(clock) | {"analyses": clock["whole"] - clock["forward passes"]}


def peer(network: Any, stimuli: layer_measures.Stimuli) -> dict[str, float]:
    """It keeps only the read-outs' units: all of ResNet-50's would take 13 GB."""
    import torch

    clock, kept, widths = Clock(float), defaultdict(list), {}
    for name in network.blocks:
        widths[name] = network.probe[name].shape[1]

        def keep(_: Any, __: Any, output: Any, name: str = name) -> None:
            kept[name].append(output.flatten(1)[:, chosen[name]].cpu().numpy())

        network.model.get_submodule(name).register_forward_hook(keep)
    chosen = {name: sampled_units(width) for name, width in widths.items()}
    rng = np.random.default_rng(0)
    with clock("forward passes"), torch.no_grad():
        for dots in (stimuli.tuning, stimuli.pairs):
            for images in np.array_split(dots.images, len(dots.images) // 16):
                network.model(network.pixels(noisy(images, rng)))
    for name, parts in kept.items():
        tuning, pairs = np.split(scale(np.concatenate(parts)), [len(stimuli.tuning.images)])
        trials, start = stimuli.tuning.trials.rename(columns={"count": "n"}), time.perf_counter()
        for unit in tuning.T[np.argsort(-tuning.std(axis=0))[:ANOVAS]]:
            sm.stats.anova_lm(
                ols("y ~ C(n, Sum) * C(set, Sum)", trials.assign(y=unit)).fit(), typ=3
            )
        clock["ANOVAs, scaled up"] += (time.perf_counter() - start) * widths[name] / ANOVAS
        with clock("read-outs"):
            _read_outs(tuning, trials, pairs, stimuli.pairs.trials)
    without = clock["forward passes"] + clock["read-outs"]
    return dict(clock) | {"whole": sum(clock.values()), "whole, without ANOVAs": without}


def _read_outs(
    tuning: np.ndarray, trials: pd.DataFrame, pairs: np.ndarray, displays: pd.DataFrame
) -> None:
    for name in trials["set"].unique():
        test = trials["set"] == name
        model = LinearDiscriminantAnalysis().fit(tuning[~test], trials.n[~test])
        model.score(tuning[test], trials.n[test])
    axes = np.c_[np.log2(displays["count"]), displays["size"], displays.spacing]
    folds = KFold(10, shuffle=True, random_state=0)
    guess = cross_val_predict(Ridge(100), pairs, axes[:, 0], cv=folds)
    within = (itertools.combinations(test, 2) for _, test in folds.split(pairs))
    a, b = np.array([*itertools.chain(*within)]).T
    sm.Probit(1.0 * (guess[b] > guess[a]), sm.add_constant(axes[b] - axes[a])).fit(disp=0)


def measure() -> list[dict[str, Any]]:
    stimuli, rows = layer_measures.Stimuli.of(40, 5, 0), []
    for name in NETWORKS:
        network = open_network(name)
        for who, run in {"zsc": ours, "hooks and libraries": peer}.items():
            for part, seconds in run(network, stimuli).items():
                rows.append(row(f"survey of {name}", f"{who}, {part}", seconds, "s"))
    return rows


if __name__ == "__main__":
    show(measure())
