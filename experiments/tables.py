"""Make the tables in `results/`, on which the docs' figures and verdicts rest.

python experiments/tables.py zero FOLDER…       finished `zsc zero` folders
python experiments/tables.py analysis FOLDER…   folders from `zsc analyze` of a run
python experiments/tables.py counting           from results/counting_seeds.csv
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import pandas as pd

from zsc.analysis.claims import counting
from zsc.analysis.exposure import exposure
from zsc.analysis.published import comparable
from zsc.analysis.verdicts import verdict_table
from zsc.config import resolve
from zsc.report import zero as zero_report
from zsc.runs.zero_folder import MANIFEST, read_tables

RESULTS = Path(__file__).parent / "results"
BRIEF = ["name", "subject", "verdict", "value", "low", "high", "sample", "reason", "note"]


def zero_tables(folder: Path) -> dict[str, pd.DataFrame]:
    """A row a network, a row a repetition, and a row a verdict."""
    manifest, tables = json.loads((folder / MANIFEST).read_bytes()), read_tables(folder)
    keys = ["part", "network"]
    shares = (
        tables["preferences"].query("count < 5").pivot(index=keys, columns="count", values="share")
    )
    held_out = tables["evidence"].pivot(index=keys, columns="statistic", values="value")
    units = tables["summary"].join(shares.add_prefix("prefer_"), on=keys)
    units = units.join(held_out[["tuned", "zero"]].add_prefix("held_out_"), on=keys)
    found = {
        "zero_units": units.rename(columns={"network": "initialisation"}),
        "zero_sample_size": tables["sample_size"],
        "zero_behaviour": tables["behaviour"].filter(regex="^(?!matching_(pixels|.*zero).*_[cs])"),
        "zero_verdicts": zero_report.verdicts(folder)[BRIEF],
    }
    about = {"network": manifest["network"], "recipe": manifest["settings"]["name"]}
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


def counting_verdicts(seeds: pd.DataFrame) -> pd.DataFrame:
    """From rows of task, model, recipe, settings (`key=value` words), seed, split and accuracy."""
    conditions = []
    for names, rows in seeds.fillna({"settings": ""}).groupby(
        ["task", "model", "recipe", "settings"]
    ):
        task, model, recipe, settings = names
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
        tables.append(verdict_table(verdicts).assign(recipe=recipe)[["recipe", *BRIEF]])
    return pd.concat(tables)


def main(kind: str, *folders: str) -> None:
    parts = defaultdict(list)
    if kind == "counting":
        seeds = pd.read_csv(RESULTS / "counting_seeds.csv")
        parts["counting_verdicts"].append(counting_verdicts(seeds))
    for folder in folders:
        tables = {"zero": zero_tables, "analysis": analysis_tables}[kind](Path(folder))
        for name, table in tables.items():
            parts[name].append(table)
    for name, each in parts.items():
        pd.concat(each).to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.4g")


if __name__ == "__main__":
    main(*sys.argv[1:])
