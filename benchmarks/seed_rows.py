"""`python -m benchmarks.seed_rows RUN…`: keep each seed's final scores, since run folders go."""

import sys
import tomllib
from pathlib import Path

import pandas as pd

import zsc
from zsc import devices
from zsc.config import Config
from zsc.config.layers import changes
from zsc.storage import atomic, cache_folder, locked

ROOT = Path(__file__).parents[1]
TABLE = ROOT / "experiments/results/counting_seeds.csv"


def labels(config: Config) -> dict[str, str]:
    """The columns that name a condition."""
    settings = [f"{key}={value}" for key, value in changes(config).items()]
    return {
        "task": config.task,
        "model": config.model_name,
        "recipe": config.recipe,
        "settings": " ".join(settings),
    }


def read(table: Path) -> pd.DataFrame:
    return pd.read_csv(table, keep_default_na=False) if table.exists() else pd.DataFrame()


def _like_ours(rows: pd.DataFrame, config: Config) -> pd.Series:
    """Which rows are of this condition, on this kind of device: CPU or accelerator."""
    named = pd.Series(labels(config))
    same_device = rows.device.str.startswith("CPU") == devices.on_cpu()
    return (rows[named.index] == named).all(axis=1) & same_device


def recorded(config: Config, table: Path = TABLE) -> set[int]:
    rows = read(table)
    return set() if rows.empty else set(rows.seed[_like_ours(rows, config)])


def _version() -> str:
    """The checkout's own: a GPU machine may run it without installing it."""
    return tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def record(run: zsc.Run, table: Path = TABLE) -> None:
    """Add a run that was trained on this device, in place of earlier rows of its seeds."""
    about = labels(run.config) | {"zsc": _version(), "device": devices.describe()}
    new = run.final.assign(**about)[[*about, *run.final.columns]]
    with locked(cache_folder("seed-rows.lock")), atomic(table) as scratch:
        rows = read(table)
        if not rows.empty:
            rows = rows[~(_like_ours(rows, run.config) & rows.seed.isin(run.seeds))]
        rows = pd.concat([rows, new]).sort_values([*about, "seed"], kind="stable")
        rows.to_csv(scratch, index=False, float_format="%.5g")


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        record(zsc.load(folder))
