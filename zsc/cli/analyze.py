"""`zsc analyze`, `zsc report` and `zsc stimuli`."""

from pathlib import Path
from typing import Annotated

import typer

from zsc import memory

app = typer.Typer()

Split = Annotated[
    str | None,
    typer.Option(help="The split to record.", show_default="ood-both, or the task's nearest"),
]
Halvings = Annotated[
    int,
    typer.Option(
        "--halvings", "--splits", min=1, max=100_000, help="For the paper's dimensionality curve."
    ),
]


@app.command()
def analyze(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUN_OR_FILE",
            help="A run or study folder; an .npz or .mat of activations; or people's trial CSVs.",
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(help="The folder to write.", show_default="beside the input")
    ] = None,
    split: Split = None,
    halvings: Halvings = 1000,
    smallest_count: Annotated[
        int, typer.Option(min=0, help="The count that numerosity 0 means in the authors' files.")
    ] = 1,
    layer: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The file's array to analyse.", show_default="activity"),
    ] = None,
    model: Annotated[
        list[Path] | None, typer.Option(help="A gaze run or study to plot beside people. Repeats.")
    ] = None,
) -> None:
    """Analyse a run, a file of activations or people's trials: tables, figures and a page."""
    from zsc.store.folders import RUN, STUDY

    counting = any(kind.is_in(path) for path in paths for kind in (RUN, STUDY))
    memory.require_libraries(jax=counting or bool(model))
    from zsc import pages

    pages.analyze(paths, out, split, halvings, smallest_count, layer, model or [])


@app.command()
def report(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A run, grid, study or zero folder.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(help="The page to write; with --format, a folder.", show_default="in DIR"),
    ] = None,
    form: Annotated[
        str | None,
        typer.Option("--format", metavar="png|pdf|svg", help="Save each figure, with its data."),
    ] = None,
    split: Split = None,
    halvings: Halvings = 1000,
) -> None:
    """Write one self-contained HTML page: the papers' figures and claims beside ours."""
    memory.require_libraries(jax=True)
    from zsc import pages

    pages.report(folder, out, split, halvings, form)


@app.command()
def stimuli(
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("runs/stimuli"),
    participants: Annotated[int, typer.Option(help="Fours are counterbalanced.")] = 24,
    seed: Annotated[int, typer.Option(help="Decides the scenes and the block orders.")] = 0,
    size: Annotated[int, typer.Option(help="The side of each square image, in pixels.")] = 728,
) -> None:
    """Export the human experiment: each participant's images and block schedule."""
    from zsc.human.materials import export
    from zsc.report.progress import Progress

    folders = export(out, participants, seed, size, Progress(stderr=True))
    print(f"{out} holds images and schedules up to {folders[-1].name}")
