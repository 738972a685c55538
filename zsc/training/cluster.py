"""Spread work that saves itself, and resumes, over a SLURM job array."""

import getpass
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from zsc import deadline, devices
from zsc.errors import OutOfTime, ZscError
from zsc.store.files import write_bytes
from zsc.training import sbatch
from zsc.training.loop import Watcher

Work = Callable[[], None]  # which must be picklable
MAX_TIMEOUTS = 100  # a job that reaches its time limit is requeued, and resumes
MAX_POLL_SECONDS = 60


@dataclass(frozen=True)
class Slurm:
    """How to submit. `options` are sbatch's (partition, time, gpus, …), or submitit's `setup`."""

    options: Mapping[str, Any] = field(default_factory=dict)
    seeds_per_job: int | None = None  # by default 20 with a GPU, 4 without
    cluster: str = "slurm"  # "local" runs the same jobs as processes of this machine

    @property
    def gpu(self) -> bool:
        """Whether the options ask for a GPU."""
        return sbatch.asks_for_gpu(self.options)


@dataclass(frozen=True)
class _Element:
    """One array element. Its state is on the disk, so a requeue just calls it again."""

    work: Work
    gpu: bool

    def __call__(self) -> None:
        """Train, and save on either signal.

        Left alone, submitit ignores the SIGTERM of a pre-emption; and when warned of the time
        limit it requeues at once, which has SLURM kill a job that is still saving.
        """
        from submitit import JobEnvironment

        warning = signal.Signals[f"SIG{JobEnvironment.USR_SIG}"]
        warned = False

        def stop(*_: object) -> None:
            nonlocal warned
            warned = True
            signal.raise_signal(signal.SIGTERM)

        requeue: Any = signal.getsignal(warning)
        try:
            with deadline.limit():
                signal.signal(warning, stop)
                if self.gpu:
                    devices.require_gpu()
                self.work()
        except OutOfTime:
            print("Stopped, with the work so far saved.", flush=True)
            if warned:
                requeue(warning, None)
            sys.exit(deadline.EXIT_STATUS)  # leaves no result, since SLURM may start it again

    def checkpoint(self) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def submit(missing: Callable[[], list[Work]], slurm: Slurm, logs: Path, watcher: Watcher) -> None:
    """Submit the work that is `missing`, a job for each piece, and wait for all of it."""
    if not missing():
        return
    executor = _executor(slurm, logs)
    last_array = logs / "last-array.txt"
    if last_array.exists() and _queued(array := last_array.read_text()):
        watcher.say(f"Waiting for job {array}, which an earlier command submitted.")
        _wait(array)
    if not (elements := [_Element(work, slurm.gpu) for work in missing()]):
        return

    submitted = _submit(executor, elements)
    array = submitted[0].job_id.partition("_")[0]
    if slurm.cluster == "slurm":
        write_bytes(last_array, array.encode())
    watcher.say(
        f"Submitted job {array}, in {len(submitted)} part{'s' * (len(submitted) > 1)}, with logs "
        f"in {logs}. If you stop waiting it goes on, and the same command waits for it again."
    )
    if slurm.cluster == "slurm":
        _wait(array)
    else:
        for job in submitted:
            job.wait()
    files = os.listdir(logs)  # a listing gets past a network file system's cache
    ended = [job for job in submitted if job.paths.result_pickle.name in files]
    if failed := [job for job in submitted if job not in ended or job.exception()]:
        raise ZscError(
            f"{len(failed)} of {len(submitted)} jobs failed ({_cause(failed[0])}); see "
            f"{failed[0].paths.stderr}. The same command submits only what is missing"
        )


def _executor(slurm: Slurm, logs: Path) -> Any:
    parameters = sbatch.parameters(slurm.options)
    if "%" in str(logs.absolute()):
        raise ZscError(f"SLURM reads the % in {logs.absolute()} as a pattern; choose another --out")
    if not find_spec("submitit"):
        raise ZscError("--slurm needs submitit: install the `slurm` extra")
    import submitit

    try:
        executor = submitit.AutoExecutor(logs, slurm.cluster, slurm_max_num_timeout=MAX_TIMEOUTS)
    except RuntimeError as error:
        raise ZscError(f"SLURM is not available here: {error}") from error
    named = {f"slurm_{key}": value for key, value in parameters.items()}
    executor.update_parameters(timeout_min=parameters["time"], **named)
    return executor


def _submit(executor: Any, elements: list[_Element]) -> list[Any]:
    from submitit.core.utils import FailedJobError

    try:
        return executor.submit_array(elements)
    except FailedJobError as error:
        raise ZscError(f"SLURM refused the jobs: {' '.join(str(error).split())}") from error


def _wait(array: str) -> None:
    """submitit asks `sacct`, so without accounting it would wait for ever for a killed job."""
    began = time.monotonic()
    while _queued(array):
        time.sleep(min(MAX_POLL_SECONDS, 1 + (time.monotonic() - began) / 10))


def _queued(array: str) -> bool:
    """Whether any part waits or runs. A controller that does not answer may still hold it."""
    command = ["squeue", "--all", "--noheader", "--format=%F", f"--user={getpass.getuser()}"]
    answer = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    return answer.returncode != 0 or array in answer.stdout.split()


def _cause(job: Any) -> str:
    if not job.paths.result_pickle.exists():
        return "the first was cancelled or killed, or did not start"
    trace = str(job.exception()).split("-" * 22)[1]  # submitit sets it between two rules
    return trace.strip().splitlines()[-1].removeprefix("zsc.errors.ZscError: ")
