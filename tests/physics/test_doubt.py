import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from alula import Airframe
from alula.core.chance import Dice
from alula.core.spatial import LEVEL, ZERO, Vec
from alula.core.task import as_arrays
from alula.physics.body import Body
from alula.physics.flight import Command, Flight, fly
from alula.physics.variation import Change, Randomization, vary
from alula.physics.vehicle import Vehicle

KEYS = jax.random.split(jax.random.key(0), 4000)
ONLY_DOUBT = dict.fromkeys(Randomization.model_fields, 0.0) | {"uncertainty": 1.0}


def draw(table, fit, spread=ONLY_DOUBT):
    vehicle = as_arrays(Vehicle.of(Airframe.parse(table | {"fit": fit}, "test"), 0.01))
    return vehicle, jax.jit(jax.vmap(lambda key: vary(vehicle, Change(), spread, Dice(key))))(KEYS)


def test_draws_have_the_fits_deviations_and_correlations(table):
    keys, deviation = ["inertia.1", "motor.lag", "servo.damping", "drag.3"], [0.004, 0.01, 0.05, 0.02]
    correlation = np.array([[1, -0.8, 0, 0], [-0.8, 1, 0.3, 0], [0, 0.3, 1, 0], [0, 0, 0, 1]])
    groups = [{"keys": keys, "deviation": deviation, "correlation": correlation.tolist()}]
    groups.append({"keys": ["latency", "aero.flapping", "motor.thrust.8"], "deviation": [0.003, 1, 1]})
    _, drawn = draw(table("beetle"), {"uncertainty": groups})
    values = np.array(
        [drawn.inertia.tensor.diagonal.x, drawn.rotors[2].motor.fall.time, drawn.servo.damping, drawn.aero.drag.z]
    )
    assert_allclose(values.mean(axis=1), [0.0627958, 0.0942, 0.9, 0.3], rtol=0.01)
    assert_allclose([*values.std(axis=1), drawn.latency.std()], [*deviation, 0.003], rtol=0.05)
    assert_allclose(np.corrcoef(values), correlation, atol=0.05)
    assert_allclose(drawn.inertia.inverse.diagonal.x * values[0], 1, rtol=1e-4)
    assert_allclose(drawn.rotors[2].motor.fall.left, np.exp(-0.01 / values[1]), rtol=1e-4)


def test_thrust_is_less_certain_beyond_the_logged_throttles(table):
    vehicle, drawn = draw(table(), {"throttles": [0.3, 0.6]})
    spreads = [np.ptp(drawn.rotors[0].motor.thrust(spool)) for spool in (0.0, 0.3, 0.45, 0.6, 0.8, 1.0)]
    motor = vehicle.rotors[0].motor
    below, above = (motor.thrust(high) - motor.thrust(low) for low, high in ((0, 0.3), (0.6, 1)))
    assert spreads == pytest.approx([below / 2, 0, 0, 0, above / 4, above / 2], rel=0.01, abs=1e-5)


def test_great_doubt_still_gives_possible_vehicles(table):
    group = {"keys": ["inertia.2", "motor.lag", "latency", "drag.1"], "deviation": [1, 1, 1, 1]}
    _, drawn = draw(table() | {"drag": [0.1] * 3}, {"uncertainty": [group]}, dict(Randomization()))
    assert min(drawn.inertia.tensor.diagonal.y.min(), drawn.rotors[0].motor.rise.time.min()) > 0
    assert min(drawn.latency.min(), drawn.aero.drag.x.min()) == 0


def test_rotors_and_body_conserve_angular_momentum(table):
    racer = table() | {"drag": None, "aero": {"rotor_momentum": 0.004}}
    racer["motor"]["torque_ratio"] = 1e-9
    airframe = Airframe.parse(racer, "test")
    vehicle, spins = (
        Vehicle.of(airframe, 0.002),
        np.array([1 if rotor.spin == "ccw" else -1 for rotor in airframe.rotor]),
    )

    def momentum(flight):
        speeds = np.sqrt([vehicle.rotors[0].motor.thrust(spool) / vehicle.hover_thrust for spool in flight.spools])
        own = (vehicle.inertia.tensor @ flight.body.rates).raised(0.004 * spins @ speeds)
        return [*flight.body.attitude.rotate(own)]

    start = Flight(Body(ZERO, ZERO, LEVEL, Vec(1.0, 0.0, 0.0)), (0.4,) * 4)
    command = Command(tuple(0.4 + 0.2 * spins))
    end = jax.lax.fori_loop(0, 150, lambda _, flight: fly(vehicle, flight, command), start)
    assert end.body.rates.z < -1
    assert_allclose(momentum(end), momentum(start), atol=5e-5)
