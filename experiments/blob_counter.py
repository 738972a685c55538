"""`python -m experiments.blob_counter`: the classical way to count `varied`, with no learning.

Its constants were chosen on the development families. Rows go to results/blob_counter.csv.
"""

import numpy as np
import pandas as pd
from skimage import filters, measure

from benchmarks import tables
from zsc.counting.settings import resolve
from zsc.stimuli import split_scenes


def count_blobs(image: np.ndarray) -> int:
    """Connected regions of four pixels or more that stand out from the background and its noise."""
    contrast = filters.gaussian(image - np.median(image), 0.5)
    contrast *= np.sign((contrast**3).sum())  # so that the items are light
    noise = np.median(np.abs(contrast)) / 0.6745
    threshold = max(0.4 * np.sort(contrast, axis=None)[-3], 2.8 * noise, 0.05)
    areas = np.bincount(measure.label(contrast > threshold).ravel())[1:]
    return int((areas >= 4).sum())


if __name__ == "__main__":
    data = resolve("varied").data
    accuracy = {}
    for split in ("validation", *data.test_families):
        scenes = split_scenes(data, split)
        accuracy[split] = np.mean([*map(count_blobs, scenes.images())] == scenes.count)
    rows = pd.Series(accuracy, name="accuracy").rename_axis("split").reset_index()
    tables.record("blob_counter", {"task": "varied"}, rows, ["split"])
