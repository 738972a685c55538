"""`make gpu-check`: is training on this GPU right, and how fast is it? Needs no network."""

import sys
import tempfile
import time
from dataclasses import replace

import jax
import jax.numpy as jnp
import optax

import zsc
from benchmarks import training
from benchmarks.__main__ import save
from benchmarks.timing import row
from zsc import devices
from zsc.training.learner import initial_params, take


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


def main() -> None:
    devices.require_gpu()
    faults = precision()
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        run = zsc.sweep("simple", recipe="quick", seeds=20, out=folder)
        rows = [row("20 quick seeds, start to finish", "zsc", time.perf_counter() - start, "s")]
        if run.diverged or not run.summary().loc["validation", "min"] > 0.98:
            faults.append("a seed of the quick sweep is below 98% on validation")
    rows += training.peers("dual-stream")
    for recipe in ("paper", "quick"):
        rows += training.dual_stream(recipe, [20])
    save(rows)
    if faults:
        sys.exit(f"FAILED: {'; '.join(faults)}")
    print("The GPU check passed.")


if __name__ == "__main__":
    try:
        main()
    except zsc.ZscError as error:
        sys.exit(f"error: {error}")
