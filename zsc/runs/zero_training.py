"""Train the HCNN on a folder of images, leaving snapshots for the numerosity-zero study."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from zsc import devices
from zsc.errors import ZscError
from zsc.hcnn import images, layers, nasr, training, weights
from zsc.hcnn.network import initial_weights
from zsc.runs.files import write_csv
from zsc.runs.zero_folder import claim
from zsc.storage import digest, require_disk

MANIFEST, CHECKPOINT = "hcnn.json", "checkpoint.safetensors"
SAVE_EVERY = 60.0  # seconds
EARLY_SNAPSHOTS = (0, 10, 100, 1000)  # steps; there is also one after every epoch
COLUMNS = ["epoch", "step", "loss", "top1", "top1_noise"]


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's recipe."""

    epochs: int = 10
    batch_size: int = 256
    learning_rate: float = 0.1
    initial_weights: str = "xavier"
    width: float = 1.0  # multiplies every block's number of maps
    image_size: int = 224
    seed: int = 0

    def __post_init__(self) -> None:
        rules = {
            "epochs must be 1 or more": self.epochs >= 1,
            "batch size must be 2 or more": self.batch_size >= 2,
            "learning rate must be above 0": 0 < self.learning_rate < math.inf,
            "width must be from 1/32 to 2": 1 / 32 <= self.width <= 2,
            "image size must be a multiple of 32, up to 512": self.image_size in range(32, 513, 32),
            "seed must be from 0 to 4,294,967,295": 0 <= self.seed < 2**32,
        }
        for rule, kept in rules.items():
            if not kept:
                raise ZscError(rule)


def train(
    data: Path, out: Path, settings: Settings, say: Callable[[str], None] = lambda _: None
) -> pd.DataFrame:
    """Train or resume; more `epochs` extend a finished run. Returns a row of metrics an epoch."""
    classes, lessons, tests = images.scan(data)
    per_epoch = len(lessons.paths) // settings.batch_size  # a last, short batch is dropped
    if not per_epoch:
        raise ZscError(
            f"{len(lessons.paths)} training images do not fill a batch of {settings.batch_size}; "
            "lower --batch-size"
        )
    shapes = nasr.shapes(tuple(round(n * settings.width) for n in nasr.WIDTHS), len(classes))
    rng = np.random.default_rng(settings.seed)
    state = training.start(initial_weights(shapes, rng, settings.initial_weights))
    devices.keep_freed_memory()
    _require_memory(state, settings)
    listing = [path.relative_to(data).as_posix() for path in lessons.paths + tests.paths]
    fixed = {key: value for key, value in asdict(settings).items() if key != "epochs"}
    with claim(out / MANIFEST, fixed | {"image list": digest(listing)}, classes=classes):
        state, losses, metrics = _restore(out / CHECKPOINT, state)
        files = max(0, settings.epochs - len(metrics)) + len(EARLY_SNAPSHOTS) + 4
        require_disk(out, files * 4 * sum(map(math.prod, shapes.values())), "training")
        say(f"{len(classes)} classes, {per_epoch:,} steps an epoch, on {devices.describe()}")
        for epoch in range(len(metrics), settings.epochs):
            saved = time.monotonic()
            batches = _batches(len(lessons.paths), settings, epoch, len(losses) - epoch * per_epoch)
            for pixels, labels in images.load(lessons, batches, settings.image_size):
                if len(losses) in EARLY_SNAPSHOTS:
                    _snapshot(out, len(losses), state)
                state, loss = training.step(state, pixels, labels, settings.learning_rate)
                losses.append(float(loss))
                if not math.isfinite(losses[-1]):
                    raise ZscError(f"the loss is {loss} at step {len(losses)}: lower the rate")
                if time.monotonic() - saved >= SAVE_EVERY or len(losses) % per_epoch == 0:
                    _save(out / CHECKPOINT, state, losses, metrics)
                    say(f"step {len(losses):,}: loss {loss:.3f}")
                    saved = time.monotonic()
            _snapshot(out, len(losses), state)
            clean, noisy = _evaluate(state, tests, settings)
            metrics.append([epoch + 1, len(losses), np.mean(losses[-per_epoch:]), clean, noisy])
            _save(out / CHECKPOINT, state, losses, metrics)
            write_csv(out / "metrics.csv", pd.DataFrame(metrics, columns=COLUMNS))
            say(f"epoch {epoch + 1}: top-1 {clean:.1%}, with noise {noisy:.1%}")
        table = pd.DataFrame(metrics, columns=COLUMNS)
        write_csv(out / "metrics.csv", table)
    return table


def _batches(total: int, settings: Settings, epoch: int, done: int) -> Iterator[images.Batch]:
    """The rest of an epoch, whose order and crops depend on the seed and the epoch alone."""
    rng, size = np.random.default_rng([settings.seed, 1 + epoch]), settings.batch_size
    order, views = rng.permutation(total), rng.random((total, 3))
    for start in range(done * size, total - size + 1, size):
        yield images.Batch(order[start : start + size], views[start : start + size])


def _evaluate(state: training.State, split: images.Split, settings: Settings) -> np.ndarray:
    """Top-1 accuracy on centre crops, without noise and with it."""
    total, size = len(split.paths), settings.batch_size
    groups = np.split(np.arange(total), range(size, total, size))
    keys = layers.image_keys(jax.random.key(settings.seed), total)
    batches = (images.Batch(rows, np.full((len(rows), 3), 0.5)) for rows in groups)
    right = np.zeros(2)
    loaded = images.load(split, batches, settings.image_size)
    for rows, (pixels, labels) in zip(groups, loaded, strict=True):
        right += [(training.classify(state, pixels, k) == labels).sum() for k in (None, keys[rows])]
    return right / total


def _require_memory(state: training.State, settings: Settings) -> None:
    side, size = settings.image_size, settings.batch_size
    pixels = jax.ShapeDtypeStruct((size, side, side, 3), np.float32)
    labels = jax.ShapeDtypeStruct((size,), np.int32)
    compiled = training.step.lower(state, pixels, labels, settings.learning_rate).compile()
    usage, free = compiled.memory_analysis(), devices.free_memory()
    if usage and (needed := usage.temp_size_in_bytes + usage.argument_size_in_bytes) > free:
        raise ZscError(
            f"a batch of {size} needs {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is "
            "free; lower --batch-size"
        )


def _snapshot(out: Path, step: int, state: training.State) -> None:
    weights.write(out / "snapshots" / f"step-{step:07d}.safetensors", state.weights())


def _save(path: Path, state: training.State, losses: list[float], metrics: list[list]) -> None:
    """One file holds the state and the history, so that they cannot disagree."""
    arrays = {f"velocity/{key}": np.asarray(value) for key, value in state.velocity.items()}
    history = {"losses": np.array(losses), "metrics": np.array(metrics, float)}
    weights.write(path, {**state.weights(), **arrays, **history})


def _restore(path: Path, state: training.State) -> tuple[training.State, list[float], list[list]]:
    if not path.exists():
        return state, [], []
    try:
        arrays = weights.read(path)
    except ZscError as error:
        raise ZscError(f"{path} is damaged; delete it to train again from the start") from error
    state = training.start({key: arrays[key] for key in state.parameters | state.statistics})
    velocity = {key: jax.numpy.array(arrays[f"velocity/{key}"]) for key in state.velocity}
    metrics = [[int(epoch), int(step), *rest] for epoch, step, *rest in arrays["metrics"].tolist()]
    return state._replace(velocity=velocity), arrays["losses"].tolist(), metrics
