"""Precomputed arrays on disk: written once, whole or not at all, and memory-mapped."""

import hashlib
import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from attrs import asdict
from numpy.typing import DTypeLike

from zsc.devices import cores
from zsc.stimuli.letters import LetterScenes
from zsc.stimuli.scenes import pages
from zsc.store.files import atomic, digest
from zsc.store.locks import locked
from zsc.store.space import cache_folder, require_disk

VERSION = 1  # raise it when the same scenes come to give other arrays


def entry(scenes: LetterScenes, what: str) -> Path:
    """Where `what` is kept for these scenes. The name covers their settings, layouts and gaze."""
    content = hashlib.sha256()
    for array in (scenes.letters, scenes.luminance, scenes.fixations, scenes.images(0, 1)):
        content.update(array.tobytes())
    # The layouts stand for the sizes, so a test split is shared between training sizes.
    settings = asdict(scenes.data) | {"train_size": None, "test_size": None, "covert": None}
    name = digest(VERSION, settings, content.hexdigest())
    return cache_folder("stimuli") / f"{scenes.split}-{what}-{name}.npy"


def cached(
    path: Path, shape: tuple[int, ...], dtype: DTypeLike, page: Callable[[slice], np.ndarray]
) -> np.ndarray:
    """Map the array at `path`, first building it from `page(rows)` if it is absent or damaged."""
    with locked(path.with_suffix(".lock")):
        with suppress(FileNotFoundError, ValueError, EOFError):
            array = np.lib.format.open_memmap(path, mode="r")
            if array.shape == shape and array.dtype == dtype:
                return array
        for abandoned in path.parent.glob(f".partial-*-{path.name}"):
            abandoned.unlink()
        require_disk(path.parent, math.prod(shape) * np.dtype(dtype).itemsize, "the stimulus cache")
        # Plain writes: on a full disk they raise an error, where a writable map gets SIGBUS.
        with atomic(path) as scratch, scratch.open("wb") as file:
            header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            for rows in by_page(page, shape[0]):
                file.write(np.ascontiguousarray(rows, dtype).data)
        return np.lib.format.open_memmap(path, mode="r")


def by_page[T](page: Callable[[slice], T], scenes: int) -> Iterator[T]:
    """`page(rows)` for each page of so many scenes, in order, computed a few at a time."""
    at_once = min(cores(), 4)  # each page in flight holds its own working memory
    with ThreadPoolExecutor(at_once) as pool:
        started: deque[Future] = deque()
        for rows in pages(scenes):
            started.append(pool.submit(page, rows))
            if len(started) > at_once:
                yield started.popleft().result()
        yield from (future.result() for future in started)
