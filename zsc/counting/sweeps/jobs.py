"""Sweeps: check that the work can be done, prepare its data, and train what is missing."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import attrs
import numpy as np

from zsc import devices, models
from zsc.config import Config, TrainConfig
from zsc.config.schema import MAX_SEED
from zsc.counting.runs.folder import RunFolder
from zsc.counting.runs.pretraining import pretrained, save_ventral
from zsc.counting.runs.run import Run
from zsc.counting.sweeps.sizes import check_disk, check_memory
from zsc.errors import ZscError
from zsc.stimuli import splits
from zsc.store.arrays import Arrays, checksum
from zsc.store.files import atomic
from zsc.store.space import require_writable, writable
from zsc.training.blocks import place
from zsc.training.fitting import fit
from zsc.training.inputs import Encoder, FrozenVentral
from zsc.training.learner import Learner
from zsc.training.loop import Watcher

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


def check_jobs(jobs: list[Job]) -> None:
    """Refuse, before anything is written, work that clashes with its folder or cannot fit."""
    for job in jobs:
        job.folder.check(job.config, job.gaze)
        if job.missing:
            require_writable(job.folder.path)
    taken = 0
    for group in _groups(jobs):
        first, seeds = group[0], sum(len(job.missing) for job in group)
        check_memory(first.config, first.learner)
        taken += check_disk(first.config, first.learner, seeds, first.folder.path, taken)


def train_jobs(jobs: list[Job], watcher: Watcher) -> list[Run]:
    """Finish checked jobs, and open each one's folder with every seed that it holds."""
    for group in _groups(jobs):
        for job in group:
            job.folder.enrol(job.config, job.missing, job.gaze)
        _train_group(group, watcher)
    return [_tabulate(job.folder) for job in jobs]


def in_blocks(jobs: list[Job], size: int) -> list[Job]:
    """What is missing of the jobs, as jobs of so many seeds that can run anywhere."""
    blocks = []
    for job in {job.folder: job for job in jobs}.values():
        folder = RunFolder(job.folder.path.absolute())
        for seeds in itertools.batched(job.missing, size):
            blocks.append(replace(job, folder=folder, seeds=list(seeds)))
    return blocks


def _groups(jobs: list[Job]) -> list[list[Job]]:
    """The unfinished jobs. Those that differ only in their rates share blocks and one program."""
    groups: dict[tuple, list[Job]] = {}
    for job in {job.folder: job for job in jobs}.values():
        if job.missing:
            shape = attrs.evolve(job.config, train=TrainConfig())
            groups.setdefault((shape, job.learner), []).append(job)
    return list(groups.values())


def _tabulate(folder: RunFolder) -> Run:
    if not writable(folder.path):
        return Run(folder.path, folder.seeds())
    with folder.locked(), atomic(folder.metrics) as scratch:
        run = Run(folder.path, folder.seeds())
        run.metrics.to_parquet(scratch, write_page_checksum=True)
    return run


def _train_group(jobs: list[Job], watcher: Watcher) -> None:
    ventrals = [_ventral(job, watcher) for job in jobs]
    config, folder = jobs[0].config, jobs[0].folder
    if len({checksum(ventral) for ventral in ventrals}) > 1:
        for job in jobs:  # each was begun with a ventral network of its own
            _train_group([job], watcher)
        return
    for job in jobs:
        job.folder.seal(job.missing)
    watcher.say("Preparing stimuli.")
    encoder = Encoder(config, ventrals[0])
    data = {split: encoder.arrays(folder.scenes(split)) for split in splits(config.data)}
    folders = [job.folder.seed(seed, job.config) for job in jobs for seed in job.missing]
    seeds = len({seed for job in jobs for seed in job.missing})
    label = f"{config.task}, {config.model_name}, {seeds} seed{'s' * (seeds > 1)}"
    label += f" × {len(jobs)} settings" * (len(jobs) > 1)
    fit(jobs[0].learner, place(data), folders, watcher, label)


def _ventral(job: Job, watcher: Watcher) -> FrozenVentral | None:
    """The run's own ventral network. Later seeds get the one that the first ones had."""
    if not job.config.pretrain:
        return None
    path = job.folder.ventral_file
    with job.folder.locked():
        if not path.exists() and not job.folder.begun():
            save_ventral(path, pretrained(job.config, watcher))
    return job.folder.ventral()
