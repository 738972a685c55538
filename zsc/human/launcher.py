"""Start the presenter in a Python that has PsychoPy, which zsc's own is too new for."""

import os
import subprocess
import sys
from pathlib import Path

from zsc.errors import ZscError, choose
from zsc.store.locks import locked

PRESENTER = Path(__file__).parent / "presenter"
PSYCHOPY = "psychopy==2026.2.5"
PYTHONS = ">=3.10,<3.13"  # that this release supports
PLUGINS = {
    "mouse": [],
    "eyelink": ["psychopy-eyetracker-sr-research"],
    "tobii": ["psychopy-eyetracker-tobii"],
    "pupil-core": ["psychopy-eyetracker-pupil-labs"],
}


def present(folder: Path, tracker: str, python: Path | None, options: list[str]) -> None:
    """Become the presenter. It is zsc's own copy that runs, never one in the folder."""
    tracker = choose("tracker", tracker, PLUGINS)
    if not (folder / "schedule.csv").is_file():  # before any long installation
        raise ZscError(
            f"{folder} has no schedule.csv; give one participant's folder from zsc stimuli"
        )
    command = [str(python or environment(tracker)), str(PRESENTER / "present.py")]
    command += [str(folder.absolute()), f"--tracker={tracker}", *options]
    own = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    try:
        if os.name == "posix":  # so that signals reach it directly
            os.execvpe(command[0], command, own)
        sys.exit(subprocess.run(command, env=own).returncode)
    except OSError as error:
        raise ZscError(f"cannot run {command[0]}: {error.strerror}") from error


def environment(tracker: str) -> Path:
    """The Python of PsychoPy's environment for one tracker, which is made on first use."""
    from uv import find_uv_bin

    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser()
    folder, packages = data / "zsc" / f"psychopy-{tracker}", [PSYCHOPY, *PLUGINS[tracker]]
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = folder / "installed.txt"
    with locked(folder.with_suffix(".lock")):
        if python.exists() and stamp.exists() and stamp.read_text() == " ".join(packages):
            return python
        print(f"Installing PsychoPy in {folder}, once.", file=sys.stderr)
        for step in (
            ["venv", "--clear", "--no-project", "--python", PYTHONS, str(folder)],
            ["pip", "install", "--python", str(python), *packages],
        ):
            if subprocess.run([find_uv_bin(), *step, "--quiet"], cwd=folder.parent).returncode:
                raise ZscError(
                    "PsychoPy could not be installed, for the reason above. It needs Python "
                    f"{PYTHONS}; or name one that has it with --python"
                )
        stamp.write_text(" ".join(packages))
    return python
