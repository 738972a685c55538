"""Figures of what the network is shown, and of what it makes of it glimpse by glimpse."""

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy import special

from zsc.analysis.spatial import fixation_offsets
from zsc.models import Output
from zsc.report.style import ORANGE, RED, SKY, panels, styled
from zsc.stimuli import LetterScenes, log_polar
from zsc.stimuli.gaze import to_pixels

SHOWN = 6  # glimpses in a row


def example(scenes: LetterScenes, among: np.ndarray | bool = True) -> int:
    """The first of the brightest-lettered scenes with the second largest count.

    It is picked to be legible. Reports never pick it for what a network makes of it.
    """
    foreground, background = scenes.luminance.T
    wanted = among & (scenes.count == np.unique(scenes.count)[-2:][0])
    return int(np.where(wanted, (foreground - background).round(3), -np.inf).argmax())


def offsets(scenes: LetterScenes) -> Float[np.ndarray, "fixation 2"]:
    """Free fixations from their nearest item, as fractions of the image's width and height."""
    size = np.array(scenes.data.shape[::-1])
    slots = to_pixels(scenes.centres[:5000], scenes.data.grid) / size
    points = to_pixels(scenes.points, scenes.data.grid) / size
    return fixation_offsets(points[:5000], slots, scenes.letters[:5000] > 0)


@styled
def stimuli(splits: dict[str, LetterScenes]) -> Figure:
    """Fig. 2A: a scene of each split with its scan path, then its first glimpses."""
    shown = min(SHOWN, next(iter(splits.values())).data.glimpses)
    figure, axes = panels(len(splits), shown + 2, (1.16, 1.36))
    for row, (name, scenes) in zip(axes.reshape(len(splits), -1), splits.items(), strict=True):
        index = example(scenes)
        image, fixations = scenes.images(index, index + 1), scenes.fixations[index : index + 1]
        glimpses = np.asarray(log_polar(image, fixations))[0]
        draw_scene(row[0], image[0])
        draw_scene(row[1], image[0], fixations[0])
        row[0].set_ylabel(name, fontsize=8)
        for panel, glimpse in zip(row[2:], glimpses, strict=False):
            draw_scene(panel, glimpse)
    titles = ["Scene", "Scan path", *(f"Glimpse {k + 1}" for k in range(shown))]
    for panel, title in zip(axes, titles, strict=False):
        panel.set_title(title, fontsize=8)
    return figure


def draw_scene(axes: Axes, image: np.ndarray, path: np.ndarray | None = None) -> None:
    axes.imshow(image, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    axes.set(xticks=[], yticks=[], frame_on=False)
    if path is not None:
        axes.plot(*path.T, "o-", color=SKY, linewidth=0.7, markersize=2)
        axes.plot(*path[-1], "o", color=RED, markersize=4, markeredgecolor="white", mew=0.5)


@styled
def fixations(scenes: LetterScenes) -> Figure:
    """Fig. S2: where fixations fall about the nearest item."""
    figure, (axes,) = panels(1, 1, (3.9, 3.1))
    points = offsets(scenes)
    reach = max(0.2, np.abs(points).max())
    # One bin a pixel: any other size would beat against the whole-pixel fixations.
    sides = scenes.data.shape[::-1]
    edges = [(np.arange(-int(reach * n), int(reach * n) + 2) - 0.5) / n for n in sides]
    *_, mesh = axes.hist2d(*points.T, bins=edges, cmap="Blues")
    figure.colorbar(mesh, label="Fixations", shrink=0.8)
    x, y = points.std(axis=0)
    axes.set(title=f"SD {x:.3f} across, {y:.3f} down", aspect="equal")
    axes.set(xlabel="From the nearest item, in image widths", ylabel="In image heights")
    axes.invert_yaxis()
    return figure


@styled
def filling_map(scenes: LetterScenes, index: int, output: Output) -> Figure:
    """One scene after each glimpse: the scan path so far, the map layer, and the answer.

    `output` is `run.outputs(split)`, and `scenes` is `run.scenes(split)`.
    """
    steps = np.unique(np.linspace(0, scenes.data.glimpses - 1, 12).round().astype(int))
    figure, axes = panels(2, len(steps), (0.8, 1.1))
    draw_filling_map(axes.reshape(2, -1), steps, scenes, index, output)
    return figure


def draw_map(axes: Axes, logits: ArrayLike, grid: int) -> None:
    belief = special.expit(np.asarray(logits)).reshape(grid, grid).T
    axes.imshow(belief, cmap="Blues", vmin=0, vmax=1)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="#d8dee4")


def draw_filling_map(
    axes: np.ndarray, steps: np.ndarray, scenes: LetterScenes, index: int, output: Output
) -> None:
    (image,) = scenes.images(index, index + 1)
    path, grid = scenes.fixations[index], scenes.data.grid
    targets = np.divmod(np.flatnonzero(scenes.target_map[index]), grid)
    for (top, bottom), step in zip(axes.T, steps, strict=True):
        draw_scene(top, image, path[: step + 1])
        top.set_title(f"Glimpse {step + 1}", fontsize=8)
        draw_map(bottom, output.map_logits[index, step], grid)
        bottom.plot(*targets, "o", color=ORANGE, markersize=min(3.5, 20 / grid))
        bottom.set_xlabel(
            f"says {scenes.data.counts[output.number_logits[index, step].argmax()]}", fontsize=8
        )
