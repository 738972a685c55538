"""The analyses, applied to every seed of a run."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from zsc import analysis
from zsc.analysis import Recording, footprint
from zsc.analysis.cache import cached_battery
from zsc.analysis.suite import Tables, transfer_tables
from zsc.counting.exposure import exposure
from zsc.counting.runs.run import Run
from zsc.errors import ZscError
from zsc.report.progress import QUIET, Progress
from zsc.stimuli import chosen_split, gaze

CURVE_POINTS = 300
UNTRAINED = (
    "measures",
    "evidence",
    "units",
    "preferences",
    "sample_size",
    "tuning",
    "distance_zero",
    "skipped",
)


def unit_tables(
    run: Run, split: str | None = None, halvings: int = 1000, progress: Progress = QUIET
) -> Tables:
    """The battery on each seed's hidden layer; each table gains a "seed" column.

    Tables named `untrained_…` hold the same for each seed's initial weights. A seed that cannot
    be analysed (it diverged, say) is named in "skipped" with the reason.
    """
    split, config = chosen_split(run.config.data, split), run.config
    trials = config.data.train_size if split == "train" else config.data.test_size
    times = config.data.glimpses if config.model.kind == "rnn" else 1
    shape = trials, times, config.model.hidden
    # Two splits' activity is held at once, for decoding from one to the other.
    footprint.require(shape, len(config.data.counts), times > 1, 2 * 4 * math.prod(shape))
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    with progress.task(f"analysing {split}", 0, 2 * len(run.seeds)) as advance:
        for seed, prefix in itertools.product(run.seeds, ("", "untrained_")):
            for name, table in _seed_tables(run, split, seed, bool(prefix), halvings).items():
                if not prefix or name in UNTRAINED:
                    parts[prefix + name].append(table.assign(seed=seed)[["seed", *table]])
            advance(1)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def _seed_tables(run: Run, split: str, seed: int, untrained: bool, halvings: int) -> Tables:
    if seed in run.diverged and not untrained:
        reason = "it diverged in training"
    else:
        recording = run.record(split, seed, untrained)
        try:
            tables = cached_battery(recording, halvings)
            if untrained or not exposure(run.config, split):
                return tables
            return _with_transfer(tables, run.record("validation", seed), recording, split)
        except ZscError as error:
            reason = str(error)
    return {"skipped": pd.DataFrame({"analysis": [f"all of seed {seed}"], "reason": [reason]})}


def _with_transfer(tables: Tables, familiar: Recording, new: Recording, split: str) -> Tables:
    """Counting has one stimulus set a split, so a read-out is tried from one split to the other."""
    both = {"validation": familiar, split: new}
    trials = pd.concat(each.trials[["count"]].assign(set=name) for name, each in both.items())
    responses = np.vstack([each.responses for each in both.values()])
    found = transfer_tables(Recording(responses, trials.reset_index(drop=True)))
    return tables | {
        "transfer": found["transfer"],
        "evidence": pd.concat([tables["evidence"], found["evidence"]], ignore_index=True),
        "measures": tables["measures"].assign(transfer=found["transfer"].accuracy.mean()),
    }


def development_tables(run: Run) -> Tables:
    """Milestone confusions, per-count accuracy, and when each count was learned, by seed.

    Steps count mini-batches from 1. Long curves are thinned to 300 steps, evenly on a log axis.
    """
    counts = list(run.config.data.counts)
    milestones, curves, learned = [], [], []
    for seed, confusions in zip(run.seeds, run.batch_confusions, strict=True):
        stages = analysis.milestone_confusions(confusions, counts)
        milestones.append(stages.assign(seed=seed, step=stages.step + 1))
        accuracy = analysis.count_accuracy(confusions)
        steps = np.unique(np.geomspace(1, len(accuracy), CURVE_POINTS).round().astype(int))
        index = pd.MultiIndex.from_product([[seed], steps, counts], names=["seed", "step", "count"])
        curves.append(pd.DataFrame({"accuracy": accuracy[steps - 1].ravel()}, index).reset_index())
        when = analysis.learned_at(accuracy) + 1
        learned.append(pd.DataFrame({"seed": seed, "count": counts, "step": when}))
    tables = {"milestones": milestones, "count_accuracy": curves, "learned": learned}
    return {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}


def solvable(run: Run) -> bool:
    """Whether the symbolic solver's assumptions hold for this run's scenes."""
    data = run.config.data
    plain = not (data.max_distracters or data.fixed_share) and data.family == "grid"
    return data.gaze == "bounded" and data.min_count > 0 and plain


def integration_table(run: Run, split: str | None = None) -> pd.DataFrame:
    """Each seed's accuracy by the symbolic solver's integration score."""
    if not solvable(run):
        raise ZscError("the solver needs simple counting, from 1 up, with data.gaze=bounded")
    scenes = run.scenes(split)
    slots, reach = gaze.slot_centres(scenes.data.grid), gaze.reach(scenes.data)
    scores = analysis.solve(scenes.points, scenes.proximity.sum(axis=-1), slots, reach).score
    tables = []
    for seed in run.seeds:
        correct = run.record(scenes, seed, layer="number_logits").trials["correct"].to_numpy()
        tables.append(analysis.accuracy_by_score(scores, correct).assign(seed=seed))
    return pd.concat(tables, ignore_index=True)


def gaze_runs(runs: Iterable[Run]) -> dict[str, dict[str, Run]]:
    """The runs that simulate people, by network and task."""
    groups: dict[str, dict[str, Run]] = defaultdict(dict)
    for run in runs:
        config = run.config
        whole_image = config.model.contents == "image"
        if not (config.task.startswith("gaze") if whole_image else config.data.fixed_share):
            continue
        name = config.model_name
        if not whole_image:
            name += ", covert attention" if config.data.covert else ", no covert attention"
        task = "distracters" if config.data.max_distracters else "simple"
        while task in groups[name]:
            name += " (another run)"
        groups[name][task] = run
    return dict(groups)


def gaze_accuracy(runs: Iterable[Run]) -> dict[str, pd.DataFrame]:
    """Each of the `gaze_runs`' accuracy by seed, task and gaze."""

    def scores(task: str, run: Run) -> pd.DataFrame:
        data = run.config.data
        views = ["validation"] if run.config.model.contents == "image" else ["free", "fixed"]
        rows = run.final[run.final.split.isin(views)].rename(columns={"split": "gaze"})
        return rows[["seed", "gaze", "accuracy"]].assign(
            task=task, chance=1 / len(data.counts), scenes=data.test_size, covert=data.covert
        )

    return {
        name: pd.concat(itertools.starmap(scores, tasks.items()), ignore_index=True)
        for name, tasks in gaze_runs(runs).items()
    }
