"""The memory that the battery takes, known before any array is read.

Each term bounds the measured peak of one step. Only the means over time grow with trials × units.
"""

from zsc import memory

PIECES = 60 * 10**6  # a block of the activity, and its temporary copies
LIBRARIES = 100 * 10**6  # the buffers that linear algebra maps on first use
FIELD_FITS = 120 * 10**6  # a block of Gaussians being fitted to fields
VERSIONS = 12 * 8  # bytes for one mean: on the choosing trials, held out, and without each fold


def working_bytes(shape: tuple[int, ...], counts: int, fixations: bool) -> int:
    """The most that `battery` holds beside activity of `shape`, with that many `counts`."""
    trials, *time, units = shape
    curves = VERSIONS * units * (6 * counts + 12)
    dimensionality = 1500 * trials + 5 * min(trials, units) ** 2
    total = PIECES + curves + dimensionality
    if time:
        time_means = 8 * trials * units
        ramps = VERSIONS * units * time[0] * (2 * counts + 12)
        fields = FIELD_FITS + 20_000 * units + 160 * trials * time[0]
        total += time_means + ramps + fields * fixations
    return total


def require(shape: tuple[int, ...], counts: int, fixations: bool, unread: int = 0) -> None:
    """Refuse activity of `shape` unless the battery fits, with the bytes that are yet `unread`."""
    sizes = " × ".join(f"{size:,}" for size in shape)
    needed = unread + LIBRARIES + working_bytes(shape, counts, fixations)
    memory.require(needed, f"analysing activity of {sizes}", "analyse fewer trials or units")
