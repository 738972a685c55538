"""One network's pass over a survey's images, and what is measured in each of its layers."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from zsc import devices, memory
from zsc.analysis import Recording, decoding, distances, linear, psychometric
from zsc.analysis.held_out import FOLDS, evidence_table, pooled
from zsc.analysis.number_code import NumberCode
from zsc.analysis.streaming import CellSums
from zsc.analysis.suite import Tables
from zsc.errors import ZscError
from zsc.stimuli.dewind import dewind_images
from zsc.stimuli.dots import NARROW, SETS, Dots, dot_images
from zsc.zero.networks import BATCH, Images, Layers, noisy

Respond = Callable[[Images], Layers]
BYTES_A_UNIT = 4 * (len(SETS) * len(NARROW) + 3 + 3 * BATCH)  # its sums, and copies of a batch
RATIO_STEP = 0.25  # octaves, in the psychometric curves


class Stimuli(NamedTuple):
    tuning: Dots  # Nasr and Nieder's three sets of 0–4 items
    pairs: Dots  # DeWind's displays, for choices
    seed: int

    @classmethod
    def of(cls, images: int, pair_images: int, seed: int) -> "Stimuli":
        tuning = dot_images(NARROW, images, [seed, 0])
        return cls(tuning, dewind_images(per_cell=pair_images, seed=[seed, 1]), seed)

    @property
    def images(self) -> int:
        return len(self.tuning.images) + len(self.pairs.images)


class Responses(NamedTuple):
    """Of one layer: sums for every unit, and each image's response for a sample of the units."""

    sums: CellSums
    tuning: Recording
    pairs: Recording


def respond_to(
    stimuli: Stimuli, respond: Respond, advance: Callable[[int], None]
) -> dict[str, Responses]:
    """Each image is shown once. Every network gets the same noise, and so the same pixels."""
    rng = np.random.default_rng([stimuli.seed, 2])
    sums: dict[str, CellSums] = {}
    samples: dict[str, np.ndarray] = {}
    kept: dict[str, np.ndarray] = {}
    shown = 0
    for cell, images in _batches(stimuli):
        layers = respond(noisy(images, rng))
        widths = {name: responses.shape[1] for name, responses in layers.items()}
        if not sums:
            _require_room(widths, stimuli.images)
            sums = {name: CellSums(len(NARROW), len(SETS), size) for name, size in widths.items()}
            samples = {name: linear.sampled_units(n, stimuli.seed) for name, n in widths.items()}
            kept = {name: np.empty((stimuli.images, len(samples[name])), "f4") for name in widths}
        if widths != {name: len(each.error) for name, each in sums.items()}:
            raise ZscError("its layers, or their sizes, change from one batch to the next")
        for name, responses in layers.items():
            kept[name][shown : shown + len(images)] = responses[:, samples[name]]
            if cell is not None:
                sums[name].add(cell, responses)
        del layers, responses  # before the next batch's are made
        shown += len(images)
        advance(len(images))

    found, order = {}, np.concatenate([*_cells(stimuli.tuning).values()])
    for name in sums:
        tuning, pairs = np.split(kept[name], [len(order)])
        trials = stimuli.tuning.trials[["count", "set"]].iloc[order].reset_index(drop=True)
        recordings = Recording(tuning, trials), Recording(pairs, stimuli.pairs.trials)
        found[name] = Responses(sums[name], *recordings)
    return found


def _cells(dots: Dots) -> dict[int, np.ndarray]:
    return dict(enumerate(dots.trials.groupby(["count", "set"]).indices.values()))


def _batches(stimuli: Stimuli) -> Iterator[tuple[int | None, np.ndarray]]:
    """The tuning images cell by cell, and then DeWind's, which have no cell."""
    groups = [(cell, stimuli.tuning.images[rows]) for cell, rows in _cells(stimuli.tuning).items()]
    for cell, images in [*groups, (None, stimuli.pairs.images)]:
        for start in range(0, len(images), BATCH):
            yield cell, images[start : start + BATCH]


def _require_room(widths: dict[str, int], images: int) -> None:
    sampled = sum(min(width, linear.MOST_UNITS) for width in widths.values())
    needed = BYTES_A_UNIT * sum(widths.values()) + 4 * images * sampled
    memory.require(needed, f"a survey of {sum(widths.values()):,} units", "choose fewer layers")


def measure_layers(layers: dict[str, Responses], seed: int) -> dict[str, Tables]:
    """A layer a core. Their matrices are small, and sharing each between cores is slower."""
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(min(devices.cores(), 8)) as threads:
        return dict(
            zip(layers, threads.map(partial(measure, seed=seed), layers.values()), strict=True)
        )


def measure(responses: Responses, seed: int) -> Tables:
    """One layer's row of the summary, its claims' estimates, and its psychometric curve."""
    sums, tuning, pairs = responses
    preferring, units = sums.preferences(), len(sums.error)
    code = NumberCode(tuning, seed)
    evidence = {name: code.evidence[name] for name in ("tuned", "zero")}
    evidence |= distances.of_distances(tuning, seed)
    evidence["transfers"] = decoding.transfer(tuning, seed=seed)
    choices = psychometric.read_out_choices(pairs, seed)
    fit = psychometric.weber(choices)
    estimates = pooled(evidence_table(evidence))
    estimates["number_leads"] = psychometric.lead_of_number(fit, FOLDS)

    summary = {
        "units": units,
        "selective": preferring.sum() / units,
        "shuffled": code.shuffled_units.selective.mean(),
        "prefer_zero": preferring[0] / (preferring.sum() or np.nan),
        "transfer": evidence["transfers"].value + 1 / len(NARROW),
        **distances.rdm_models(distances.rdm(tuning, seed)).add_prefix("rdm_"),
        **fit[["weber", "weber_low", "weber_high", *psychometric.AXES]],
    }
    ratio = (psychometric.log_ratios(choices).number / RATIO_STEP).round() * RATIO_STEP
    return {
        "summary": pd.DataFrame([summary]),
        "estimates": pd.DataFrame(estimates.values()).assign(statistic=list(estimates)),
        "curves": choices.chose_b.groupby(ratio.rename("log2_ratio")).mean().reset_index(),
    }
