"""The committed tables of results, a few rows at a time."""

import re
from pathlib import Path

import pandas as pd

from zsc import devices
from zsc.store.files import write_csv
from zsc.store.locks import locked
from zsc.store.space import cache_folder

FOLDER = Path(__file__).parents[1] / "experiments/results"


def read(name: str) -> pd.DataFrame:
    path = FOLDER / f"{name}.csv"
    return (
        pd.read_csv(path, keep_default_na=False, na_values=[""])
        if path.exists()
        else pd.DataFrame()
    )


def recorded(name: str, labels: dict[str, str]) -> pd.DataFrame:
    """The rows with these labels, from this kind of device: CPU or accelerator."""
    rows = read(name)
    if rows.empty:
        return rows
    named = (rows[list(labels)].astype(object).fillna("") == pd.Series(labels)).all(axis=1)
    return rows[named & (rows.device.str.startswith("CPU") == devices.on_cpu())]


def record(name: str, labels: dict[str, str], new: pd.DataFrame, keys: list[str]) -> None:
    """Add rows measured on this device, in place of earlier ones with the same `keys`.

    A CPU's results do not depend on its number of cores, so that is left out of its name.
    """
    about = labels | {"device": re.sub(r", \d+ cores?", "", devices.describe())}
    new = new.assign(**about)[[*about, *new.columns]]
    with locked(cache_folder("results.lock")):
        rows, earlier = read(name), recorded(name, labels)
        if not earlier.empty:
            replaced = earlier.set_index(keys).index.isin(new.set_index(keys).index)
            rows = rows.drop(earlier.index[replaced])
        rows = pd.concat([rows, new]).astype(dict.fromkeys(labels, object))
        rows = rows.fillna(dict.fromkeys(labels, ""))
        rows = rows.sort_values([*about, *keys], kind="stable")
        write_csv(FOLDER / f"{name}.csv", rows, float_format="%.5g")
