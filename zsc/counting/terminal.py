"""The tables that a sweep, a grid or a study prints at its end."""

import textwrap

import pandas as pd

from zsc.counting.runs.run import Run
from zsc.counting.studies.study import summary_of
from zsc.report.progress import Progress


def show_accuracy(runs: dict[str, Run], progress: Progress) -> None:
    """Each split's accuracy; of several runs, by condition and without the training split."""
    rows = summary_of(runs)
    columns = {}
    if len(runs) > 1:
        rows = rows[rows.split != "train"]
        columns["condition"] = rows.condition.mask(rows.condition.duplicated(), "")
    columns["split"] = rows.split
    columns[f"% correct,\nmean ± SD of {rows.seeds.max()}"] = rows["mean"].combine(rows.sd, spread)
    columns["95% interval"] = rows.low.combine(rows.high, _interval)
    columns["paper"] = rows.published.map(spread, na_action="ignore")
    if any(run.config.data.max_kinds > 1 for run in runs.values()):
        columns["over − under, %"] = (100 * rows.bias).map("{:+.1f}".format)
    columns["test letters\nand luminances"] = [textwrap.fill(seen, 22) for seen in rows.seen]
    table = pd.DataFrame(columns, dtype=object).fillna("")
    progress.table(table.loc[:, (table != "").any()])
    for run in runs.values():
        show_faults(run, progress)


def show_faults(run: Run, progress: Progress) -> None:
    if run.diverged:
        progress.say(
            f"Warning: seeds {run.diverged} of {run.folder.name} diverged (their loss is not "
            "finite). They count in the results; try a lower train.learning_rate."
        )
    if run.unfinished:
        progress.say(f"Seeds {run.unfinished} of this run are unfinished, and are not counted.")


def spread(mean: float, sd: float = float("nan")) -> str:
    """Shares as percentages: `97.1 ± 0.3`."""
    return f"{100 * mean:.1f}" + (f" ± {100 * sd:.1f}" if pd.notna(sd) else "")


def _interval(low: float, high: float) -> str:
    return f"{spread(low)} to {spread(high)}" if pd.notna(low) else ""
