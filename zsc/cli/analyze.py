"""`zsc analyze`, `zsc report` and `zsc stimuli`."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zsc import memory
from zsc.errors import ZscError

if TYPE_CHECKING:
    import pandas as pd

    from zsc.report.page import Report

app = typer.Typer()

MANIFESTS = {"zero.json": "zero", "study.json": "study", "manifest.json": "run"}
Split = Annotated[
    str | None,
    typer.Option(help="The split to record.", show_default="ood-both, or the task's nearest"),
]
Splits = Annotated[
    int, typer.Option(min=1, max=100_000, help="Random halvings for the paper's dimensionality.")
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
    splits: Splits = 1000,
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
    networks = any((path / name).exists() for path in paths for name in MANIFESTS)
    memory.require_libraries(jax=networks or bool(model))
    from zsc.report.export import check_folder, write_folder

    kinds = {_kind(path) for path in paths}
    if len(paths) > 1 and kinds != {"trials"}:
        raise ZscError("only trial CSVs are analysed together; give a run or an array file alone")
    first, kind = paths[0], kinds.pop()
    if kind == "zero":
        raise ZscError(f"zsc zero has analysed {first} already; zsc report redraws its page")
    if model and kind != "trials":
        raise ZscError("--model goes with people's trial CSVs")
    if split and kind in ("trials", "arrays"):
        raise ZscError("--split goes with a run or a study")
    if layer and kind != "arrays":
        raise ZscError("--layer goes with an .npz or .mat file")
    out = out or _beside(paths, layer)
    check_folder(out)
    if kind == "trials":
        report = _people(paths, model or [])
    elif kind == "arrays":
        report = _arrays(first, layer, splits, smallest_count)
    else:
        report = _networks(first, kind, split, splits)
    _announce(report, write_folder(out, report))


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run, study or zero folder.")],
    out: Annotated[
        Path | None, typer.Option(help="The page to write.", show_default="DIR/report.html")
    ] = None,
    split: Split = None,
    splits: Splits = 1000,
) -> None:
    """Write one self-contained HTML page: the papers' figures and claims beside ours."""
    memory.require_libraries(jax=True)
    kind = _kind(folder)
    if kind == "zero":
        from zsc.report.zero import write_page

        if out or split:
            raise ZscError("a zero study's page stays in its folder, and takes no --out or --split")
        print(f"Wrote {write_page(folder)}")
    elif kind in ("run", "study"):
        from zsc.report.page import check_page, write_html

        path = out or folder / "report.html"
        check_page(path)
        page = _networks(folder, kind, split, splits)
        _announce(page, write_html(path, page.title, page.summary, page.sections))
    else:
        raise ZscError(f"{folder} is not a run, study or zero folder; try zsc analyze")


@app.command()
def stimuli(
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("runs/stimuli"),
    participants: Annotated[int, typer.Option(help="Fours are counterbalanced.")] = 24,
    seed: Annotated[int, typer.Option(help="Decides the scenes and the block orders.")] = 0,
    size: Annotated[int, typer.Option(help="The side of each square image, in pixels.")] = 728,
) -> None:
    """Export the human experiment: each participant's images and block schedule."""
    from zsc.stimuli.experiment import export

    folders = export(out, participants, seed, size, lambda done: _progress(f"Wrote {done}"))
    print(f"{out} holds images and schedules up to {folders[-1].name}")


def _kind(path: Path) -> str:
    from zsc.analysis.files import recordings, trial_folders

    if not path.exists():
        raise ZscError(f"{path} does not exist")
    if path.is_dir():
        return next((kind for name, kind in MANIFESTS.items() if (path / name).exists()), "trials")
    if path.suffix.lower() in recordings.FORMATS:
        return "arrays"
    if path.suffix.lower() in trial_folders.SUFFIXES:
        return "trials"
    raise ZscError(f"cannot read {path}: save activations as .npz or .mat, and trials as .csv")


def _beside(paths: list[Path], layer: str | None) -> Path:
    if len(paths) > 1:
        return Path(
            os.path.commonpath([path.absolute().parent for path in paths]), "trials-analysis"
        )
    (path,) = paths
    name = f"{path.stem}-{layer.replace('/', '.')}" if layer else path.stem
    return path / "analysis" if path.is_dir() else path.with_name(f"{name}-analysis")


def _arrays(path: Path, layer: str | None, splits: int, smallest_count: int) -> "Report":
    from zsc.analysis import battery, read_recording
    from zsc.report.sections import recording_report

    recording = read_recording(path, smallest_count, layer=layer)
    shape = " × ".join(f"{size:,}" for size in recording.shape)
    summary = f"Activity of {shape}, for counts {', '.join(map(str, recording.counts))}."
    title = f"{path.name}, {layer}" if layer else path.name
    return _noted(recording_report(title, summary, battery(recording, splits)), recording.notes)


def _people(paths: list[Path], models: list[Path]) -> "Report":
    from zsc.analysis import read_trials
    from zsc.report.people import people_report

    trials = read_trials(paths)
    report = people_report(trials, _simulations(models) if models else {})
    return _noted(report, trials.attrs["notes"])


def _noted(report: "Report", notes: list[str]) -> "Report":
    return replace(report, summary=" ".join([report.summary, *notes]))


def _simulations(models: list[Path]) -> "dict[str, pd.DataFrame]":
    from zsc.runs.analyze import gaze_accuracy, open_study
    from zsc.runs.run import Run

    runs: list[Run] = []
    for folder in dict.fromkeys(models):
        runs += open_study(folder)[1].values() if _kind(folder) == "study" else [Run(folder)]
    simulations = gaze_accuracy(runs)
    if not simulations:
        raise ZscError("--model needs a run on the gaze-simple or gaze-distracters task")
    return simulations


def _networks(folder: Path, kind: str, split: str | None, splits: int) -> "Report":
    from zsc.report.run_page import run_report
    from zsc.report.study_page import study_report
    from zsc.runs.run import load

    if kind == "study":
        return study_report(folder, split, splits, _progress)
    return run_report(load(folder), split, splits, _progress)


def _progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _announce(report: "Report", page: Path) -> None:
    print(report.summary)
    for verdict in report.verdicts:
        print(verdict)
    if "skipped" in report.tables:
        for row in report.tables["skipped"].drop_duplicates(["analysis", "reason"]).itertuples():
            print(f"{'left out':>10}  {row.analysis}: {row.reason}")
    print(f"Wrote {page}")
