"""Train the HCNN on a folder of images, leaving snapshots for the numerosity-zero study."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import attrs
import jax
import numpy as np
import pandas as pd

from zsc import devices
from zsc.config.fields import among, between, one_of
from zsc.errors import ZscError
from zsc.hcnn import images, layers, nasr, training, weights
from zsc.hcnn.network import initial_weights
from zsc.report.progress import QUIET, Progress
from zsc.store.arrays import nbytes
from zsc.store.checkpoints import Checkpoints, Snapshot
from zsc.store.files import digest, write_csv
from zsc.store.folders import HCNN
from zsc.store.space import require_disk
from zsc.training import loop

EARLY_SNAPSHOTS = (0, 10, 100, 1000)  # steps; there is also one after every epoch
COLUMNS = {"epoch": int, "step": int, "loss": float, "top1": float, "top1_noise": float}


@attrs.frozen
class Settings:
    """The defaults are the paper's recipe."""

    epochs: int = between(1, 100_000, 10)
    batch_size: int = between(2, 65_536, 256)
    learning_rate: float = between(1e-12, 1e3, 0.1)
    initial_weights: str = one_of("xavier", "fan-in")
    width: float = between(1 / 32, 2, 1.0)  # multiplies every block's number of maps
    image_size: int = among(range(32, 513, 32), 224)
    seed: int = between(0, 2**32 - 1, 0)


def train(data: Path, out: Path, settings: Settings, progress: Progress = QUIET) -> pd.DataFrame:
    """Train or resume; more `epochs` extend a finished run. Returns a row of metrics an epoch."""
    classes, lessons, tests = images.scan(data)
    if len(lessons.paths) < settings.batch_size:
        raise ZscError(
            f"{len(lessons.paths)} training images do not fill a batch of {settings.batch_size}; "
            "lower --batch-size"
        )
    shapes = nasr.shapes(tuple(round(n * settings.width) for n in nasr.WIDTHS), len(classes))
    rng = np.random.default_rng(settings.seed)
    state = training.start(initial_weights(shapes, rng, settings.initial_weights))
    _require_memory(state, settings)
    listing = [path.relative_to(data).as_posix() for path in lessons.paths + tests.paths]
    fixed = {key: value for key, value in attrs.asdict(settings).items() if key != "epochs"}
    with HCNN.claim(out, fixed | {"image list": digest(listing)}, classes=classes):
        _migrate(out, state)
        work = _Training(out, settings, lessons, tests, state)
        files = max(0, settings.epochs - len(work.metrics)) + len(EARLY_SNAPSHOTS) + 4
        require_disk(out, files * nbytes(state.parameters), "training")
        progress.say(f"{len(classes)} classes, on {devices.describe()}")
        with progress.task("training", len(work.losses), settings.epochs * work.per_epoch) as heard:
            loop.train([nullcontext(work)], 1, heard)
    return work.table()


class _Training:
    """One network's training, as `loop.train` takes it."""

    def __init__(
        self,
        out: Path,
        settings: Settings,
        lessons: images.Split,
        tests: images.Split,
        state: training.State,
    ) -> None:
        self.out, self.settings, self.lessons, self.tests = out, settings, lessons, tests
        self.per_epoch = len(lessons.paths) // settings.batch_size  # a last, short batch is dropped
        self.checkpoints = Checkpoints(out / "checkpoint")
        self.state, self.losses, self.metrics = state, [], []
        if (saved := self.checkpoints.load(state.velocity)).step:
            velocity = jax.tree.map(jax.numpy.array, saved.moments)
            self.state = training.start(saved.params)._replace(velocity=velocity)
            self.losses = saved.scores["losses"].tolist()
            self.metrics = saved.scores["metrics"].tolist()
        self.nbytes = nbytes(state)
        self._work = self._epochs()

    @property
    def finished(self) -> bool:
        return len(self.metrics) >= self.settings.epochs

    def advance(self) -> int:
        return next(self._work, 0)

    def save(self) -> None:
        scores = {"losses": np.array(self.losses), "metrics": np.array(self.metrics, float)}
        velocity = jax.device_get(self.state.velocity)
        self.checkpoints.save_state(
            Snapshot(len(self.losses), self.state.weights(), velocity, scores)
        )
        write_csv(self.out / "metrics.csv", self.table())

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.metrics, columns=list(COLUMNS)).astype(COLUMNS)

    def _epochs(self) -> Iterator[int]:
        """Yields 1 after a step of training, and 0 after a batch of testing."""
        settings, losses = self.settings, self.losses
        for epoch in range(len(self.metrics), settings.epochs):
            done = len(losses) - epoch * self.per_epoch
            batches = _batches(len(self.lessons.paths), settings, epoch, done)
            for pixels, labels in images.load(self.lessons, batches, settings.image_size):
                if len(losses) in EARLY_SNAPSHOTS:
                    self._snapshot()
                self.state, loss = training.step(self.state, pixels, labels, settings.learning_rate)
                losses.append(float(loss))
                if not math.isfinite(losses[-1]):
                    raise ZscError(f"the loss is {loss} at step {len(losses)}: lower the rate")
                yield 1
            self._snapshot()
            right = np.zeros(2)
            for tally in _tallies(self.state, self.tests, settings):
                right += tally
                yield 0
            mean_loss = np.mean(losses[-self.per_epoch :])
            self.metrics.append([epoch + 1, len(losses), mean_loss, *right / len(self.tests.paths)])

    def _snapshot(self) -> None:
        path = self.out / "snapshots" / f"step-{len(self.losses):07d}.safetensors"
        weights.write(path, self.state.weights())


def _batches(total: int, settings: Settings, epoch: int, done: int) -> Iterator[images.Batch]:
    """The rest of an epoch, whose order and crops depend on the seed and the epoch alone."""
    rng, size = np.random.default_rng([settings.seed, 1 + epoch]), settings.batch_size
    order, views = rng.permutation(total), rng.random((total, 3))
    for start in range(done * size, total - size + 1, size):
        yield images.Batch(order[start : start + size], views[start : start + size])


def _tallies(state: training.State, split: images.Split, settings: Settings) -> Iterator[list]:
    """How many of each batch of centre crops are classified rightly: without noise, and with it."""
    total, size = len(split.paths), settings.batch_size
    groups = np.split(np.arange(total), range(size, total, size))
    keys = layers.image_keys(jax.random.key(settings.seed), total)
    batches = (images.Batch(rows, np.full((len(rows), 3), 0.5)) for rows in groups)
    loaded = images.load(split, batches, settings.image_size)
    for rows, (pixels, labels) in zip(groups, loaded, strict=True):
        yield [(training.classify(state, pixels, k) == labels).sum() for k in (None, keys[rows])]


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


def _migrate(out: Path, like: training.State) -> None:
    """Format 1 kept its checkpoint in one safetensors file."""
    if (path := out / "checkpoint.safetensors").exists():
        arrays = weights.read(path)
        params = {key: arrays[key] for key in like.parameters | like.statistics}
        velocity = {key: arrays[f"velocity/{key}"] for key in like.velocity}
        scores = {key: arrays[key] for key in ("losses", "metrics")}
        Checkpoints(out / "checkpoint").save_state(
            Snapshot(len(scores["losses"]), params, velocity, scores)
        )
        HCNN.write(out, HCNN.read(out))
        path.unlink()
