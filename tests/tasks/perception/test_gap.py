import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import alula
from alula.airframes.files import load_airframe
from alula.core.chance import Dice
from alula.core.spatial import LEVEL, UP, ZERO, Quat, Vec
from alula.physics.body import Body
from alula.runs.resolving import resolve
from alula.sensors.estimate import Estimate
from alula.sensors.shapes import Gates
from alula.tasks.perception.gap.hull import Hull
from alula.tasks.perception.gap.planning import through
from alula.tasks.perception.gap.task import AHEAD, CENTRE, Progress

HULL = Hull.of(load_airframe("racer"), None)
SLOT = Gates(ZERO, 0.654, 0.229, Quat(np.cos(0.5), AHEAD * np.sin(0.5)))  # tilted by 1 rad


@pytest.fixture(scope="module")
def task():
    return resolve("gap").build_task()


def at(x, attitude=LEVEL):
    return Body(AHEAD * x, ZERO, attitude, ZERO)


def test_the_slot_is_narrower_than_the_propellers_tips(task):
    assert np.allclose(list(task.hull.half), [0.0775 + 0.0635, 0.1 + 0.0635, 0.049], atol=1e-4)
    assert task.sides[1] == pytest.approx(0.7 * 0.327)


def test_only_a_tilted_vehicle_fits_however_fast_it_is():
    clearance = jax.jit(lambda attitude, x: HULL.clearance(SLOT, at(-x, attitude), at(x, attitude)))
    for reach in (0.01, 50.0):
        assert clearance(SLOT.attitude, reach) == pytest.approx((0.229 - 0.0981) / 2, abs=1e-4)
        assert clearance(LEVEL, reach) < -0.04


def test_the_clearance_is_that_of_a_cloud_of_points_in_the_hull():
    rng = np.random.default_rng(0)
    turns, starts = Rotation.random(40, rng), rng.uniform(-0.2, 0.2, (40, 3))
    ends, grid = starts + rng.uniform(-0.15, 0.15, (40, 3)), np.linspace(-1, 1, 41)
    cloud = np.stack(np.meshgrid(grid, grid, grid), -1).reshape(-1, 3) * list(HULL.half)

    def swept(start, end, turn):
        before, after = (Body(Vec(*place), ZERO, Quat(turn[3], Vec(*turn[:3])), ZERO) for place in (start, end))
        return jnp.minimum(HULL.clearance(SLOT, before, before), HULL.clearance(SLOT, before, after))

    found, compared = np.asarray(jax.jit(jax.vmap(swept))(starts, ends, turns.as_quat())), 0
    for start, end, turn, clearance in zip(starts, ends, turns, found, strict=True):
        points, path = start + turn.apply(cloud), end - start
        share = np.clip(-points[:, 0] / path[0], 0, 1)
        met = Rotation.from_rotvec([-1, 0, 0]).apply(points + share[:, None] * path)
        met = met[np.abs(met[:, 0]) < 0.002]
        if len(met) > 50 and np.isfinite(clearance):
            compared += 1
            assert clearance == pytest.approx(([0.327, 0.1145] - np.abs(met[:, 1:])).min(), abs=0.012)
    assert compared > 20


def test_success_is_a_clean_passage_and_then_a_steady_vehicle(task):
    def judged(speed, tilt, clearance):
        world = task.reset(jax.random.key(0))
        model = world.state.motion.model
        body = Body(CENTRE + AHEAD, AHEAD * speed, Quat.about(AHEAD, tilt), ZERO)
        motion = world.state.motion._replace(model=model._replace(flight=model.flight._replace(body=body)))
        state = world.state._replace(motion=motion, progress=Progress(clearance))
        outcome = task.judge(world._replace(state=state), state, jnp.zeros(4), jnp.zeros(1))[1]
        return outcome.metrics["success"], outcome.failed

    cases = np.array([[0.5, 0.1, 0.01], [1.5, 0.1, 0.01], [0.5, 0.4, 0.01], [0.5, 0.1, -0.001]])
    success, failed = jax.jit(jax.vmap(judged))(*cases.T)
    assert success.tolist() == [1, 0, 0, 0]
    assert failed.tolist() == [False, False, False, True]


def test_the_student_is_told_the_image_and_no_position_velocity_or_heading(task):
    @jax.jit
    def inputs(key):
        world = task.reset(key)
        estimate, brief = task.sense(world, jnp.zeros(task.noise_size))
        moved = Estimate(UP * 9.0, AHEAD * 5.0, Quat.about(UP, 2.0) @ estimate.attitude, estimate.rates)
        speckled = brief._replace(mask=jnp.zeros_like(brief.mask).at[::5, ::7].set(1.0))
        pairs = (estimate, brief), (moved, brief), (estimate, speckled)
        return [task.interface.observe(world.state.memory, *pair)[0] for pair in pairs]

    usual, elsewhere, blind = inputs(jax.random.key(1))
    assert np.allclose(usual, elsewhere, atol=1e-5)
    assert usual[10] == 1
    assert not np.any(blind[10:])


def test_the_plan_is_flyable_and_lies_along_the_slot(task):
    (slot, start), times = jax.jit(lambda key: task.begin(Dice(key))[0])(jax.random.key(2)), np.linspace(0, 4, 801)
    body, thrust = jax.jit(jax.vmap(lambda time: through(slot, start, 3.0, 0.0, time)))(times)
    position, velocity, axis = (np.array([*each]) for each in (*body[:2], body.attitude.rotate(UP)))
    passing = np.abs(position[0]).argmin()
    assert np.allclose(np.gradient(position, times, axis=1), velocity, atol=0.01)
    assert np.allclose(np.gradient(velocity, times, axis=1), axis * thrust - np.c_[[0, 0, 9.81]], atol=0.1)
    assert np.allclose(position[:, passing], list(CENTRE), atol=0.01)
    assert np.allclose(axis[:, passing], list(slot.attitude.rotate(UP)), atol=0.01)


@pytest.mark.parametrize(
    ("settings", "message"), [({"short_side": 0.25}, "0.098 m high"), ({"least_tilt": 1.2}, "may not exceed")]
)
def test_an_impossible_slot_is_refused(settings, message):
    with pytest.raises(alula.InputError, match=message):
        resolve("gap", settings=settings).build_task()


def test_a_speed_that_the_student_is_not_told_cannot_change():
    with pytest.raises(alula.InputError, match="speed cannot change after training"):
        alula.load("builtin:gap").evaluate(settings={"speed": 6.0})


@pytest.mark.slow
def test_the_bundled_student_and_the_baseline_pass():
    scores = alula.load("builtin:gap").evaluate(seed=2000)
    assert scores.policy.metrics["success"] >= 0.9
    assert scores.baselines["planned"].metrics["success"] >= 0.98
