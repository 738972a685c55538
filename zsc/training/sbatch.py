"""From job options as sbatch names them to the parameters of submitit's SLURM executor."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from zsc.errors import ZscError, choose

_LISTS = ("setup", "teardown", "srun_args")
_NUMBERS = ("signal_delay_s", "array_parallelism")
_SWITCHES = ("use_srun", "stderr_to_stdout")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_SINGLE = ("nodes", "ntasks", "ntasks_per_node")  # a job is one process
_OURS = ("array", "output", "error", "signal", "wait", "wrap", "parsable", "quiet", "clusters")
_GPU_COUNTS = ("gpus", "gpus_per_node", "gpus_per_task", "gpus_per_socket")
_SUBMITIT_NAMES = {
    "name": "job_name",
    "num_gpus": "gpus_per_node",
    "tasks_per_node": "ntasks_per_node",
    "timeout_min": "time",
}
_WARNING_SECONDS = 90  # before its time limit, a job is told to save


def parse_options(texts: Iterable[str]) -> dict[str, Any]:
    """Options from `KEY=VALUE`, or `KEY` alone for a switch. Those that take a list may repeat."""
    options: dict[str, Any] = {}
    for text in texts:
        typed, equals, value = text.partition("=")
        key = _key(typed)
        if key in _LISTS:
            options.setdefault(key, []).append(value)
        else:
            options[key] = value if equals else True
    return options


def asks_for_gpu(options: Mapping[str, Any]) -> bool:
    """Whether the options ask for one or more, as `gpus=a100:1` and `gres=gpu` do."""
    given = {key: str(value) for key, value in _given(options).items()}
    requests = [given[key] for key in _GPU_COUNTS if key in given]
    for key in ("gres", "tres_per_task"):
        requests += re.findall(r"\b(?:gpu|mps|shard)\b[^,]*", given.get(key, ""))
    return any(re.split("[:=]", request)[-1] != "0" for request in requests)


def parameters(options: Mapping[str, Any]) -> dict[str, Any]:
    """What submitit acts on goes by name. The rest goes to sbatch as it is, for sbatch to check."""
    flags = _given(options)
    own = [key for key in _SWITCHES + _NUMBERS + _LISTS if key in flags]
    named = {key: _own_value(key, flags.pop(key)) for key in own}
    named.setdefault("signal_delay_s", _WARNING_SECONDS)
    named["time"] = _minutes(flags.pop("time", 60))
    named["job_name"] = "zsc"
    # SLURM sends its warning up to a minute early, and a job needs time to start.
    least = math.ceil((named["signal_delay_s"] + 90) / 60)
    if 0 < named["time"] < least:
        raise ZscError(f"a job's time must be {least} minutes or more, not {named['time']}")

    flags = {key: _TRUTH.get(str(value).lower(), value) for key, value in flags.items()}
    defaults: dict[str, Any] = {"ntasks_per_node": 1, "requeue": True}
    if "cpus_per_gpu" not in flags:  # sbatch refuses the two together
        defaults["cpus_per_task"] = 4
    if flags.get("no_requeue"):
        del defaults["requeue"]
    flags = {key: value for key, value in (defaults | flags).items() if value is not False}
    for key, value in flags.items():
        _check_flag(key, value)
    return named | {"additional_parameters": flags}


def _key(typed: str) -> str:
    key = typed.strip().lstrip("-").replace("-", "_")
    if not re.fullmatch(r"[A-Za-z]\w+", key):
        raise ZscError(f"expected a job option's long name, as in partition=gpu, not {typed!r}")
    return _SUBMITIT_NAMES.get(key.lower(), key.lower())


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    given = {_key(key): value for key, value in options.items() if value is not None}
    if "mem_gb" in given:
        given["mem"] = f"{given.pop('mem_gb')}G"
    additional = given.pop("additional_parameters", {})
    if not isinstance(additional, Mapping):
        raise ZscError("additional_parameters is not needed: give each option by its own name")
    return given | (_given(additional) if additional else {})


def _own_value(key: str, value: Any) -> Any:
    if key in _SWITCHES:
        return _TRUTH[choose(key, str(value), _TRUTH)]
    if key in _LISTS:
        return [value] if isinstance(value, str) else list(value)
    if not str(value).isdecimal() or int(value) < 1:
        raise ZscError(f"{key} must be a whole number above 0, not {value!r}")
    return int(value)


def _check_flag(key: str, value: Any) -> None:
    name = key.replace("_", "-")
    if key in _OURS:
        raise ZscError(f"the job option {name} cannot be set: zsc needs it to follow its jobs")
    if key in _SINGLE and str(value) != "1":
        raise ZscError(
            f"{name} must be 1: each job is one process. --seeds-per-job makes more jobs"
        )
    if "\n" in str(value):
        raise ZscError(f"the job option {name} must be on one line")


def _minutes(time: Any) -> int:
    """Any of sbatch's forms of a time, rounded up as it does. 0 is no limit."""
    text = str(time).strip().lower()
    if text in ("unlimited", "infinite"):
        return 0
    match = re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", text)
    if not match:
        raise ZscError(f"time must be minutes, HH:MM:SS or DAYS-HH:MM:SS, not {time!r}")
    parts = [int(part) for part in match[2].split(":")]
    units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
    seconds = sum(part * unit for part, unit in zip(parts, units, strict=False))
    return int(match[1] or 0) * 24 * 60 + math.ceil(seconds / 60)
