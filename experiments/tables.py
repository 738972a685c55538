"""Make the tables in `results/`, on which the docs' figures and verdicts rest.

python -m experiments.tables zero FOLDER…       finished `zsc zero` folders
python -m experiments.tables analysis FOLDER…   folders from `zsc analyze` of a run
python -m experiments.tables survey FOLDER      from `zsc survey`; it also draws the docs' picture
python -m experiments.tables counting           from results/counting_seeds.csv
"""

import sys
from collections import defaultdict
from pathlib import Path

import pandas as pd

from benchmarks import zero_rows
from zsc.counting import claims as counting
from zsc.counting.exposure import exposure
from zsc.counting.published import comparable
from zsc.counting.settings import resolve
from zsc.report import style
from zsc.report.verdicts import verdict_table
from zsc.store.folders import ZERO
from zsc.zero import page as zero_report
from zsc.zero import survey_page
from zsc.zero.folder import read_tables

RESULTS = Path(__file__).parent / "results"
BRIEF = ["name", "subject", "verdict", "value", "low", "high", "sample", "reason", "note"]


def zero_tables(folder: Path) -> dict[str, pd.DataFrame]:
    """A row a sample size and a verdict; those of networks and repetitions go to `zero_rows`."""
    manifest, tables = ZERO.read(folder), read_tables(folder)
    about = {"network": manifest["network"], "recipe": manifest["settings"]["name"]}
    zero_rows.record(tables, about)
    found = {
        "zero_sample_size": tables["sample_size"],
        "zero_verdicts": zero_report.verdicts(folder)[BRIEF],
    }
    return {name: table.assign(**about)[[*about, *table]] for name, table in found.items()}


def analysis_tables(folder: Path) -> dict[str, pd.DataFrame]:
    """A row a seed, trained and untrained, and a row a verdict."""
    seeds = {"trained": "measures.csv", "untrained": "untrained_measures.csv"}
    units = pd.concat({key: pd.read_csv(folder / name) for key, name in seeds.items()})
    found = {
        "analysis_units": units.reset_index(0, names="network"),
        "analysis_verdicts": pd.read_csv(folder / "verdicts.csv")[BRIEF],
    }
    run = folder.resolve().parent.name
    return {name: table.assign(run=run)[["run", *table]] for name, table in found.items()}


def survey_tables(folder: Path) -> dict[str, pd.DataFrame]:
    tables = read_tables(folder)
    picture = style.png(survey_page.across_depth(tables["summary"]))
    Path("docs/images/survey.png").write_bytes(picture)
    columns = [*survey_page.LAYER, "name", "verdict", "value", "low", "high"]
    return {"survey_layers": tables["summary"], "survey_verdicts": tables["verdicts"][columns]}


def counting_verdicts(seeds: pd.DataFrame) -> pd.DataFrame:
    """From rows of task, model, recipe, settings (`key=value` words), seed, split and accuracy."""
    conditions = []
    seeds = seeds.fillna({"settings": ""})
    for names, rows in seeds.groupby(["task", "model", "recipe", "settings"]):
        task, model, recipe, settings = names
        rows = rows[rows.device == rows.device.mode()[0]]  # so that no seed counts twice
        config = resolve(task, model, recipe, dict(word.split("=") for word in settings.split()))
        rows = rows[rows.split != "train"]
        about = {"scenes": config.data.test_size, "covert": config.data.covert}
        about |= {"condition": f"{task} {model} {settings}".strip()}
        seen = [exposure(config, split) for split in rows.split]
        conditions.append(rows.assign(**about, seen=seen, comparable=comparable(config)))
    tables = []
    for recipe, rows in pd.concat(conditions).groupby("recipe"):
        verdicts = counting.of_accuracy(rows)
        gaze = rows[rows.comparable & rows.split.isin(["free", "fixed"])]
        gaze = gaze.assign(task=gaze.task.str.removeprefix("gaze-"), gaze=gaze.split)
        for covert, scores in gaze.groupby("covert"):
            verdicts.append(counting.of_gaze(scores, covert=covert))
        tables.append(verdict_table(verdicts).assign(recipe=recipe))
    return pd.concat(tables)[["recipe", *BRIEF]]


def main(kind: str, *folders: str) -> None:
    parts = defaultdict(list)
    if kind == "counting":
        seeds = pd.read_csv(RESULTS / "counting_seeds.csv")
        parts["counting_verdicts"].append(counting_verdicts(seeds))
    for folder in folders:
        kinds = {"zero": zero_tables, "analysis": analysis_tables, "survey": survey_tables}
        for name, table in kinds[kind](Path(folder)).items():
            parts[name].append(table)
    for name, each in parts.items():
        pd.concat(each).to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.4g")


if __name__ == "__main__":
    main(*sys.argv[1:])
