import jax
import jax.numpy as jnp
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from alula.core import noise
from alula.core.batch import Packed, stack
from alula.core.moments import Moments
from alula.core.trig import arctan2, sincos

RNG = np.random.default_rng(0)


def test_trigonometry_is_right_to_single_precision():
    angles = np.float32([0, np.pi, *RNG.uniform(-1500, 1500, 50_000), *RNG.normal(0, 2, 50_000)])
    assert_allclose(jax.jit(sincos)(angles), [np.sin(angles, dtype=float), np.cos(angles, dtype=float)], atol=4e-7)
    y, x = np.float32(RNG.normal(size=(2, 100_000)) * 10 ** RNG.uniform(-6, 3, (2, 100_000)))
    assert_allclose(jax.jit(arctan2)(y, x), np.arctan2(y, x, dtype=float), rtol=4e-7)
    assert arctan2(0.0, 0.0) == 0 and np.isnan(arctan2(np.nan, 1.0)) and np.isnan(arctan2(1.0, np.nan))


@given(st.floats(0.1, 3), st.floats(-3, 3))
def test_trigonometry_has_its_gradients(y, x):
    assert_allclose(jax.grad(arctan2, (0, 1))(y, x), jax.grad(jnp.arctan2, (0, 1))(y, x), atol=1e-5)
    assert_allclose(jax.jacobian(sincos)(x), [np.cos(x), -np.sin(x)], atol=1e-6)


def test_noise_is_normal_and_independent_between_numbers_worlds_and_folds():
    keys = np.stack([np.zeros(2000, np.uint32), np.arange(2000, dtype=np.uint32)], -1)  # as alike as keys can be
    draws = np.array([noise.normal(noise.fold(keys, number), 50) for number in range(4)])
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    for values in (draws, np.abs(draws)):
        for axis in range(3):
            assert stats.pearsonr(values.ravel(), np.roll(values, 1, axis).ravel()).pvalue > 0.001


@given(st.lists(st.integers(-(2**31), 2**31 - 1), min_size=3, max_size=3))
def test_packing_keeps_every_bit(numbers):
    whole = np.int32(numbers)
    tree = {
        "signed": whole,
        "key": np.stack([whole, ~whole]).view(np.uint32),
        "flag": whole > 0,
        "x": whole / np.float32(7),
    }
    tree = jax.tree.map(jnp.asarray, tree)
    for again in (Packed.of(tree).unpack(), Packed.of(tree).fetch(3)):
        jax.tree.map(lambda a, b: assert_array_equal(a, b, strict=True), again, tree)


def test_stacking_batches_and_differentiates_in_either_order():
    def spread(x):
        return stack([x, 2.0, x * x]) @ jnp.arange(1.0, 4)

    x = jnp.arange(4.0)
    assert_allclose(jax.vmap(jax.grad(spread))(x), 1 + 6 * x)
    assert_allclose(jax.grad(lambda x: jax.vmap(spread)(x).sum())(x), 1 + 6 * x)
    assert_allclose(jax.vmap(jax.vmap(spread))(x.reshape(2, 2)).ravel(), x + 4 + 3 * x * x)


@given(st.integers(1, 6), st.integers(0, 99))
def test_moments_of_batches_are_those_of_the_whole(batches, seed):
    values, moments = np.random.default_rng(seed).normal(50, 3, (batches, 20)), Moments.blank()
    for batch in values:
        moments = moments.merged(batch.mean(), batch.var())
    assert_allclose(moments[:2], [values.mean(), values.var()], rtol=1e-4)
