"""A numerosity-zero study's results: a row for each network and repetition, kept step by step."""

from pathlib import Path

from benchmarks import tables
from zsc import ZscError, hcnn
from zsc.analysis.suite import Tables
from zsc.zero.behaviour_summary import measures
from zsc.zero.recipe import Recipe
from zsc.zero.study import Study, steps_of


def record(found: Tables, labels: dict[str, str]) -> None:
    """From a whole study's tables, or from one step's."""
    if "summary" in found:
        keys = ["part", "network"]
        shares = found["preferences"].query("count < 5")
        shares = shares.pivot(index=keys, columns="count", values="share").add_prefix("prefer_")
        held_out = found["evidence"].pivot(index=keys, columns="statistic", values="value")
        units = found["summary"].join(shares, on=keys)
        units = units.join(held_out[["tuned", "zero"]].add_prefix("held_out_"), on=keys)
        units = units.rename(columns={"network": "initialisation"})
        tables.record("zero_units", labels, units, ["part", "initialisation"])
    if "matching" in found:
        rows = measures(found["matching"], found["naming"])
        tables.record("zero_behaviour", labels, rows, ["repetition"])


def missing(network: str, recipe: Recipe) -> list[str]:
    """The steps that have no row yet."""
    labels = {"network": network, "recipe": recipe.name}
    units = tables.recorded("zero_units", labels).itertuples()
    done = {row.part + f"-{row.initialisation}" * (row.part == "untrained") for row in units}
    done |= {
        f"repetition-{row.repetition}"
        for row in tables.recorded("zero_behaviour", labels).itertuples()
    }
    return [step for step in steps_of(recipe) if step not in done]


def measure(name: str, recipe: Recipe, runs: Path) -> None:
    """Do the missing steps. Each stands alone, so a machine that keeps nothing loses only one."""
    try:
        network = hcnn.load(name)
    except ZscError as error:
        print(f"No zero study of {name}: {error}")
        return
    study = Study(runs / f"zero-{network.fingerprint}-{recipe.name}", network, recipe, None, 0)
    for step in missing(name, recipe):
        record(study.step(step), {"network": name, "recipe": recipe.name})
        print(f"Zero study of {name}: {step}", flush=True)
