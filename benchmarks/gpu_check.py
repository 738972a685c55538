"""`make gpu-check`: is training on this GPU right, and how fast is it? Needs no network."""

import sys
import tempfile
import time
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import optax
import pandas as pd

import zsc
from benchmarks import training
from benchmarks.__main__ import save
from benchmarks.timing import row
from zsc import devices
from zsc.config import resolve
from zsc.training.learner import initial_params, take

SEEDS = 20
COMPILED = "20 quick seeds, once compiled"


def precision() -> list[str]:
    """The loss and gradient of a paper-size batch in bfloat16, against exact float32."""
    _, learner, data = training.counter("dual-stream", "paper", 1, tests=False)
    batch = take(data["train"], jnp.arange(learner.batch_size))
    params = jax.jit(initial_params, static_argnums=0)(learner.network, 0, data["train"])
    results = []
    for dtype, matmuls in ((jnp.bfloat16, "default"), (jnp.float32, "highest")):
        loss = replace(learner, network=learner.network.clone(dtype=dtype)).loss
        with jax.default_matmul_precision(matmuls):
            both = jax.jit(jax.value_and_grad(loss, has_aux=True))
            (value, _), gradient = both(params, batch, jax.random.key(0))
        results.append((value, gradient))
    (low, low_gradient), (exact, gradient) = results
    distance = optax.tree.norm(optax.tree.sub(low_gradient, gradient)) / optax.tree.norm(gradient)
    errors = {"loss": (abs(low / exact - 1), 0.005), "gradient": (distance, 0.1)}
    for name, (error, limit) in errors.items():
        print(f"bfloat16 against float32, {name}: relative error {error:.1e} (limit {limit})")
    return [f"bfloat16 {name}" for name, (error, limit) in errors.items() if not error < limit]


def quick_sweeps() -> tuple[list[dict[str, Any]], list[str]]:
    """Twenty quick seeds, twice: the second time, programs and stimuli are ready."""
    rows = []
    for work in ("20 quick seeds, start to finish", COMPILED):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            run = zsc.sweep("simple", recipe="quick", seeds=SEEDS, out=folder)
            rows.append(row(work, "zsc", time.perf_counter() - start, "s"))
    learned = not run.diverged and run.summary().loc["validation", "min"] > 0.98
    return rows, [] if learned else ["a seed of the quick sweep is below 98% on validation"]


def targets(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """The speed targets for an H100, beside the measured rows. A peer may be absent."""
    table = pd.DataFrame(rows).set_index(["work", "unit", "implementation"]).sort_index().value
    paper, ours = table["dual-stream epoch, paper"], training.name(SEEDS)
    config, rates = resolve("simple", recipe="paper"), paper["scenes/s"]
    whole = SEEDS * config.train.epochs * config.data.train_size / rates[ours]
    times = {
        "20 paper seeds, projected from an epoch, s": (whole + paper["s to compile", ours], 600),
        f"{COMPILED}, s": (table[COMPILED, "s", "zsc"], 30),
    }
    ratios = {
        f"paper epoch, times {peer}": (rates[ours] / rates[peer], least)
        for peer, least in (("PyTorch eager", 20), ("PyTorch tuned", 2))
        if peer in rates
    }
    found = [(work, value, most, value <= most) for work, (value, most) in times.items()]
    found += [(work, value, least, value >= least) for work, (value, least) in ratios.items()]
    return pd.DataFrame(found, columns=["work", "measured", "H100 target", "met"])


def main() -> None:
    devices.require_gpu()
    faults = precision()
    rows, failures = quick_sweeps()
    for recipe in ("paper", "quick"):
        rows += training.dual_stream(recipe, [SEEDS])
    save(rows)
    for peer in ("eager", "tuned"):  # last, and saved as they come: the tuned one compiles slowly
        rows += training.peers(peer)
        save(rows)
    print(targets(rows).to_string(index=False, float_format="{:,.1f}".format))
    if faults + failures:
        sys.exit(f"FAILED: {'; '.join(faults + failures)}")
    print("Training on this GPU is sound.")


if __name__ == "__main__":
    try:
        main()
    except zsc.ZscError as error:
        sys.exit(f"error: {error}")
