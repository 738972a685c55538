"""`python -m benchmarks.compare [FILE…]`: a table and a plot of any devices' results."""

import json
import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.timing import RESULTS
from zsc.report import style

PLOT = Path("runs/benchmarks.png")


def read(files: list[Path]) -> pd.DataFrame:
    results = [json.loads(file.read_bytes()) for file in files]
    return pd.concat(pd.DataFrame(r["rows"]).assign(device=r["device"]) for r in results)


@style.styled
def plot(rows: pd.DataFrame) -> Figure:
    """A panel for each throughput, with a bar for each device and implementation."""
    works = rows[rows.unit.str.endswith("/s")].groupby(["work", "unit"], sort=False)
    colours = dict(zip(rows.device.unique(), style.PALETTE * len(rows), strict=False))
    figure, panels = style.panels(len(works), 1, size=(8, 0.7 + 0.2 * works.size().max()))
    for axes, ((work, unit), bars) in zip(panels, works, strict=True):
        labels = bars.implementation + " on " + bars.device
        drawn = axes.barh(labels, bars.value, color=bars.device.map(colours))
        axes.bar_label(drawn, fmt="{:,.0f}", padding=3)
        axes.set(title=f"{work} ({unit})", xticks=[])
        axes.invert_yaxis()
    return figure


def main(files: list[Path]) -> None:
    rows = read(files or sorted(RESULTS.glob("*.json")))
    table = rows.pivot_table("value", ["work", "implementation", "unit"], "device", sort=False)
    print(table.to_string(float_format="{:,.1f}".format, na_rep=""))
    PLOT.parent.mkdir(exist_ok=True)
    PLOT.write_bytes(style.png(plot(rows)))
    print(f"The plot is in {PLOT}.")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
