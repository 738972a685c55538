"""`zsc experiment`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer()


@app.command()
def experiment(
    folder: Annotated[Path, Argument(help="One participant's folder from zsc stimuli.")],
    tracker: Annotated[str, Option(help="mouse, eyelink, tobii or pupil-core.")],
    width: Annotated[float | None, Option(metavar="CM", help="Of the screen's picture.")] = None,
    distance: Annotated[float | None, Option(metavar="CM", help="From the eyes to it.")] = None,
    screen: Annotated[int, Option(help="Which screen, from 0.")] = 0,
    trials: Annotated[int | None, Option(help="Only the first so many of each block.")] = None,
    refresh: Annotated[
        float | None, Option(metavar="HZ", help="Time frames in software, for a try-out.")
    ] = None,
    tracker_settings: Annotated[
        Path | None, Option(help="A JSON file of ioHub's settings for the tracker.")
    ] = None,
    python: Annotated[
        Path | None, Option(help="One that has PsychoPy.", show_default="made on first use")
    ] = None,
    trace: Annotated[bool, Option("--trace", help="Print each screen as it appears.")] = False,
) -> None:
    """Show the counting experiment to one participant. The same command again resumes."""
    from zsc.human.launcher import present

    given = {"width": width, "distance": distance, "screen": screen, "trials": trials}
    given |= {"refresh": refresh}
    options = [f"--{name}={value}" for name, value in given.items() if value is not None]
    options += [f"--tracker-settings={tracker_settings}"] * bool(tracker_settings)
    present(folder, tracker, python, options + ["--trace"] * trace)
