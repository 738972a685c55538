"""The numbers in a figure, read back from what is drawn, so that the two cannot disagree."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

COLUMNS = ["panel", "title", "mark", "kind", "label", "x", "y", "value", "x_tick"]


def figure_data(figure: Figure) -> pd.DataFrame:
    """A row for each point of a line or outline, each bar, and each cell of an image.

    `panel` and `mark` number the panels, and what is drawn in each. Colour bars are left out.
    """
    tables = []
    panels = [axes for axes in figure.get_axes() if axes.get_label() != "<colorbar>"]
    for panel, axes in enumerate(panels, start=1):
        ticks = {tick.get_position()[0]: tick.get_text() for tick in axes.get_xticklabels()}
        for mark, (kind, artist, values) in enumerate(_marks(axes), start=1):
            label = "" if artist.get_label().startswith("_") else artist.get_label()
            table = pd.DataFrame(values, columns=["x", "y", "value"][: values.shape[1]])
            about = {"panel": panel, "title": axes.get_title(), "mark": mark, "kind": kind}
            tables.append(table.assign(**about, label=label, x_tick=table.x.map(ticks)))
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True).reindex(columns=COLUMNS)


def _marks(axes: Axes) -> Iterator[tuple[str, Any, np.ndarray]]:
    for line in axes.lines:
        # `axhline` and `axvline` span the panel, and have a value on one axis only.
        measured = line.get_transform().contains_branch_separately(axes.transData)
        yield "line", line, np.where(measured, np.asarray(line.get_xydata()), np.nan)
    for patch in axes.patches:
        if isinstance(patch, Rectangle):
            top = patch.get_y() + patch.get_height()
            yield "bar", patch, np.array([[patch.get_center()[0], top, patch.get_height()]])
        else:
            yield "outline", patch, patch.get_patch_transform().transform(patch.get_path().vertices)
    for image in axes.images:
        yield "image", image, _cells(image.get_array())
    for collection in axes.collections:
        if isinstance(collection, QuadMesh):
            corners = np.asarray(collection.get_coordinates())
            centres = (corners[1:, 1:] + corners[:-1, :-1]).reshape(-1, 2) / 2
            yield "mesh", collection, np.c_[centres, _cells(collection.get_array())[:, 2]]
        elif isinstance(collection, PathCollection):
            yield "dots", collection, np.asarray(collection.get_offsets())
        else:  # whiskers and bands
            for path in collection.get_paths():
                yield "outline", collection, np.asarray(path.vertices)


def _cells(array: Any) -> np.ndarray:
    """Column, row and value; of a colour image, the mean of its channels."""
    values = np.atleast_3d(np.ma.filled(array.astype(float), np.nan)).mean(axis=2)
    rows, columns = np.indices(values.shape)
    return np.c_[columns.ravel(), rows.ravel(), values.ravel()]
