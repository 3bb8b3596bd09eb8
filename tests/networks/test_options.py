import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from alula.core.errors import InputError
from alula.networks.choice import NetworkSettings
from alula.networks.ensemble import TOLERANCE, Ensemble
from alula.networks.equivariant import Equivariant
from alula.networks.spiking import TICKS, Spiking

run = jax.jit(lambda network, x: network(x))


@given(st.integers(0, 1000), st.floats(-3.0, 3.0))
def test_an_equivariant_networks_outputs_turn_with_its_inputs(seed, angle):
    rng = np.random.default_rng(seed)
    network = jax.tree.map(lambda w: rng.normal(0, 0.4, w.shape), Equivariant(21, 8, 8, 6, rng))
    turn = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    vectors, scalars = rng.normal(size=(9, 3)), rng.normal(size=2)
    plain, turned = (run(network, np.append(each, scalars)).reshape(2, 3) for each in (vectors, vectors @ turn.T))
    assert np.abs(plain).max() > 0.01
    assert_allclose(turned, plain @ turn.T, atol=1e-5)
    assert_allclose(run(network, np.append(np.zeros(21), rng.normal(size=8))), 0)


@pytest.mark.parametrize(("apart", "kept"), [(0.0, 1.0), (TOLERANCE, 0.5), (7 * TOLERANCE, 0.02)])
def test_an_ensemble_fades_as_it_disagrees(apart, kept):
    assert_allclose(Ensemble([lambda x: x + apart, lambda x: x - apart])(np.full(3, 0.2)), 0.2 * kept, rtol=1e-5)


def test_neurons_fire_whole_spikes_at_the_rate_of_their_current():
    network, x = Spiking(3, 16, 2, np.random.default_rng(0)), np.float32([0.5, -1.0, 0.3])

    @jax.jit
    def counts(x):
        return jax.lax.scan(lambda potential, _: network.fire(potential, x), np.zeros(16, "f"), length=50)[1]

    spikes, current = counts(x), 0.5 + 0.5 * np.tanh(network.currents(x))
    assert set(np.unique(spikes)) <= set(range(TICKS + 1))
    assert_allclose(spikes.mean(0) / TICKS, current, atol=0.03)
    # The surrogate's gradient is that of the rate.
    slope = jax.jit(jax.jacfwd(lambda x: counts(x).mean(0) / TICKS))(x)
    assert_allclose(slope, (2 * current * (1 - current))[:, None] * network.currents.weights[0], atol=0.03)


def test_a_network_is_of_one_kind():
    with pytest.raises(InputError, match="not both"):
        NetworkSettings.parse({"memory": 4, "spiking": 4}, "--set")
