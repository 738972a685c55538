"""The tables that a sweep, a grid or a study prints at its end."""

import string
import textwrap

import pandas as pd

from zsc.counting.runs.run import Run
from zsc.counting.studies.compare import Comparison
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
    seeds = "–".join(map(str, sorted({rows.seeds.min(), rows.seeds.max()})))
    columns[f"% correct,\nmean ± SD of {seeds}"] = rows["mean"].combine(rows.sd, spread)
    columns["95% interval"] = rows.low.combine(rows.high, _interval)
    columns["paper"] = rows.published.map(spread, na_action="ignore")
    if any(run.config.data.max_kinds > 1 for run in runs.values()):
        columns["over − under, %"] = (100 * rows.bias).map("{:+.1f}".format)
    shapes = any(run.config.data.test_families for run in runs.values())
    columns["test shapes" if shapes else "test letters\nand luminances"] = [
        textwrap.fill(seen, 22) for seen in rows.seen
    ]
    table = pd.DataFrame(columns, dtype=object).fillna("")
    progress.table(table.loc[:, (table != "").any()])
    for run in runs.values():
        show_faults(run, progress)


def show_tests(tests: pd.DataFrame, progress: Progress) -> None:
    """A `tests_table`: each difference in points, with its verdict and the rank test's p."""
    if tests.empty:
        return
    columns = {
        "within": tests.within,
        "is the first": tests["first"],
        "above the second?": tests.second,
        "by": tests.difference.map(spread),
        "95% interval": tests.low.combine(tests.high, _interval),
        "verdict": tests.verdict,
        "corrected p": tests.p_bonferroni.map("{:.2g}".format, na_action="ignore"),
    }
    progress.table(pd.DataFrame(columns, dtype=object))


def show_variations(summary: pd.DataFrame, progress: Progress) -> None:
    """A row for each split and combination of settings."""
    table = summary.loc[:, :"seeds"].drop(columns="seeds").astype(str)
    heading = f"% correct,\nmean ± SD of {summary.seeds.max()}"
    table[heading] = summary["mean"].combine(summary.sd, spread)
    table["95% interval"] = summary.low.combine(summary.high, _interval)
    table["test items"] = [textwrap.fill(seen, 22) for seen in summary.seen]
    progress.table(table.loc[:, (table != "").any()])


def show_comparison(comparison: Comparison, progress: Progress) -> None:
    """Runs are lettered, since their names are long."""
    letters = dict(zip(comparison.runs, string.ascii_uppercase, strict=False))
    for name, run in comparison.runs.items():
        progress.say(f"{letters[name]}: {name}, {len(run.seeds)} seed{'s' * (len(run.seeds) > 1)}")
    if comparison.settings.empty:
        progress.say("Their settings are the same.")
    else:
        progress.table(comparison.settings.rename(columns=letters).reset_index())
    show_accuracy({letters[name]: run for name, run in comparison.runs.items()}, progress)
    show_tests(comparison.tests.replace({"first": letters, "second": letters}), progress)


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
