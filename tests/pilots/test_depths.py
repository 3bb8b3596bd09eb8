from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import alula
from alula.core.spatial import LEVEL, UP, ZERO, Quat, Vec
from alula.core.task import as_arrays
from alula.pilots.features import ERRORS
from alula.pilots.pid import Loop, Terms
from alula.pilots.pilot import Setpoint
from alula.runs.resolving import resolve
from alula.sensors.estimate import Estimate

RECIPES = sorted((Path(__file__).parents[2] / "examples" / "recipes").glob("*.toml"))
REST, HOLD = Estimate(ZERO, ZERO, LEVEL, ZERO), Setpoint(ZERO)


def sized(name, airframe="racer", **settings):
    return resolve("pose", airframe, name, settings=settings).build_interface()


def throttles(interface, action, estimate=REST):
    _, context = interface.observe(interface.reset(), estimate, HOLD)
    return np.array(interface.act(context, np.float32(action))[1].throttle)


@pytest.fixture(scope="module")
def observe_twice():
    interface = as_arrays(sized("residual"))

    @jax.jit
    def observe(inputs, heading):
        turn, memory = Quat.about(UP, heading), interface.reset()
        for row in inputs:
            position, velocity, angle, rates, goal, speed, push, facing = (Vec(*part) for part in row)
            estimate = Estimate(*map(turn.rotate, (position, velocity)), turn @ LEVEL.turned(angle), rates)
            setpoint = Setpoint(*map(turn.rotate, (goal, speed, push)), turn @ LEVEL.turned(facing))
            observation, plan = interface.observe(memory, estimate, setpoint)
            memory = plan.memory
        return observation

    return observe


@given(st.integers(0, 1000), st.floats(-3.0, 3.0))
def test_the_observation_is_the_same_at_any_heading(observe_twice, seed, heading):
    inputs = np.random.default_rng(seed).normal(0, 0.2, (2, 8, 3)).astype("f")
    assert_allclose(observe_twice(inputs, heading), observe_twice(inputs, 0.0), atol=2e-4)


@pytest.mark.parametrize(
    ("name", "climb", "roll"),
    [
        ("rates", [0.3, 0, 0, 0], [0, 0.2, 0, 0]),
        ("attitude", [0, 0, 0.3, 0], [0, -0.2, 0, 0]),
        ("velocity", [0, 0, 0.3, 0], [0, -0.2, 0, 0]),
    ],
)
def test_an_action_commands_its_loop_and_the_outer_loops_are_gone(name, climb, roll):
    interface = sized(name)
    still = throttles(interface, [0, 0, 0, 0])
    assert np.all(throttles(interface, climb) > still + 0.02)
    assert list(throttles(interface, roll) > still) == [False, False, True, True]  # the rotors on the left
    assert_allclose(throttles(interface, [0, 0, 0, 0], REST._replace(position=Vec(1.0, 2.0, 3.0))), still)


def test_a_scheduled_gain_stays_within_its_bound():
    off, full = REST._replace(position=Vec(0.02, 0.0, 0.02)), np.ones(18)
    fixed = sized("residual")
    assert_allclose(throttles(sized("gains", bound=1.0), full, off), throttles(fixed, np.zeros(6), off), atol=1e-6)
    doubled = fixed.tuned(np.float32(full * np.log(2) / 4))
    assert_allclose(throttles(sized("gains", bound=2.0), full, off), throttles(doubled, np.zeros(6), off), atol=1e-6)


def test_the_pids_integral_stands_still_against_a_limit():
    terms, error = Terms((2.0, 2.0), (0.0, 0.0), 30.0), Vec(1.0, 1.0, 1.0)
    loop = Loop().integrate(terms, error, Vec(0.0, 5.0, -5.0), Vec(9.0, 9.0, 0.1), 0.1)
    assert_allclose([*loop.integral], [0.2, 0.0, 0.1])


def test_the_pid_refuses_a_tilt_rotor():
    with pytest.raises(alula.InputError, match="those of beetle tilt"):
        sized("pid", "beetle")


def test_a_distrusted_reading_is_not_acted_on():
    interface, lie = sized("screened"), REST._replace(rates=Vec(5.0, 0.0, 0.0))
    memory, _ = interface.act(interface.observe(interface.reset(), REST, HOLD)[1], np.zeros(4))
    advice, (_, context) = interface.advice(lie, REST), interface.observe(memory, lie, HOLD)
    assert list(advice > 0) == [False, False, False, True]
    believing, taught = (np.array(interface.act(context, each)[1].throttle) for each in (0 * advice, advice))
    assert np.ptp(taught) < 0.2 * np.ptp(believing)


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.stem)
def test_a_recipe_resolves(recipe):
    assert resolve(recipe, trust=True).build_task().actions is not None


@pytest.mark.slow
@pytest.mark.parametrize("airframe", ["crazyflie", "x500", "beetle"])
@pytest.mark.parametrize("interface", ["gains", "velocity", "attitude", "rates"])
def test_every_depth_passes_on_defaults(airframe, interface, tmp_path):
    assert alula.train("pose", airframe, interface=interface, seed=21, settings={"margins": False}, out=tmp_path).passed


def test_fine_sight_magnifies_a_small_error_and_not_a_large_one():
    interface, plain = sized("residual", fine=100.0), sized("residual")

    def gain(metres):
        estimate = REST._replace(position=Vec(0.0, 0.0, metres))
        seen, usual = (each.observe(each.reset(), estimate, HOLD)[0] for each in (interface, plain))
        assert_allclose(seen[:ERRORS], usual[:ERRORS])
        return seen[ERRORS + 2] / usual[2]

    assert gain(1e-4) == pytest.approx(100, rel=0.02) and gain(2.0) < 5
