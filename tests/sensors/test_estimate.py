import jax
import numpy as np
from numpy.testing import assert_allclose

from alula.core.chance import Dice
from alula.core.spatial import LEVEL, ZERO
from alula.physics.body import Body
from alula.physics.flight import Flight
from alula.sensors.estimate import QUALITIES, Estimator


def spreads(quality):
    estimator = Estimator.of(QUALITIES[quality], 0.01)

    def errors(key):
        noise = list(jax.random.normal(jax.random.fold_in(key, 9), (estimator.noise_size,)))
        bias = estimator.wander(estimator.draw_bias(Dice(key)), noise)
        seen = estimator.estimate(Flight(Body(ZERO, ZERO, LEVEL, ZERO), ()), bias, noise, None)
        return seen.position.x, seen.velocity.y, seen.attitude.log().z, seen.rates.x

    return np.std(jax.jit(jax.vmap(errors))(jax.random.split(jax.random.key(0), 8000)), axis=1)


def test_the_default_is_motion_capture():
    assert_allclose(spreads("mocap"), [0.001, 0.01, 0.003, 0.01], rtol=0.03)


def test_outdoors_adds_bias():
    assert_allclose(spreads("outdoor"), np.hypot(QUALITIES["outdoor"].noise, QUALITIES["outdoor"].bias), rtol=0.03)


def test_a_perfect_estimate_draws_nothing():
    assert not spreads("perfect").any()
    assert Estimator.of(QUALITIES["perfect"], 0.01).noise_size == 0
