"""What `zsc test` and `zsc count` do with a finished run."""

import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zsc.counting.exposure import exposure
from zsc.counting.runs import conditions
from zsc.counting.runs.run import Run
from zsc.counting.terminal import show_variations
from zsc.errors import ZscError
from zsc.report.progress import Progress
from zsc.stimuli import chosen_split, image_files
from zsc.stimuli.pictures import fitted
from zsc.stimuli.scenes import PAGE
from zsc.store.files import digest, write_bytes, write_csv
from zsc.store.folders import ANALYSIS
from zsc.store.space import require_writable

MOST_DRAWN = 24


def vary(
    run: Run, changes: Mapping[str, Iterable[Any]], splits: list[str], out: Path | None
) -> None:
    """`run.evaluate`, printed, and saved with a figure. Each question has a folder of its own."""
    from zsc.counting.pages.run_page import describe
    from zsc.counting.pages.variations import variations_report
    from zsc.report.export import write_folder

    config, points = run.config, conditions.points(changes)
    names = list(dict.fromkeys(chosen_split(config.data, name) for name in splits or [""]))
    keys = list(points[0])
    words = [key.removeprefix("data.") for key in keys]
    out = out or run.folder / "tests" / "-".join([*words, digest(names, points)[:6]])
    ANALYSIS.check(out)
    require_writable(out)

    rows = run.evaluate(changes, names)
    about = []
    for name, point in itertools.product(names, points):
        seen = exposure(config, name, conditions.changed(config, name, point))
        scenes = config.data.train_size if name == "train" else config.data.test_size
        about += [(scenes, seen)] * len(run.seeds)
    rows[["scenes", "seen"]] = pd.DataFrame(about)
    title = f"{config.task}, {config.model_name}: changes at test time"
    page = variations_report(title, describe(run), rows, keys)
    show_variations(page.tables["summary"], Progress())
    print(f"Wrote {write_folder(out, page)}, with its tables and figures beside it.")


def count(run: Run, paths: list[Path], out: Path | None, draw: Path | None) -> None:
    """Print the seeds' commonest answer for each image file, and how many of them gave it."""
    files = image_files.image_paths(paths)
    if draw and len(files) > MOST_DRAWN:
        raise ZscError(f"--draw takes up to {MOST_DRAWN} images, and there are {len(files):,}")
    if draw and draw.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ZscError(f"--draw needs a name that ends in .png, .pdf or .svg, not {draw}")
    for path in filter(None, (out, draw)):
        if path.exists():
            raise ZscError(f"{path} exists; move it or name another")
        require_writable(path)

    batches = itertools.batched(files, PAGE)
    counts = np.hstack([run.predict(_read(batch, run)) for batch in batches])
    votes = np.array([(counts == answer).sum(axis=0) for answer in run.config.data.counts])
    table = pd.DataFrame({"image": [str(file) for file in files]})
    table["count"] = votes.argmax(axis=0) + run.config.data.min_count
    table["agreeing"] = votes.max(axis=0)

    progress, known = Progress(), run.config.data.counts
    progress.table(table.rename(columns={"agreeing": f"seeds of {len(run.seeds)} that say so"}))
    progress.say(f"This network can only answer {known[0]} to {known[-1]}.")
    if out:
        by_seed = pd.DataFrame(counts.T, columns=run.seeds).add_prefix("seed_")
        write_csv(out, table.join(by_seed))
        progress.say(f"Wrote {out}")
    if draw:
        from zsc.counting.pages.scan_paths import scan_paths
        from zsc.report.style import saved

        figure = scan_paths(run, _read(files, run), [file.name for file in files])
        write_bytes(draw, saved(figure, draw.suffix[1:].lower()))
        progress.say(f"Wrote {draw}")


def _read(files: Iterable[Path], run: Run) -> np.ndarray:
    """Each file is fitted as it is read, so they may differ in size."""
    pictures = ((image_files.pixels(image_files.open_image(file)), file) for file in files)
    return np.stack([fitted(picture, run.config.data, str(file)) for picture, file in pictures])
