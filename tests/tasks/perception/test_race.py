from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alula
from alula.core.chance import Dice
from alula.core.spatial import LEVEL, ZERO, Quat, Vec
from alula.physics.body import Body
from alula.physics.flight import Command, Flight, fly
from alula.physics.vehicle import Vehicle
from alula.pilots.perception.race.drift import Detections, Drift
from alula.pilots.perception.race.openings import rooms
from alula.pilots.perception.race.tracker import Lap
from alula.runs.resolving import resolve
from alula.sensors.estimate import Estimate
from alula.sensors.scene import Scene
from alula.sensors.shapes import Gates, Room
from alula.tasks.perception.race import laps
from benchmarks import race as benchmark

# Out through one gate and back through another, with the first one's frame in the way.
HAIRPIN = {
    "gate": [{"position": [0, 0, 1.5], "yaw": 0.0}, {"position": [-3, 0, 3], "yaw": 3.14}],
    "start": [-6, 0, 1.5],
}


@pytest.fixture(scope="module")
def recipe():
    return resolve("race", interface="corners", settings={"scenario": HAIRPIN})


@pytest.fixture(scope="module")
def task(recipe):
    return recipe.build_task()


def test_the_line_runs_from_rest_to_rest_through_the_gates_and_within_the_thrust(task):
    line, vehicle, scene = task.line, task.interface.vehicle, Scene(gates=task.frames, room=Room())

    @jax.jit
    @jax.vmap
    def look(phase):
        point = line.at(phase)
        return point, vehicle.force(point).norm(), scene.distance(point.position)

    phases = np.linspace(0, line.times[-1], 2000)
    point, force, distance = jax.device_get(look(phases))
    positions, velocities = np.array([*point.position]), np.array([*point.velocity])
    np.testing.assert_allclose(np.gradient(positions, phases, axis=1), velocities, atol=0.03)
    np.testing.assert_allclose(
        [*positions[:, 0], *velocities[:, 0], *velocities[:, -1]], [-6, 0, 1.5] + [0] * 6, atol=1e-3
    )
    assert 0.85 < force.max() / vehicle.thrust < 1 and distance.min() > task.radius
    first, second = np.searchsorted(phases, line.passes)
    assert velocities[0, first] > 0 > velocities[0, second]
    assert np.abs(positions[:, [first, second]].T - [[0, 0, 1.5], [-3, 0, 3]]).max() < 0.8 - task.radius


@given(st.floats(-0.5, 0.5), st.floats(-1.0, 1.0))
def test_room_is_the_distance_from_a_slanting_path_to_the_frame(offset, angle):
    gate, way = Gates(ZERO, 1.6, 9.0), Vec(20 * np.cos(angle), 20 * np.sin(angle), 0.0)
    along = np.linspace(-0.1, 0.1, 2001)
    beyond = np.abs(way.x * along) - gate.thickness / 2, 0.8 - np.abs(offset + way.y * along)
    nearest = np.hypot(*np.maximum(beyond, 0))[beyond[1] > -gate.border].min()
    assert min(rooms(gate, Vec(0.0, offset, 0.0), way)) == pytest.approx(nearest, abs=1e-3)


def test_steps_are_judged_along_their_whole_length(task):
    @jax.jit
    def judge(start, end, passed):
        world = task.reset(jnp.zeros(2, jnp.uint32))

        def at(place):
            flight = Flight(Body(Vec(*place), ZERO, LEVEL, ZERO), ())
            motion = world.state.motion._replace(model=world.state.motion.model._replace(flight=flight))
            return world.state._replace(
                steps=10.0, motion=motion, progress=world.state.progress._replace(passed=passed)
            )

        return task.judge(world._replace(state=at(start)), at(end), jnp.zeros(4), jnp.zeros(0))[1].metrics

    def outcome(start, end, passed=0.0):
        metrics = judge(np.float32(start), np.float32(end), passed)
        return int(metrics["passed"]), bool(metrics["crashed"])

    assert outcome([-1, 0.6, 1.5], [1, 0.6, 1.5]) == (1, False)
    assert outcome([-1, 0.63, 1.5], [1, 0.63, 1.5]) == (1, True)  # a rotor's tip
    assert outcome([-1, 1.0, 1.5], [1, 1.0, 1.5]) == (0, True)
    assert outcome([-1, 1.5, 1.5], [1, 1.5, 1.5]) == (0, False)
    assert outcome([1, 0, 1.5], [-1, 0, 1.5]) == (0, False)  # backwards
    assert outcome([-2, 0, 3], [-4, 0, 3]) == (0, False)  # out of order
    assert outcome([-2, 1, 3], [-4, 1, 3]) == (0, True)  # another gate's frame
    assert outcome([5, 5, 1], [5, 5, 0.1]) == (0, True)
    finish = judge(np.float32([-2.5, 0, 3]), np.float32([-4.5, 0, 3]), 1.0)
    assert finish["success"] and finish["time"] == pytest.approx(10.25 * 0.02, abs=1e-4)


def test_the_filter_finds_the_drift_through_a_fallible_detector(task):
    sight, eyes, line = task.sight, task.interface.filter, task.line
    sight = replace(sight, first=sight.first * np.repeat([2, 1], [3, 5]).astype("f"), false=np.float32(0.3))
    eyes = eyes._replace(first=sight.first**2)
    body = Body(Vec(-5.0, 0.3, 1.5), ZERO, Quat(np.cos(0.3), Vec(0.0, np.sin(0.3), 0.0)), ZERO)

    def run(key):
        def step(carry, given):
            (sensed, belief), (steps, noise) = carry, given
            odometry, seen = sensed.drift.applied(Estimate(*body)), sight.detect(sensed, task.frames, steps, noise)
            shuffled = Detections(*(part[::-1] for part in seen[:3]), *seen[3:])
            belief = eyes.update(belief, odometry.velocity, shuffled, [line.gate(0.0), line.gate(1.0)])
            errors = [
                (each.position - body.position).norm() for each in (odometry, Drift.of(belief.mean).applied(odometry))
            ]
            return (sight.step(sensed, body, odometry, 0.02, noise), belief), (*errors, seen.found.sum())

        first = jax.tree.map(jnp.float32, (sight.start(body, Dice(key)), eyes.reset()))
        return jax.lax.scan(step, first, (jnp.arange(200.0), jax.random.normal(key, (200, sight.noise_size))))[1]

    raw, filtered, found = jax.device_get(jax.jit(jax.vmap(run))(jax.random.split(jax.random.key(0), 32)))
    assert raw[:, -1].mean() > 0.6 and filtered[:, -1].mean() < 0.12 and filtered[:, 50:].max() < 0.4
    assert not found[:, :2].any() and not found[:, 1::2].any()  # two steps late, and every other step
    assert np.mean(found[:, 2::2] == 0) == pytest.approx(0.1, abs=0.03)


def test_the_optimal_lap_obeys_the_flight_model_and_grazes_the_frames(recipe, task):
    pytest.importorskip("casadi")
    from alula.tasks.perception.race import optimal

    lap = laps.optimal_lap(recipe.airframe, task.line, task.radius)
    assert 0.75 < lap.times[-1] / task.line.passes[-1] < 0.97
    assert benchmark.clearance(lap, task) == pytest.approx(task.radius, abs=0.03)

    vehicle, rng = Vehicle.of(recipe.airframe, 0.002), np.random.default_rng(0)
    state, throttle = np.append(lap.states[10, :13], rng.uniform(size=4)), rng.uniform(size=4)
    body = Body(Vec(*state[:3]), Vec(*state[3:6]), Quat(state[6], Vec(*state[7:10])), Vec(*state[10:13]))
    after = jax.lax.fori_loop(
        0, 20, lambda _, now: fly(vehicle, now, Command(tuple(throttle))), Flight(body, tuple(state[13:]))
    )
    wanted = optimal.step_function(jax.tree.map(float, vehicle))(state, throttle, 0.04)
    np.testing.assert_allclose(jax.tree.leaves(after), wanted.full().ravel(), rtol=1e-3, atol=0.01)


@pytest.mark.slow
def test_the_optimal_lap_goes_round_a_frame_between_gates():
    pytest.importorskip("casadi")
    recipe = resolve("race", scenario=benchmark.LADDER)
    task = recipe.build_task()
    assert benchmark.clearance(laps.optimal_lap(recipe.airframe, task.line, task.radius), task) > 0.9 * task.radius


def test_a_drift_that_the_pilot_would_not_feel_is_named(caplog):
    resolve("race", settings={"scenario": HAIRPIN, "task.drift.creep": 0.9}).build_task()
    assert "task.drift and task.detector have no effect" in caplog.text


def test_a_lap_is_interpolated_between_its_nodes_and_flown_straight_on():
    states = np.zeros((3, 14))
    states[:, 0], states[:, 3], states[:, 6] = [0, 2, 6], 4, 1
    lap = Lap(np.array([0.0, 1.0, 2.0]), states)
    places = jax.jit(jax.vmap(lambda time: lap.at(time)[0].position.x))(np.array([0, 0.25, 1, 1.5, 2, 2.5]))
    assert places.tolist() == [0, 0.5, 2, 4, 6, 8]


def test_without_casadi_it_says_what_is_left_out(recipe, task, monkeypatch, caplog):
    monkeypatch.setattr(laps, "find_spec", lambda name: None)
    assert task.bounds(recipe.airframe) == task.rivals(recipe.airframe) == {}
    assert caplog.text.count('pip install ".[casadi]"') == 1


@pytest.mark.slow
def test_the_bundled_policies_meet_their_figures():
    pytest.importorskip("casadi")
    scores = alula.load("builtin:race").evaluate(seed=2000)
    assert scores.policy.metrics["success"] >= 0.95
    assert scores.policy.metrics["time"] <= 1.1 * scores.bounds["time-optimal time"]
    assert scores.baselines["nmpc"].metrics["success"] >= 0.85
    scores = alula.load("builtin:race-corners").evaluate(seed=2000, settings={"optimal": False})
    assert scores.policy.metrics["success"] >= 0.9 > 0.2 > scores.baselines["odometry alone"].metrics["success"]


@pytest.mark.slow
def test_another_track_trains_with_the_same_defaults(tmp_path):
    run = alula.train("race", scenario=benchmark.LADDER, settings={"optimal": False}, out=tmp_path)
    assert run.evaluation.policy.metrics["success"] >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize("name", ["race", "race-corners"])
def test_exported_pilots_finish_the_race_and_then_hover(name, compiled):
    pytest.importorskip("onnxruntime")
    from benchmarks.onnx_step import OnnxPilot

    run = alula.load(f"builtin:{name}")
    fly = benchmark.exported_flight(run)
    for step in (compiled(run).step, OnnxPilot(run).step):
        won, gap, speed = fly(step)
        assert won and gap < 0.05 and speed < 0.5
