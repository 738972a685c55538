"""Sweeps: check that the work can be done, prepare its data, and train what is missing."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import jax
import numpy as np
import psutil

from zsc import devices, models
from zsc.config import Config, TrainConfig
from zsc.config.schema import MAX_SEED
from zsc.errors import ZscError
from zsc.runs.fitting import Watcher, fit
from zsc.runs.folder import RunFolder
from zsc.runs.pretraining import load_ventral, pretrained, save_ventral
from zsc.runs.run import Run
from zsc.stimuli import split_scenes, splits
from zsc.stimuli.retina import retina
from zsc.storage import atomic, require_disk
from zsc.training.blocks import nbytes, outline, place, seed_bytes
from zsc.training.inputs import Arrays, Encoder, FrozenVentral
from zsc.training.learner import Learner

MAX_SEEDS = 10_000


@dataclass(frozen=True, eq=False)
class Job:
    """Seeds of one config, and the folder that they belong in."""

    config: Config
    folder: RunFolder
    seeds: list[int]
    gaze: Arrays = field(default_factory=dict)  # fixations by split, from a user's function

    @property
    def learner(self) -> Learner:
        network = models.counter(self.config, devices.compute_dtype())
        return Learner.of(network, self.config.train, self.config.data.train_size)

    @property
    def missing(self) -> list[int]:
        steps = self.learner.steps
        return [seed for seed in self.seeds if self.folder.seed(seed, self.config).step < steps]


def checked_seeds(seeds: int | Iterable[int], first: int = 0) -> list[int]:
    """Seed numbers, from a list of them or from how many there should be."""
    if isinstance(seeds, int | np.integer):
        seeds = range(first, first + int(seeds))
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        raise ZscError(f"seeds must be how many, or a list of their numbers, not {seeds!r}")
    listed = list(itertools.islice(seeds, MAX_SEEDS + 1))
    if not 0 < len(listed) <= MAX_SEEDS:
        raise ZscError(f"the number of seeds must be from 1 to {MAX_SEEDS:,}")
    for seed in listed:
        if not isinstance(seed, int | np.integer) or not 0 <= seed <= MAX_SEED:
            raise ZscError(f"a seed must be a whole number from 0 to {MAX_SEED:,}, not {seed!r}")
    return sorted(set(map(int, listed)))


def check(jobs: list[Job]) -> None:
    """Refuse, before anything is written, work that clashes with its folder or cannot fit."""
    for job in jobs:
        job.folder.check(job.config, job.gaze)
        if job.config.data.gaze == "custom" and not (job.gaze or job.folder.gaze()):
            raise ZscError("data.gaze=custom needs a function: pass one as data.gaze from Python")
    kept = 0
    for group in _groups(jobs):
        _check_size(group[0])
        results, checkpoints = _disk_bytes(group)
        kept += results
        require_disk(group[0].folder.path, kept + checkpoints, "this run")


def train(jobs: list[Job], watcher: Watcher) -> list[Run]:
    """Finish checked jobs, and open each one's folder with every seed that it holds."""
    for group in _groups(jobs):
        for job in group:
            job.folder.enrol(job.config, job.missing, job.gaze)
        _train_group(group, watcher)
    return [_tabulate(job.folder) for job in jobs]


def _groups(jobs: list[Job]) -> list[list[Job]]:
    """The unfinished jobs. Those that differ only in their rates share blocks and one program."""
    groups: dict[tuple, list[Job]] = {}
    for job in {job.folder: job for job in jobs}.values():
        if job.missing:
            shape = replace(job.config, train=TrainConfig())
            groups.setdefault((shape, job.learner), []).append(job)
    return list(groups.values())


def _tabulate(folder: RunFolder) -> Run:
    with folder.locked(), atomic(folder.metrics) as scratch:
        run = Run(folder.path, folder.read()[1]["seeds"])
        run.metrics.to_parquet(scratch)
    return run


def _train_group(jobs: list[Job], watcher: Watcher) -> None:
    ventrals = [_ventral(job, watcher) for job in jobs]
    config, gaze = jobs[0].config, jobs[0].folder.gaze()
    if len({job.folder.ventral.read_bytes() for job in jobs if config.pretrain}) > 1:
        for job in jobs:  # each was begun with a ventral network of its own
            _train_group([job], watcher)
        return
    watcher.say("Preparing stimuli.")
    encoder = Encoder(config, ventrals[0])
    data = {
        split: encoder.arrays(split_scenes(config.data, split, gaze.get(split)))
        for split in splits(config.data)
    }
    folders = [job.folder.seed(seed, job.config) for job in jobs for seed in job.missing]
    label = f"{config.task}, {config.model_name}, {len(folders)} seed{'s' * (len(folders) > 1)}"
    fit(jobs[0].learner, place(data), folders, watcher, label)


def _ventral(job: Job, watcher: Watcher) -> FrozenVentral | None:
    """The run's own ventral network. Later seeds get the one that the first ones had."""
    if not job.config.pretrain:
        return None
    with job.folder.locked():
        if not job.folder.ventral.exists() and not any(job.folder.path.glob("seeds/*/step-*")):
            save_ventral(job.folder.ventral, pretrained(job.config, watcher))
    return load_ventral(job.folder.ventral)


def _check_size(job: Job) -> None:
    config, learner, data = job.config, job.learner, job.config.data
    shapes = Encoder(config).shapes(data.train_size)
    scenes = data.train_size + data.test_size * (len(splits(data)) - 1)
    layouts = scenes * (32 * data.slots + 128 * data.glimpses)  # the host's working arrays
    stimuli = nbytes(shapes) // data.train_size * scenes
    if config.pretrain and config.ventral:
        stimuli += config.ventral.scenes * data.glimpses * retina(data.shape).size * 4
    host = psutil.virtual_memory().total
    for needed, memory, where in (
        (layouts, host, "main"),
        (
            stimuli + seed_bytes(learner, shapes),
            host if devices.on_cpu() else devices.free_memory(),
            "device",
        ),
    ):
        if needed > memory:
            raise ZscError(
                f"this run needs {needed / 1e9:,.1f} GB of {where} memory, and there are "
                f"{memory / 1e9:,.1f} GB; lower data.train_size, model.hidden or train.batch_size"
            )


def _disk_bytes(jobs: list[Job]) -> tuple[int, int]:
    """The most that a group's results take, and that its checkpoints take on top of that."""
    config, learner = jobs[0].config, jobs[0].learner
    state = outline(learner, Encoder(config).shapes(config.data.train_size))
    rows = learner.steps + config.train.epochs * len(splits(config.data))
    scores = rows * 4 * (len(config.data.counts) ** 2 + 1)
    blocks_lost = 4096 * (2 * len(jax.tree.leaves(state)) + 8)  # part of one to each file
    seeds = sum(len(job.missing) for job in jobs)
    a_seed_a_core = devices.on_cpu() and jax.local_device_count() == 1
    at_once = min(seeds, devices.cores()) if a_seed_a_core else seeds
    # A checkpoint is deleted only once the next one is whole.
    checkpoints = 2 * at_once * (nbytes(state) + scores + blocks_lost)
    return seeds * (nbytes(state.params) + scores + blocks_lost), checkpoints
