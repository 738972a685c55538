"""What `zsc analyze` and `zsc report` make of a path, whichever study it is from.

Each study is imported only if it is needed: a file of activity needs no JAX.
"""

import os
from dataclasses import replace
from pathlib import Path

from zsc.analysis import battery, read_recording
from zsc.analysis.files import recordings
from zsc.errors import ZscError, choose
from zsc.human import read_trials
from zsc.human.files import trial_folders
from zsc.report.export import write_folder
from zsc.report.page import Report, check_page, write_html
from zsc.report.progress import Progress
from zsc.report.sections import recording_report
from zsc.report.style import FORMATS
from zsc.store.folders import ANALYSIS, RUN, STUDY, SURVEY, ZERO
from zsc.store.space import require_writable


def analyze(
    paths: list[Path],
    out: Path | None,
    split: str | None,
    halvings: int,
    smallest_count: int,
    layer: str | None,
    models: list[Path],
) -> None:
    """Write an analysis folder for a run, a study, a file of activity or people's trials."""
    kinds = {_kind(path) for path in paths}
    if len(paths) > 1 and kinds != {"trials"}:
        raise ZscError("only trial CSVs are analysed together; give a run or an array file alone")
    first, kind = paths[0], kinds.pop()
    if kind in ("zero", "survey"):
        raise ZscError(f"zsc {kind} has analysed {first} already; zsc report redraws its page")
    if kind == "grid":
        raise ZscError(f"{first} is a grid: analyse one of its runs, or use zsc report")
    if models and kind != "trials":
        raise ZscError("--model goes with people's trial CSVs")
    if split and kind != "counting":
        raise ZscError("--split goes with a run or a study")
    if layer and kind != "arrays":
        raise ZscError("--layer goes with an .npz or .mat file")
    out = out or _beside(paths, layer)
    ANALYSIS.check(out)
    require_writable(out)
    if kind == "trials":
        page = _of_people(paths, models)
    elif kind == "arrays":
        page = _of_arrays(first, layer, halvings, smallest_count)
    else:
        page = _of_counting(first, split, halvings)
    _announce(page, write_folder(out, page))


def report(
    folder: Path, out: Path | None, split: str | None, halvings: int, form: str | None = None
) -> None:
    """Write the page of a run, grid, study or zero study; given a `form`, a folder of figures."""
    kind = _kind(folder)
    if kind not in ("counting", "grid", "zero", "survey"):
        raise ZscError(
            f"{folder} is not a run, grid, study, zero or survey folder; try zsc analyze"
        )
    if split and kind != "counting":
        raise ZscError("--split goes with a run or a study")
    if form:
        form = choose("format", form, FORMATS)
        out = out or folder / f"figures-{form}"
        ANALYSIS.check(out)
    else:
        out = out or folder / "report.html"
        check_page(out)
    if kind == "zero":
        from zsc.zero.page import zero_report

        page = zero_report(folder)
    elif kind == "survey":
        from zsc.zero.folder import read_tables
        from zsc.zero.survey_page import survey_report

        page = survey_report(folder, read_tables(folder))
    elif kind == "grid":
        from zsc.counting.pages.variations import grid_report

        page = grid_report(folder)
    else:
        page = _of_counting(folder, split, halvings)
    if form:
        _announce(page, write_folder(out, page, form))
    else:
        _announce(page, write_html(out, page.title, page.summary, page.sections))


def _kind(path: Path) -> str:
    if not path.exists():
        raise ZscError(f"{path} does not exist")
    if ZERO.is_in(path):
        return "zero"
    if SURVEY.is_in(path):
        return "survey"
    if STUDY.is_in(path) or RUN.is_in(path):
        return "counting"
    if (path / "grid.parquet").exists():
        return "grid"
    if path.is_dir() or path.suffix.lower() in trial_folders.SUFFIXES:
        return "trials"
    if path.suffix.lower() in recordings.FORMATS:
        return "arrays"
    raise ZscError(f"cannot read {path}: save activations as .npz or .mat, and trials as .csv")


def _beside(paths: list[Path], layer: str | None) -> Path:
    if len(paths) > 1:
        common = os.path.commonpath([path.absolute().parent for path in paths])
        return Path(common, "trials-analysis")
    (path,) = paths
    name = f"{path.stem}-{layer.replace('/', '.')}" if layer else path.stem
    return path / "analysis" if path.is_dir() else path.with_name(f"{name}-analysis")


def _of_arrays(path: Path, layer: str | None, halvings: int, smallest_count: int) -> Report:
    recording = read_recording(path, smallest_count, layer=layer)
    shape = " × ".join(f"{size:,}" for size in recording.shape)
    summary = f"Activity of {shape}, for counts {', '.join(map(str, recording.counts))}."
    title = f"{path.name}, {layer}" if layer else path.name
    return recording_report(
        title, " ".join([summary, *recording.notes]), battery(recording, halvings)
    )


def _of_people(paths: list[Path], models: list[Path]) -> Report:
    from zsc.human import replay
    from zsc.human.page import networks_beside, people_report

    trials, recorded = read_trials(paths), replay.recorded_trials(paths)
    page = people_report(trials, networks_beside(recorded, models) if models else {})
    notes, tables = trials.attrs["notes"], page.tables
    if len(recorded):
        tables |= {"fixations": replay.fixation_table(recorded)}
        if unseen := (recorded.fixations.map(len) == 0).sum():
            notes.append(f"{unseen:,} answered trials have no fixation, and cannot be replayed.")
    return replace(page, summary=" ".join([page.summary, *notes]), tables=tables)


def _of_counting(folder: Path, split: str | None, halvings: int) -> Report:
    from zsc.counting.pages.run_page import run_report
    from zsc.counting.pages.study_page import study_report
    from zsc.counting.studies.study import runs_in

    progress = Progress(stderr=True)
    if STUDY.is_in(folder):
        return study_report(folder, split, halvings, progress)
    (run,) = runs_in(folder)
    return run_report(run, split, halvings, progress)


def _announce(page: Report, path: Path) -> None:
    print(page.summary)
    for verdict in page.verdicts:
        print(verdict)
    if "skipped" in page.tables:
        for row in page.tables["skipped"].drop_duplicates(["analysis", "reason"]).itertuples():
            print(f"{'left out':>10}  {row.analysis}: {row.reason}")
    print(f"Wrote {path}")
