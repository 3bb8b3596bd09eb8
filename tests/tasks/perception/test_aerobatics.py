from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import alula
from alula.core.spatial import UP, ZERO, Quat, Vec
from alula.physics.body import Body
from alula.runs.resolving import resolve
from alula.tasks.perception.aerobatics.manoeuvres import MANOEUVRES
from alula.tasks.perception.aerobatics.task import START, Progress

SPLIT_S = Path(__file__).parents[3] / "examples" / "split_s.toml"


@pytest.fixture(scope="module")
def task():
    return resolve("aerobatics").build_task()


def test_each_plan_passes_its_poses_with_its_thrust_along_the_body(task):
    def errors(which, index):
        time, pose = jnp.asarray(task.plans.arrivals)[which, index], task.pose(which, index)
        (before, _), (body, thrust), (after, _) = (task.planned(which, time + shift) for shift in (-0.02, 0, 0.02))
        force = ((after.velocity - before.velocity) * 25 + body.velocity * (0.25 / 0.75)).raised(9.81)
        turn = (body.attitude.inverse() @ pose.attitude).log()
        return (body.position - pose.position).norm(), turn.norm(), (force - body.attitude.rotate(UP * thrust)).norm()

    miss, turn, force = jax.jit(jax.vmap(errors))(*np.indices((4, 3)).reshape(2, -1))
    assert miss.max() < 0.15
    assert turn.max() < 0.05
    assert force.max() < 0.6


def test_the_reward_comes_only_within_30_cm_and_15_degrees_and_the_end_only_at_rest(task):
    def judged(met, off, turn, speed):
        world = task.reset_near(jax.random.key(0), 2, 1.0)
        pose, model = task.pose(2, met), world.state.motion.model
        attitude = pose.attitude @ Quat.about(Vec(0.6, 0.0, 0.8), jnp.radians(turn))
        body = Body(pose.position.raised(off), UP * speed, attitude, ZERO)
        motion = world.state.motion._replace(model=model._replace(flight=model.flight._replace(body=body)))
        after = world.state._replace(motion=motion, progress=Progress(met, 0.0, 0.4))
        outcome = task.judge(world, after, jnp.zeros(4), jnp.zeros(0))[1]
        return jnp.array([outcome.reward, outcome.ended, outcome.metrics["success"], outcome.metrics["time"] >= 0])

    cases = {
        (1, 0.29, 14, 5): [1, 0, 0, 0],
        (1, 0.31, 0, 5): [0, 0, 0, 0],
        (1, 0.0, 16, 5): [0, 0, 0, 0],
        (1, 1.5, 0, 5): [0, 1, 0, 0],
        (3, 0.0, 0, 0.6): [0, 0, 0, 0],
        (3, 0.0, 0, 0.4): [1, 1, 1, 1],
    }
    assert jax.jit(jax.vmap(judged))(*np.array(list(cases)).T).tolist() == list(cases.values())


def test_the_curriculums_starts_run_from_the_last_pose_to_the_real_start(task):
    def start(remoteness):
        state = task.reset_near(jax.random.key(0), 3, remoteness).state
        return state.progress.met, jnp.stack([*state.body.position - START]), state.body.velocity.norm()

    met, position, speed = jax.jit(jax.vmap(start))(np.linspace(0, 1, 21))
    assert sorted(set(met.tolist())) == [0, 1, 2, 3]
    assert (np.diff(met) <= 0).all()
    assert np.allclose(position[0], [7, 0, 0], atol=0.02)
    assert np.abs(position[-1]).max() < 0.22
    assert speed[-1] < 0.36


def test_a_users_poses_take_the_place_of_the_manoeuvres():
    task = resolve("aerobatics", scenario=SPLIT_S).build_task()
    diving = task.pose(0, 2)
    assert (task.goals, task.counts[0]) == (1, 4)
    assert np.allclose(list(diving.position - START), [3.7, 0, 0.5])
    assert np.allclose(list(diving.attitude.rotate(Vec(1.0, 0.0, 0.0))), [0, 0, -1], atol=1e-3)
    assert np.allclose(list(diving.attitude.rotate(UP)), [-1, 0, 0], atol=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[pose]]\nposition = [0, 0, 1]\nroll = 90", r"pose\[1\].roll.*radians"),
        ("[[pose]]\nposition = [0, 0, 1]\nroll = 3.14", r"pose\[1\] is 3.14 rad.*put another between"),
        ("[[pose]]\nposition = [0, 0, 1]\nroll = 6.283", r"pose\[1\]: its roll grows by over half a turn"),
        ("[[pose]]\nposition = [30, 0, 1]", r"pose\[1\] is 30 m"),
        ("[[pose]]\nposition = [0, 0, 1]\npitch = 1", "must be level"),
        ("[[pose]]\nposition = [0, 1]", "three numbers"),
        ("[[poses]]\nposition = [0, 0, 1]", "did you mean 'pose'"),
    ],
)
def test_bad_poses_are_refused_with_the_cause(text, message, tmp_path):
    (path := tmp_path / "poses.toml").write_text(text)
    with pytest.raises(alula.InputError, match=message):
        resolve("aerobatics", scenario=path)


def test_a_single_pose_is_a_manoeuvre():
    task = resolve("aerobatics", settings={"scenario": {"pose": [{"position": [2, 0, 0], "yaw": 1}]}}).build_task()
    assert task.plans.samples.body.position.x[0, -1] == pytest.approx(2, abs=0.01)


def test_a_turn_on_the_spot_is_given_time():
    task = resolve("aerobatics", settings={"scenario": {"pose": [{"position": [0, 0, 0], "yaw": 2.5}]}}).build_task()
    assert 1 < task.plans.duration[0] < 3


def test_an_unknown_manoeuvre_is_named():
    with pytest.raises(alula.InputError, match="did you mean 'power-loop'"):
        resolve("aerobatics", settings={"manoeuvres": "power_loop"})


@pytest.mark.slow
@pytest.mark.parametrize("name", MANOEUVRES)
def test_the_bundled_policy_flies_each_manoeuvre(name):
    scores = alula.load("builtin:aerobatics").evaluate(seed=2000, settings={"manoeuvres": name})
    assert scores.policy.metrics["success"] >= 0.95
    assert scores.baselines["planned"].metrics["success"] >= 0.8
