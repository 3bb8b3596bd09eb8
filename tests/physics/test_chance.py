import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from alula import load_airframe
from alula.core.chance import Dice
from alula.core.spatial import Vec
from alula.physics import latency
from alula.physics.body import Inertia, Symmetric
from alula.physics.variation import Change, Randomization, reshaped, vary
from alula.physics.vehicle import Vehicle
from alula.physics.wind import Gusts, Wind

KEYS = jax.random.split(jax.random.key(0), 8000)


def test_gusts_have_drydens_strength_and_correlation():
    wind = Wind.of(Vec(0.0, 1.0, 0.0), 6.0, 0.01)  # 6 m up, the vertical scale is 6 m, which passes in 1 s

    def blow(key):
        start, noise = Gusts.draw(Dice(key)), jax.random.normal(jax.random.fold_in(key, 9), (100, 3))
        end, _ = jax.lax.scan(lambda gusts, draws: (wind.stir(gusts, Vec(*draws)), None), start, noise)
        return [*wind.velocity(start)], [*wind.velocity(end)]

    start, end = np.array(jax.jit(jax.vmap(blow))(KEYS))
    assert_allclose(end.mean(axis=1), [0, 6, 0], atol=0.05)
    assert_allclose(end.std(axis=1), [1.158, 1.158, 0.6], rtol=0.03)
    level = 6 / 43.15  # of a scale length
    expected = [(1 - level / 2) * np.exp(-level), np.exp(-level), 0.5 * np.exp(-1)]
    assert_allclose([np.corrcoef(a, b)[0, 1] for a, b in zip(start, end, strict=True)], expected, atol=0.03)


@pytest.mark.parametrize("seconds", [0.0, 0.01, 0.017, 0.03])
def test_latency_delays_a_ramp_by_its_length(seconds):
    sent, taps = (0.0,) * 4, latency.taps(seconds, 0.01, 5)
    for step in range(10):
        sent, arrived = latency.delay(sent, 0.01 * step, taps)
    assert arrived == pytest.approx(0.09 - seconds, abs=1e-6)


@given(st.integers(0, 1000))
def test_a_reshaped_body_has_the_inertia_of_its_moved_points(seed):
    def tensor(points):
        matrix = np.eye(3) * (points**2).sum() - points.T @ points
        return Symmetric(Vec(*np.diag(matrix)), Vec(*matrix[[1, 0, 0], [2, 2, 1]]))

    rng = np.random.default_rng(seed)
    points, stretch = rng.normal(size=(6, 3)), rng.uniform(0.5, 2, 3)
    inertia = reshaped(Inertia.of(6.0, tensor(points)), 2.0, Vec(*stretch))
    assert_allclose(jax.tree.leaves(inertia.tensor), 2 * np.array(jax.tree.leaves(tensor(points * stretch))))
    assert_allclose([*inertia.inverse @ (inertia.tensor @ Vec(1, 2, 3))], [1, 2, 3])


def test_randomization_fills_its_stated_range():
    vehicle = Vehicle.of(load_airframe("beetle"), 0.01)
    varied = jax.jit(jax.vmap(lambda key: vary(vehicle, Change(), dict(Randomization()), Dice(key))))(KEYS)
    x, y, z = varied.inertia.tensor.diagonal
    assert (z <= x + y).all()
    assert_allclose(np.quantile(varied.inertia.mass, [0, 1]) / 3.0386, [0.9, 1.1], atol=1e-3)
    assert np.degrees(np.arccos(varied.rotors[0].axis.z)).max() == pytest.approx(1.5, abs=0.02)
