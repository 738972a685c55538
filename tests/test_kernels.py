"""Each fast form against its plain one."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from plain import assert_close

from zsc.kernels import tables
from zsc.kernels.convolutions import by_patches, native
from zsc.kernels.folding import fold
from zsc.kernels.products import matmul, tuned
from zsc.kernels.recurrence import last_state, leaky, states
from zsc.stimuli.retina import retina


@pytest.fixture(autouse=True)
def as_in_training():
    with tuned(True):
        yield


@pytest.mark.parametrize("glimpses", [1, 5])
def test_the_recurrence_and_its_gradient_equal_a_plain_loop(glimpses):
    rng = np.random.default_rng(0)
    drive, feedback = (rng.standard_normal(s, np.float32) for s in [(glimpses, 4, 6), (6, 6)])

    def plain(drive, feedback):
        hidden = jnp.zeros((4, 6))
        for step in drive:
            hidden = leaky(step + hidden @ feedback)
        return hidden

    def graded(function):
        return jax.jit(jax.value_and_grad(lambda *a: (function(*a) ** 2).sum(), (0, 1)))

    assert_close(graded(last_state)(drive, feedback), graded(plain)(drive, feedback))
    assert_close(jax.jit(states)(drive, feedback)[-1], plain(drive, feedback))


@pytest.mark.parametrize(
    ("size", "stride", "maps"), [(3, 1, 10), (3, 2, 16), (2, 1, 56), (3, 2, 32), (2, 3, 4)]
)
def test_convolution_and_its_gradient_equal_xlas(size, stride, maps):
    rng = np.random.default_rng(0)
    x, kernel = (rng.standard_normal(s, np.float32) for s in [(2, 9, 16, 3), (size, size, 3, maps)])

    def graded(function):
        return jax.jit(jax.value_and_grad(lambda *a: (function(*a, stride) ** 2).sum(), (0, 1)))

    assert_close(graded(by_patches)(x, kernel), graded(native)(x, kernel))


def test_a_folded_kernel_acts_on_compact_glimpses_as_the_kernel_on_whole_ones():
    rng, eye = np.random.default_rng(0), retina((48, 42))
    compact, kernel = rng.random((5, eye.size), np.float32), rng.random((2016, 3), np.float32)
    assert_close(compact @ fold(eye, kernel), eye.expand(compact).reshape(5, -1) @ kernel)


@pytest.mark.parametrize("others", [0, 1])
def test_a_table_of_positions_and_its_gradient_equal_the_plain_layers(others):
    rng, shape = np.random.default_rng(0), (5, 4)
    positions = np.float32(rng.integers(0, (4, 5), (3, 20, 2)) / (4, 5))
    rest = [rng.standard_normal((3, 20, 6), np.float32)] * others
    weights = [rng.standard_normal(s, np.float32) for s in [(2, 6), (6 + 6 * others, 7), (7,)]]

    def fast(first, kernel, bias):
        table = tables.by_pixel(lambda x: leaky(x @ first), positions, shape)
        assert isinstance(table, tables.Table)
        return tables.joined([table, *rest], kernel, bias)

    def plain(first, kernel, bias):
        return jnp.concatenate([leaky(positions @ first), *rest], axis=-1) @ kernel + bias

    def graded(function):
        return jax.jit(jax.value_and_grad(lambda a: (function(*a) ** 2).sum()))(weights)

    assert_close(graded(fast), graded(plain))


@pytest.mark.parametrize(("inputs", "outputs"), [(512, 8), (7, 20), (2050, 2050)])
def test_products_and_their_gradients_round_to_bfloat16_only_when_asked(inputs, outputs):
    rng = np.random.default_rng(0)
    x, kernel = (rng.standard_normal(s, np.float32) for s in [(2, 512, inputs), (inputs, outputs)])

    def graded(function):
        return jax.jit(jax.grad(lambda *a: (function(*a) ** 2).sum(), (0, 1)))(x, kernel)

    exact = graded(jnp.matmul)
    assert_close(graded(matmul), exact, 1e-5)
    with jax.default_matmul_precision("bfloat16"):
        rounded = graded(matmul)
    assert_close(rounded, exact, 1e-2)
    assert not np.allclose(rounded[1], exact[1], rtol=1e-4)
