"""Spread jobs over a SLURM cluster: one array element for each condition and block of seeds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from zsc import devices
from zsc.errors import ZscError
from zsc.runs import sweep
from zsc.runs.fitting import Watcher
from zsc.runs.folder import RunFolder
from zsc.runs.sweep import Job

MAX_TIMEOUTS = 100  # a job that reaches its time limit is requeued, and resumes


@dataclass(frozen=True)
class Slurm:
    """How to submit. `options` go to submitit's SLURM executor: partition, account, time, …"""

    options: Mapping[str, Any] = field(default_factory=dict)
    seeds_per_job: int | None = None  # by default 20 with a GPU, 4 without
    cluster: str = "slurm"  # "local" runs the same jobs as processes of this machine

    @property
    def gpu(self) -> bool:
        """Whether the options ask for a GPU."""
        asked = [key for key, value in self.options.items() if value]
        return "gpu" in " ".join([*asked, str(self.options.get("gres"))])


@dataclass(frozen=True)
class _Element:
    """One array element. Its state is in the run folder, so a requeue just calls it again."""

    job: Job
    gpu: bool

    def __call__(self) -> None:
        if self.gpu:
            devices.require_gpu()
        sweep.check([self.job])
        sweep.train([self.job], Watcher())

    def checkpoint(self) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def train(jobs: list[Job], slurm: Slurm, logs: Path, watcher: Watcher) -> None:
    """Submit what is missing of the jobs, and wait for all of it."""
    size = (20 if slurm.gpu else 4) if slurm.seeds_per_job is None else slurm.seeds_per_job
    if size < 1:
        raise ZscError(f"the seeds per job must be at least 1, not {size}")
    elements = []
    for job in {job.folder: job for job in jobs}.values():
        folder, missing = RunFolder(job.folder.path.absolute()), job.missing
        blocks = (missing[first : first + size] for first in range(0, len(missing), size))
        elements += [_Element(replace(job, folder=folder, seeds=s), slurm.gpu) for s in blocks]
    if not elements:
        return
    executor = _executor(slurm, logs)
    from submitit.core.utils import FailedJobError

    try:
        submitted = executor.submit_array(elements)
    except FailedJobError as error:
        raise ZscError(f"SLURM refused the jobs: {' '.join(str(error).split())}") from error
    watcher.say(
        f"Submitted {len(submitted)} jobs, from {submitted[0].job_id} on, with logs in {logs}. If "
        "you stop waiting they go on; once they end, the same command writes the tables."
    )
    failed = [job for job in submitted if job.exception()]
    if failed:
        raise ZscError(
            f"{len(failed)} of {len(submitted)} jobs failed, see {failed[0].paths.stderr}; "
            "the same command submits only what is missing"
        )


def _executor(slurm: Slurm, logs: Path) -> Any:
    if not find_spec("submitit"):
        raise ZscError("--slurm needs submitit: install the `slurm` extra")
    import submitit

    options = {"job_name": "zsc", "time": 60, "cpus_per_task": 4, **slurm.options}
    try:
        executor = submitit.AutoExecutor(logs, slurm.cluster, slurm_max_num_timeout=MAX_TIMEOUTS)
        named = {f"slurm_{key}": value for key, value in options.items()}
        executor.update_parameters(timeout_min=options["time"], **named)
    except RuntimeError as error:
        raise ZscError(f"SLURM is not available here: {error}") from error
    except (NameError, AssertionError, ValueError) as error:
        raise ZscError(f"bad SLURM option: {str(error).splitlines()[0]}") from error
    return executor
