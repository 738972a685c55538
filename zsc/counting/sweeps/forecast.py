"""How long jobs will train, from their arithmetic and the device's measured speed."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Jaxpr, JaxprEqn, jaxprs_in_params

from zsc.counting.sweeps.jobs import Job
from zsc.training import speed
from zsc.training.inputs import Encoder
from zsc.training.learner import Learner, initial_params, take

LONG_SECONDS = 300
_FEW_SCENES = 100_000  # over all epochs and seeds: too few to be worth a forecast


def forecast(jobs: list[Job]) -> str | None:
    """A sentence on the training that is left of the jobs, if it is long."""
    distinct = {job.folder: job for job in jobs}.values()
    left = {job: steps for job in distinct if (steps := _steps_left(job))}
    if sum(steps * job.learner.batch_size for job, steps in left.items()) < _FEW_SCENES:
        return None
    operations = sum(steps * step_operations(job) for job, steps in left.items())
    seconds = speed.training_seconds(operations)
    if seconds < LONG_SECONDS:
        return None
    pretrains = any(job.config.pretrain and not job.folder.ventral_file.exists() for job in left)
    besides = ", besides pretraining the ventral network" if pretrains else ""
    return f"Expect roughly {_in_words(seconds)} of training{besides}."


def step_operations(job: Job) -> int:
    """Operations in the products of one seed's step: forward and backward, without the update."""
    shapes = Encoder(job.config).shapes(job.config.data.train_size)
    return _step_operations(job.learner, tuple(shapes.items()))


@lru_cache(maxsize=8)  # a grid over rates has one learner
def _step_operations(learner: Learner, shapes: tuple) -> int:
    def gradients(params: Any, data: Any) -> Any:
        batch = take(data, jnp.zeros(learner.batch_size, jnp.int32))
        return jax.grad(learner.loss, has_aux=True)(params, batch, jax.random.key(0))

    data = dict(shapes)
    params = jax.eval_shape(lambda data: initial_params(learner.network, jnp.int32(0), data), data)
    return operations_in([jax.make_jaxpr(gradients)(params, data).jaxpr])


def operations_in(programs: Iterable[Jaxpr]) -> int:
    """Multiplications and additions in products. XLA's own count takes a loop's body only once."""
    return sum(_operations(equation) for program in programs for equation in program.eqns)


def _operations(equation: JaxprEqn) -> int:
    name, params = equation.primitive.name, equation.params
    if name not in ("dot_general", "conv_general_dilated"):
        repeats = params["length"] if name == "scan" else 1
        return repeats * operations_in(jaxprs_in_params(params))
    variables: list[Any] = [*equation.invars, *equation.outvars]
    left, right, result = (variable.aval.shape for variable in variables)
    if name == "dot_general":
        (summed_axes, _), _ = params["dimension_numbers"]
        terms: float = math.prod(left[axis] for axis in summed_axes)
    else:
        kernel = math.prod(right) // right[params["dimension_numbers"].rhs_spec[0]]
        terms = kernel / math.prod(params["lhs_dilation"])  # the rest meet inserted zeros
    return round(2 * terms * math.prod(result))


def _steps_left(job: Job) -> int:
    steps = job.learner.steps
    return sum(steps - job.folder.seed(seed, job.config).step for seed in job.seeds)


def _in_words(seconds: float) -> str:
    minutes = seconds / 60
    if minutes < 120:
        return f"{minutes:.0f} minutes"
    return f"{minutes / 60:.0f} hours" if minutes < 48 * 60 else f"{minutes / 1440:,.0f} days"
