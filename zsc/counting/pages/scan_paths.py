"""What a network makes of a user's images: where it looks, and its map."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from zsc.counting.runs.run import Run
from zsc.report import style
from zsc.report.scenes import draw_map, draw_scene
from zsc.stimuli import ImageScenes, look

ACROSS = 4  # images


@style.styled
def scan_paths(run: Run, images: np.ndarray, names: list[str]) -> Figure:
    """Each fitted image with its scan path, beside the first seed's map after the last glimpse."""
    data, model = run.config.data, run.config.model
    paths = look(images, data.glimpses)
    _, maps, numbers = run.outputs(ImageScenes(images, fixations=paths))
    if maps.ndim == 3:
        maps, numbers = maps[:, -1], numbers[:, -1]
    columns = min(ACROSS, len(images))
    figure, axes = style.panels(-(-len(images) // columns), 2 * columns, (1.5, 1.9))
    for index, name in enumerate(names):
        left, right = axes[2 * index : 2 * index + 2]
        draw_scene(left, images[index], None if model.contents == "image" else paths[index])
        left.set_title(textwrap.fill(name, 20, max_lines=2), fontsize=8)
        draw_map(right, maps[index], data.grid)
        right.set_title(f"seed {run.seeds[0]} says {data.counts[numbers[index].argmax()]}", size=8)
        right.set_xlabel("" if model.map_loss else "not trained as a map", fontsize=7)
    for panel in axes[2 * len(images) :]:
        panel.set_visible(False)
    return figure
