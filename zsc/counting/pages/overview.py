"""One picture of a run: the map filling in, then accuracy, development and the number code."""

import numpy as np
from matplotlib.figure import Figure

from zsc.analysis.suite import Tables
from zsc.counting.pages import accuracy, learning
from zsc.counting.runs.run import Run
from zsc.report import coding, population, scenes, style

STEPS = 8


@style.styled
def overview(run: Run, split: str, tables: Tables) -> Figure:
    """For a recurrent network that is trained on the map."""
    figure = Figure(figsize=(9.6, 5.4))
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=(1.1, 1)).flat
    shown, output = run.scenes(split), run.outputs(split)
    index = scenes.example(shown)
    steps = np.unique(np.geomspace(1, shown.data.glimpses, STEPS + 1).round().astype(int)) - 1
    axes = top.subplots(2, len(steps), squeeze=False)
    scenes.draw_filling_map(axes, steps, shown, index, output)
    axes[0, 0].set_ylabel("Scene and gaze")
    axes[1, 0].set_ylabel("Map layer")

    bars, growth, tuning, line = bottom.subplots(1, 4)
    accuracy.draw_bars(bars, tables["accuracy"], accuracy.split_colours(tables["accuracy"].split))
    bars.set_title("Accuracy" + (" (◇ paper)" if tables["accuracy"].published.any() else ""))
    learning.draw_count_curves(growth, tables["count_accuracy"])
    growth.set(title="Learning each count", ylabel="Accuracy")
    coding.draw_tuning(tuning, tables, "linear", fitted=False)
    tuning.set(title="Held-out tuning", ylabel="Response")
    population.draw_number_line(line, tables)
    line.set(xlabel="MDS 1", ylabel="MDS 2", xticks=[], yticks=[])
    return figure
