"""The frozen ventral network: pretrained on first need, cached, and copied into each run."""

import math
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import numpy as np
from attrs import asdict, evolve
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Float
from safetensors import SafetensorError
from safetensors.numpy import load, save

from zsc import devices
from zsc.config import Config, DataConfig
from zsc.config.schema import GENERATED
from zsc.errors import ZscError
from zsc.models.ventral import FEATURES
from zsc.stimuli.cache import by_page
from zsc.stimuli.layouts import with_glyphs
from zsc.stimuli.letters import LetterScenes, make_scenes, stream
from zsc.stimuli.shapes import generated_glyphs
from zsc.store.arrays import Arrays, checksum
from zsc.store.files import digest, write_bytes
from zsc.store.locks import locked
from zsc.store.space import cache_folder
from zsc.training.blocks import place
from zsc.training.fitting import SeedFolder, fit
from zsc.training.inputs import Encoder, FrozenVentral, features, glimpse_size, ventral_network
from zsc.training.learner import Learner
from zsc.training.loop import Watcher
from zsc.training.optimizers import Rates


def save_ventral(path: Path, ventral: FrozenVentral) -> None:
    arrays = jax.tree.map(np.ascontiguousarray, flatten_dict(ventral._asdict(), sep="/"))
    write_bytes(path, save(arrays | {"checksum": np.array(checksum(arrays))}))


def load_ventral(path: Path) -> FrozenVentral:
    try:
        arrays = load(path.read_bytes())
        recorded = arrays.pop("checksum", None)  # which format 1 lacks
        if recorded is not None and recorded != checksum(arrays):
            raise ValueError("its arrays fail their checksum")
        return FrozenVentral(**unflatten_dict(arrays, sep="/"))
    except (SafetensorError, FileNotFoundError, TypeError, ValueError) as error:
        raise ZscError(f"the ventral network {path} is missing or damaged: {error}") from error


def pretrained(config: Config, watcher: Watcher) -> FrozenVentral:
    assert config.ventral and config.pretrain
    settings = [asdict(config.ventral), asdict(config.pretrain)]
    settings += map(asdict, _scene_settings(config))
    inputs = config.model.standardise, config.model.cells, config.data.test_letters
    name = digest(settings, inputs, _code(), devices.training_format())
    path = cache_folder("ventral") / f"{name}.safetensors"
    with locked(path.with_suffix(".lock")):
        try:
            return load_ventral(path)
        except ZscError:
            folder = SeedFolder(
                path.with_suffix(""), config.ventral.seed, Rates.of(config.pretrain)
            )
            save_ventral(path, _pretrain(config, folder, watcher))
            shutil.rmtree(folder.path)
            return load_ventral(path)


def _code() -> list[str]:
    """The source that decides what pretraining gives, so that an edit starts it afresh."""
    package = Path(__file__).parents[2]
    folders = ("stimuli", "kernels", "models", "training")
    files = [Path(__file__), *(file for name in folders for file in (package / name).glob("*.py"))]
    return [file.read_text(encoding="utf-8") for file in sorted(files)]


def _scene_settings(config: Config) -> list[DataConfig]:
    """The task's scenes, freely viewed, with the pretraining letters, for each luminance set."""
    assert config.ventral
    generated = config.ventral.letters == GENERATED
    data = evolve(
        config.data,
        train_size=1,
        test_size=1,
        seed=config.ventral.seed,
        letters=config.data.letters if generated else config.ventral.letters,
        test_families=(),
        test_letters="",
        min_kinds=1,
        max_kinds=1,
        gaze="bounded" if config.data.gaze == "bounded" else "items",
        fixed_share=0.0,
        covert=True,
    )
    sets = [data.luminances]
    if data.test_luminances and config.ventral.test_luminances:
        sets.append(data.test_luminances)
    return [evolve(data, luminances=values, test_luminances=()) for values in sets]


def examples(config: Config, split: str, size: int) -> Arrays:
    """Single glimpses of about `size` scenes, each with its proximity target."""
    kinds = _scene_settings(config)
    each = math.ceil(size / len(kinds))
    sets = [make_scenes(data, f"pretrain {split} {i}", each) for i, data in enumerate(kinds)]
    if config.ventral and config.ventral.letters == GENERATED:
        sets = [with_generated_glyphs(scenes, config.data.test_letters) for scenes in sets]
    proximity = np.concatenate([_targets(scenes, config) for scenes in sets])
    glimpses = np.empty((len(proximity), glimpse_size(config)), np.float16)
    filled = 0
    for scenes in sets:
        for page in by_page(partial(Encoder(config).see, scenes, scenes.fixations), each):
            rows = page.reshape(-1, page.shape[-1])
            glimpses[filled : filled + len(rows)] = rows
            filled += len(rows)
    return {"glimpse": glimpses, "proximity": proximity}


def with_generated_glyphs(scenes: LetterScenes, avoided: str) -> LetterScenes:
    rng = stream(scenes.data, scenes.split, "glyphs")
    glyphs = generated_glyphs(scenes.data.letters, avoided, rng)
    return replace(scenes, layout=with_glyphs(scenes.layout, scenes.letters, glyphs, rng))


def _targets(scenes: LetterScenes, config: Config) -> Float[np.ndarray, "glimpse output"]:
    assert config.ventral
    parts = [scenes.proximity, scenes.direction] if config.ventral.direction else [scenes.proximity]
    return np.concatenate(parts, axis=-1).reshape(-1, config.ventral.outputs)


def _pretrain(config: Config, folder: SeedFolder, watcher: Watcher) -> FrozenVentral:
    assert config.ventral and config.pretrain
    sizes = {"train": config.ventral.scenes, "validation": min(config.ventral.scenes, 1000)}
    data = place({split: examples(config, split, size) for split, size in sizes.items()})
    network = ventral_network(config, devices.compute_dtype())
    learner = Learner.of(network, config.pretrain, len(data["train"]["glimpse"]))
    fit(learner, data, [folder], watcher, "pretraining the ventral network")

    trained, held_out = folder.load(), data["validation"]["glimpse"]
    error = trained.scores["validation/loss"][-1] / len(held_out)
    if not np.isfinite(error):
        raise ZscError("the ventral network diverged; lower pretrain.learning_rate")
    watcher.say(f"Ventral network: mean squared error {error:.4f} on held-out glimpses.")
    frozen = FrozenVentral(trained.params, np.zeros(FEATURES, "f4"), np.eye(FEATURES, dtype="f4"))
    if not config.ventral.whiten:
        return frozen
    sample = np.asarray(features(ventral_network(config), frozen, held_out))
    return frozen._replace(mean=sample.mean(axis=0), whitening=whitening(sample))


def whitening(sample: np.ndarray) -> np.ndarray:
    """The inverse square root of the covariance, which no eigenvector's sign can change."""
    variances, axes = np.linalg.eigh(np.cov(sample, rowvar=False, bias=True))
    scaled = axes / np.sqrt(variances + 1e-4 * variances[-1] + 1e-12)
    return (scaled @ axes.T).astype(np.float32)
