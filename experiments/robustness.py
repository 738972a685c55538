"""`python -m experiments.robustness RUN…`: test runs one change at a time, and draw them all.

Rows go to results/robustness.csv, and the picture to docs/images/robustness.png.
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import zsc
from benchmarks import tables
from zsc.counting.pages.variations import draw_against, summary
from zsc.report import style

CHANGES = {
    "data.noise": [0, 0.05, 0.1, 0.15, 0.2, 0.3],
    "data.glimpses": [4, 8, 12, 16, 24],
    "data.item_size": [3, 4, 5, 6, 7],
    "data.gaze": ["items", "saliency", "uniform"],
}


def measure(run: zsc.Run) -> None:
    """On OOD both, or averaged over the test families."""
    config = run.config
    splits = config.data.test_families or ["ood-both"]
    for key, values in CHANGES.items():
        exact = {"data.noise_spread": [0]} if key == "data.noise" else {}
        rows = run.evaluate({key: values} | exact, splits).rename(columns={key: "value"})
        rows = rows.groupby(["value", "seed"], as_index=False).accuracy.mean()
        rows = rows.assign(value=rows.value.astype(str), scenes=config.data.test_size * len(splits))
        labels = {"task": config.task, "recipe": config.recipe, "key": key}
        tables.record("robustness", labels, rows, ["seed"])


@style.styled
def picture(rows: pd.DataFrame) -> Figure:
    figure, axes = style.panels(1, len(CHANGES), (2.5, 2.6), sharey=True)
    for panel, key in zip(axes, CHANGES, strict=True):
        part = rows[rows.key == key].assign(split=rows.task, seen="")
        part[key] = part.value.astype(type(CHANGES[key][-1]))
        draw_against(panel, summary(part, [key]), key, ["split"])
        panel.legend().set_visible(panel is axes[0])
    axes[0].set_ylabel("Accuracy")
    return figure


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        measure(zsc.load(folder))
    Path("docs/images/robustness.png").write_bytes(style.png(picture(tables.read("robustness"))))
