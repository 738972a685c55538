"""`zsc test`, `zsc count`, `zsc compare` and `zsc allow`."""

from pathlib import Path
from typing import Annotated

import typer

from zsc import memory
from zsc.cli.sweep import listed_values
from zsc.errors import ZscError

app = typer.Typer()

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]


@app.command()
def test(
    folder: RunFolder,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,C", help="Such as data.noise=0.05,0.1. Repeats, crossed."),
    ] = None,
    split: Annotated[
        list[str] | None,
        typer.Option(help="Repeats.", show_default="ood-both, or the task's nearest"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder to write.", show_default="in RUN/tests")
    ] = None,
) -> None:
    """Test every seed of a run on changed scenes, without retraining."""
    changes = listed_values(vary)
    memory.require_libraries(jax=True)
    from zsc.counting import questions
    from zsc.counting.runs.run import load

    questions.vary(load(folder), changes, split or [], out)


@app.command()
def count(
    folder: RunFolder,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE", help="Files, or folders.")],
    out: Annotated[Path | None, typer.Option(help="A new CSV file of every seed's counts.")] = None,
    draw: Annotated[
        Path | None, typer.Option(help="A new .png, .pdf or .svg of the scan paths and maps.")
    ] = None,
) -> None:
    """Count the items in your own images."""
    memory.require_libraries(jax=True)
    from zsc.counting import questions
    from zsc.counting.runs.run import load

    questions.count(load(folder), images, out, draw)


@app.command()
def compare(
    folders: Annotated[list[Path], typer.Argument(metavar="RUN", help="Two or more run folders.")],
) -> None:
    """Print the settings that differ between runs, their accuracy, and paired tests."""
    memory.require_libraries(jax=True)
    from zsc.counting.studies.compare import compare
    from zsc.counting.terminal import show_comparison
    from zsc.report.progress import Progress

    show_comparison(compare(folders), Progress())


@app.command()
def allow(
    model: Annotated[str, typer.Argument(metavar="FILE.py:Class", help="Code that you trust.")],
) -> None:
    """Run a network's file now, and whenever a run that was trained with it needs it."""
    memory.require_libraries(jax=True)
    from zsc.counting.own_files import SOURCES, model_name

    if (name := model_name(model)) not in SOURCES:
        raise ZscError(f"{name} comes with zsc, and needs no permission")
    print(f"Runs of {name} will open with {SOURCES[name]}.")
