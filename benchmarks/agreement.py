"""`make gpu-check`: does every network give the CPU's loss and gradient on this GPU?

The CPU's side is a process of its own, so that it takes the forms that a CPU really trains with.
"""

import math
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from zsc import ZscError, devices, models
from zsc.counting.presets import MODELS
from zsc.counting.settings import resolve
from zsc.training.inputs import Encoder, glimpse_size, ventral_network
from zsc.training.learner import Learner, initial_params, take

SCENES = 32
# "task/model/recipe", where the model "ventral" is the network that is pretrained.
CASES = [
    *(f"simple/{model}/paper" for model in MODELS),
    "distracters/dual-stream/paper",
    "distracters/ventral/paper",
    "simple/dual-stream/quick",
    "distracters/ventral/quick",
]
# Relative errors. A wrong axis or a dropped term gives about 1 in the gradient.
LIMITS = {"float32": {"loss": 1e-4, "gradient": 5e-3}, "bfloat16": {"loss": 1e-2, "gradient": 0.2}}


def loss_and_gradient(case: str, dtype: str) -> np.ndarray:
    """One training batch's loss, then its flat gradient, from fixed random weights and inputs."""
    task, model, recipe = case.split("/")
    if model == "ventral":
        config = resolve(task, recipe=recipe)
        network: Any = ventral_network(config, jnp.dtype(dtype))
        sizes = {"glimpse": glimpse_size(config), "proximity": network.config.outputs}
        shapes = {name: np.empty((SCENES, size), "f4") for name, size in sizes.items()}
    else:
        config = resolve(task, model, recipe)
        network = models.counter(config, jnp.dtype(dtype))
        shapes = Encoder(config).shapes(SCENES)
    rng = np.random.default_rng(0)
    data = {name: _inputs(rng, name, like) for name, like in shapes.items()}
    outline = jax.eval_shape(lambda data: initial_params(network, jnp.int32(0), data), data)
    params = jax.tree.map(lambda like: _weights(rng, like.shape), outline)
    learner = Learner.of(network, config.train, SCENES)

    @jax.jit
    def both(params: Any, data: Any) -> Any:
        batch = take(data, jnp.arange(SCENES))
        with jax.default_matmul_precision("highest" if dtype == "float32" else "default"):
            with_gradient = jax.value_and_grad(learner.loss, has_aux=True)
            (loss, _), gradient = with_gradient(params, batch, jax.random.key(0))
        return loss, gradient

    return np.concatenate([np.asarray(x).ravel() for x in jax.tree.leaves(both(params, data))])


def _inputs(rng: np.random.Generator, name: str, like: Any) -> np.ndarray:
    values = rng.random(like.shape)
    labels = {"count": 1 + 5 * values, "map": values < 0.1}
    return labels.get(name, values).astype(like.dtype)


def _weights(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    fan_in = math.prod(shape[:-1]) if len(shape) > 1 else 100
    return rng.standard_normal(shape, np.float32) / np.float32(fan_in**0.5)


def _each(cases: list[str], dtypes: list[str]) -> dict[tuple[str, str], np.ndarray]:
    """In threads, since compiling is most of the work."""
    pairs = [(case, dtype) for case in cases for dtype in dtypes]
    with ThreadPoolExecutor(devices.cores()) as pool:
        results = pool.map(lambda pair: loss_and_gradient(*pair), pairs)
        return dict(zip(pairs, results, strict=True))


def errors(cases: list[str] = CASES) -> pd.DataFrame:
    """Each case's relative errors against the CPU in float32, and whether they are in bounds."""
    dtypes = sorted({"float32", jnp.dtype(devices.compute_dtype()).name})
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "benchmarks.agreement", f"{folder}/cpu.npz", *cases]
        with subprocess.Popen(command, env=os.environ | {"JAX_PLATFORMS": "cpu"}) as cpu:
            ours = _each(cases, dtypes)
        if cpu.returncode:
            raise ZscError("the CPU's side of the check failed")
        with np.load(f"{folder}/cpu.npz") as saved:
            for (case, dtype), found in ours.items():
                exact = saved[f"arr_{cases.index(case)}"]
                for name, part in (("loss", slice(1)), ("gradient", slice(1, None))):
                    error = np.linalg.norm((found - exact)[part]) / np.linalg.norm(exact[part])
                    rows.append((case, dtype, name, float(error), LIMITS[dtype][name]))
    table = pd.DataFrame(rows, columns=["case", "format", "of", "error", "limit"])
    return table.assign(agrees=table.error < table.limit)


def check(cases: list[str] = CASES) -> pd.DataFrame:
    """Print the errors, and refuse to go on if one is too large."""
    table = errors(cases)
    wide = table.pivot(index="case", columns=["format", "of"], values="error")
    print(wide.to_string(float_format="{:.1e}".format), flush=True)
    if faults := table.case[~table.agrees].unique().tolist():
        raise ZscError(f"{devices.describe()} disagrees with the CPU on {', '.join(faults)}")
    print(f"Every network on {devices.describe()} agrees with the CPU.")
    return table


if __name__ == "__main__":
    if sys.argv[1:]:  # the CPU's side
        np.savez(sys.argv[1], *_each(sys.argv[2:], ["float32"]).values())
    else:
        try:
            devices.require_gpu()
            check()
        except ZscError as error:
            sys.exit(f"error: {error}")
