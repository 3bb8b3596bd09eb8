import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from alula.core.chance import Dice
from alula.core.errors import InputError
from alula.core.spatial import LEVEL, UP, ZERO, Vec
from alula.physics.body import Body
from alula.physics.flight import Command, Flight, fly
from alula.physics.servos import Joint
from alula.runs.resolving import changed, resolve
from alula.sensors.estimate import Estimate
from alula.tasks.control.conditions.condition import Moment
from alula.tasks.control.conditions.frame import Folding
from alula.tasks.control.conditions.table import Conditions

HOVER = Flight(Body(ZERO, ZERO, LEVEL, ZERO), (0.5,) * 4)
BEFORE, AFTER = Moment(0.9, HOVER, ZERO), Moment(60.0, HOVER, ZERO)


def task_with(airframe="racer", **conditions):
    return resolve("pose", airframe, settings={"conditions": conditions}).build_task()


def drawn(airframe="racer", seed=0, **condition):
    task = task_with(airframe, **condition)
    (condition,) = task.conditions.values()
    return task.vehicle, condition.draw(task.vehicle, Dice(jax.random.key(seed)))


def thrusts(vehicle):
    return np.array([rotor.motor.thrust(0.5) for rotor in vehicle.rotors])


def test_conditions_switch_on_and_off_and_survive_a_recipe():
    recipe = resolve("pose", settings={"conditions.wind.gusts": "light", "downwash": True})
    assert recipe.task.settings.conditions.wind.gusts == pytest.approx(0.772, abs=1e-3)
    assert list(changed(recipe, {"conditions.downwash": False}).build_task().conditions) == ["wind"]
    assert not resolve("pose").build_task().conditions


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"conditions.stuck_servo": True}, "conditions.stuck_servo: racer has no servo"),
        ({"weak_rotor.number": 5}, "has 4 rotors"),
        ({"cargo.load": 9}, "lifts only"),
        ({"conditions.wind": True, "airframe.drag": [0, 0, 0]}, "has no drag"),
        ({"wind.gusts": "moderat"}, "moderate"),
        ({"morphing.longest": 0.5}, "`shortest` is above"),
        ({"wind.onset": [3, 1]}, "earliest onset first"),
    ],
)
def test_a_condition_that_cannot_apply_says_why(settings, message):
    with pytest.raises(InputError, match=message):
        resolve("pose", "racer", settings=settings).build_task()


def test_moderate_gusts_are_the_standards():
    _, gale = drawn(wind=True)
    assert_allclose([gale.wind.speed, *gale.wind.strength], [13, 2.977, 2.977, 1.543], rtol=1e-3)


def test_onsets_and_rotors_are_drawn_evenly():
    task = task_with(weak_rotor={"left": 0.0, "chance": 0.5})
    draw = jax.jit(jax.vmap(lambda key: task.conditions["weak_rotor"].draw(task.vehicle, Dice(key))))
    effects = draw(jax.random.split(jax.random.key(0), 4000))
    begun = effects.onset[effects.onset < 600]
    assert_allclose([len(begun) / 4000, begun.min(), begun.max()], [0.5, 1, 3], atol=0.03)
    assert_allclose(np.mean(effects.losses, axis=1), 0.25, atol=0.03)


def test_a_rotor_dies_at_its_onset():
    vehicle, loss = drawn(weak_rotor={"left": 0.0, "number": 2})
    assert_allclose(thrusts(loss.vehicle(vehicle, BEFORE)), thrusts(vehicle))
    assert_allclose(thrusts(loss.vehicle(vehicle, AFTER)), thrusts(vehicle) * [1, 0, 1, 1])


def test_cargo_drains():
    vehicle, cargo = drawn(cargo={"load": 0.4, "seconds": 2.0, "onset": [1, 1]})
    masses = [cargo.vehicle(vehicle, Moment(time, HOVER, ZERO)).inertia.mass for time in (0.5, 2.0, 4.0)]
    assert_allclose(masses, np.multiply([1.4, 1.2, 1.0], 0.75), rtol=1e-5)


def test_a_wake_takes_thrust_only_as_it_passes():
    vehicle, wake = drawn(downwash=True)
    times = wake.onset + np.array([2.5, 3.0]) * np.pi / wake.pace
    under, beside = (thrusts(wake.vehicle(vehicle, Moment(time, HOVER, ZERO))) / thrusts(vehicle) for time in times)
    assert under.min() > 0.7 and under.max() < 0.9 and beside.min() > 0.99


def test_a_stuck_servo_stays_while_the_others_turn():
    vehicle, jam = drawn("beetle", stuck_servo={"number": 3})
    flight = HOVER._replace(joints=(Joint(0.2, 3.0),) * 4)
    after = fly(vehicle, *jam.actuators(flight, Command((0.5,) * 4, (1.0,) * 4), AFTER))
    assert [float(joint.angle) > 0.2001 for joint in after.joints] == [True, True, False, True]


def test_one_reading_is_false_for_a_while():
    _, lie = drawn(false_readings={"onset": [1, 1]})
    truth = Estimate(ZERO, ZERO, LEVEL, ZERO)

    def wrong(time):
        position, velocity, attitude, rates, *_ = lie.estimate(truth, Moment(time, HOVER, ZERO))
        return sum(float(error.norm()) > 0.01 for error in (position, velocity, attitude.v, rates))

    assert [wrong(time) for time in (0.5, 1.5, 3.5)] == [0, 1, 0]


@pytest.fixture(scope="module")
def vehicle():
    return task_with().vehicle


@given(st.lists(st.floats(-0.5, 0.5), min_size=4, max_size=4))
def test_a_folded_frame_has_the_inertia_of_its_parts(vehicle, growths):
    def tensor(points, masses):
        return sum(kg * (at @ at * np.eye(3) - np.outer(at, at)) for at, kg in zip(points, masses, strict=True))

    def matrix(of):
        return np.array([[*of.inertia.tensor @ axis] for axis in (Vec(1.0, 0.0, 0.0), Vec(0.0, 1.0, 0.0), UP)])

    folded = Folding(0.0, tuple(growths), 0.03, 1.0).vehicle(vehicle, AFTER)
    before, after = (np.array([[*rotor.position] for rotor in each.rotors]) for each in (vehicle, folded))
    core = -0.03 * after.sum(0) / 0.63  # where the rest of the 0.75 kg must lie
    assert_allclose(after - core, before * np.add(growths, 1)[:, None], atol=1e-6)
    own = matrix(vehicle) - tensor(before, [0.03] * 4)
    assert_allclose(matrix(folded), own + tensor([*after, core], [0.03] * 4 + [0.63]), atol=1e-8)


def test_all_at_once_step_and_tell_the_teacher():
    def seen(task):
        def step(key, noise):
            world = task.reset(key)
            view = task.observe(world, noise)
            task.step(world, view.context, np.zeros(6, np.float32), noise)
            return view.observations

        shapes = jax.eval_shape(step, np.zeros(2, np.uint32), np.zeros(task.noise_size, np.float32))
        return shapes["actor"].size, shapes["teacher"].size

    assert seen(task_with("beetle", **dict.fromkeys(Conditions.model_fields, True))) == (29, 38 + 3 + 3 + 1 + 12 + 24)
