"""The battery, remembered: an interrupted analysis resumes, and a report repeats none of it."""

import hashlib
import io
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from zsc import analysis
from zsc.analysis import Recording
from zsc.analysis.suite import Tables
from zsc.store.files import atomic, digest
from zsc.store.space import cache_folder


def cached_battery(recording: Recording, splits: int) -> Tables:
    """`analysis.battery`, kept under a name that covers the data and the analyses' own code."""
    content = hashlib.sha256()
    for array in (recording.activity, recording.cells, recording.counts, recording.fixations):
        if array is not None:
            content.update(np.ascontiguousarray(array).view(np.uint8).data)
    content.update(repr(list(recording.sets.categories)).encode())
    for source in sorted(Path(analysis.__file__).parent.glob("*.py")):
        content.update(source.read_bytes())
    name = digest(content.hexdigest(), recording.activity.shape, splits)
    path = cache_folder("analyses") / f"{name}.zip"
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {key: pd.read_parquet(io.BytesIO(archive.read(key))) for key in archive.namelist()}
    tables = analysis.battery(recording, splits)
    # A cache that cannot be written costs time, and must not cost the result.
    with suppress(OSError), atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for key, table in tables.items():
            archive.writestr(key, table.to_parquet())
    return tables
