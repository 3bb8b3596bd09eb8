"""The time-optimal lap of the whole rigid body, by multiple shooting in CasADi, solved by IPOPT.

The model is the flight model's: its rotors with their lags and limits, its inertia and its drag. It has no latency, no
flight controller and no noise.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import casadi
import jax
import numpy as np
from scipy.spatial.transform import Rotation

from alula.airframes.schema import GRAVITY, Airframe
from alula.airframes.statics import analyse
from alula.core.spatial import UP, Quat, Scalar, Vec, total
from alula.physics.vehicle import Vehicle
from alula.pilots.actuators import Actuators
from alula.pilots.perception.race.line import Line, PointMass
from alula.pilots.perception.race.openings import beside, frame_gap, rooms, seen_from
from alula.sensors.shapes import Gates

STEP = 0.04  # s between nodes, on the line from which it starts
SMOOTHING = 2e-3  # s that a second of the largest gap between throttle and spool costs; it settles the free yaw
MOST_ITERATIONS = 600
ROUNDS = 4  # in each of which it also avoids the frames that the last lap ran into
GRAZE = 0.6  # of the clearance, within which a lap has run into a frame
NEAR = 5.0  # m from a gate, within which a node must avoid its frame
BODY = 13  # numbers in a state, before the spools


class Problem(NamedTuple):
    """All that a lap depends on."""

    vehicle: Vehicle
    hover: tuple[Scalar, ...]  # spools
    clearance: float  # m from the centre of mass to the frames and the ground
    line: Line  # the first guess
    point_mass: PointMass

    @staticmethod
    def of(airframe: Airframe, line: Line, clearance: float) -> Problem:
        hover, point_mass = Actuators.of(airframe, analyse(airframe), STEP).hover, PointMass.of(airframe, STEP)
        return Problem(Vehicle.of(airframe, STEP)._replace(doubt=None), hover, clearance, line, point_mass)


def solve(problem: Problem) -> dict[str, np.ndarray]:
    """The `times` and `states` of a `Lap`, which are empty if IPOPT finds none."""
    problem = jax.tree.map(lambda leaf: np.asarray(leaf, float), problem)
    gates = problem.line.gates
    _, firsts = np.unique(np.array([*gates.centre]), axis=1, return_index=True)
    frames = [jax.tree.map(lambda leaf, row=row: float(leaf[row]), gates) for row in firsts]
    avoided: list[Gates] = []
    for _ in range(ROUNDS):
        if not (lap := _solve(problem, avoided)):
            break
        times = np.arange(0.0, lap["times"][-1], STEP / 20)
        path = Vec(*(np.interp(times, lap["times"], axis) for axis in lap["states"].T[:3]))
        if not (hit := [frame for frame in frames if frame_gap(frame, path).min() < GRAZE * problem.clearance]):
            return lap
        if not (new := [frame for frame in hit if frame not in avoided]):
            break
        avoided += new
    return {"times": np.zeros(0), "states": np.zeros(0)}


def _solve(problem: Problem, avoided: list[Gates]) -> dict[str, np.ndarray] | None:
    vehicle, _, clearance, line, _ = problem
    legs = np.diff(line.passes, prepend=0.0)
    counts = np.maximum(np.round(legs / STEP), 4).astype(int)
    times = np.append(0.0, np.repeat(legs / counts, counts).cumsum())
    guess = _guess(problem, times)

    opti: Any = casadi.Opti()
    states, throttles = opti.variable(*guess.shape), opti.variable(len(vehicle.rotors), len(times) - 1)
    steps = opti.variable(1, len(times) - 1)  # one for each node keeps the problem banded
    step = step_function(jax.tree.map(float, vehicle)).map(len(times) - 1)
    opti.subject_to(casadi.vec(states[:, 1:] - step(states[:, :-1], throttles, steps)) == 0)
    opti.subject_to(states[:, 0] == guess[:, 0])
    opti.subject_to(opti.bounded(0, casadi.vec(throttles), 1))
    opti.subject_to(opti.bounded(STEP / 20, steps, 2 * STEP))
    opti.subject_to(states[2, 1:] >= min(clearance, guess[2, 0]))
    within = np.setdiff1d(np.arange(1, len(times) - 1), counts.cumsum())
    opti.subject_to(steps[0, within] == steps[0, within - 1])

    gates, at_gates = jax.tree.map(casadi.DM, line.gates), states[:, counts.cumsum()].T
    crossing, velocity = seen_from(gates, _vector(at_gates, 0)), gates.attitude.unrotate(_vector(at_gates, 3))
    opti.subject_to(crossing.x == 0)
    for room in rooms(gates, crossing, velocity):
        opti.subject_to(room >= clearance)
    for frame in avoided:  # as a round tube, whose gradient leads out of it
        near = np.flatnonzero(np.linalg.norm(guess[:3, 1:].T - [*frame.centre], axis=1) < NEAR + frame.width / 2)
        for places in (states[:3, near + 1], (states[:3, near] + states[:3, near + 1]) / 2):
            outward, through = beside(frame, _vector(places.T, 0))
            opti.subject_to(outward**2 + through**2 >= (frame.border / 2 + clearance) ** 2)
    opti.minimize(casadi.sum2(steps) + SMOOTHING * STEP * casadi.sumsqr(throttles - states[BODY:, :-1]))

    for unknown, first in ((states, guess), (throttles, guess[BODY:, 1:]), (steps, np.diff(times))):
        opti.set_initial(unknown, first)
    options = {"print_level": 0, "sb": "yes", "max_iter": MOST_ITERATIONS, "tol": 1e-5, "mu_init": 1e-4}
    opti.solver("ipopt", {"print_time": False, "detect_simple_bounds": True}, options)
    try:
        solution = opti.solve()
    except RuntimeError:
        return None
    found = solution.value(states)
    thrust = total(_thrusts(vehicle, found[BODY:])) / vehicle.inertia.mass
    return {"times": np.append(0.0, solution.value(steps).cumsum()), "states": np.vstack([found[:BODY], thrust]).T}


class _Airspeed(Vec):
    def norm(self, floor: Any = 1e-6) -> Any:
        return casadi.sqrt(self.dot(self) + floor * floor)


def _vector(columns: Any, first: int) -> Vec:
    return Vec(*(columns[:, first + axis] for axis in range(3)))


def _thrusts(vehicle: Vehicle, spools: Any) -> list[Any]:
    """On a full battery."""
    pack = vehicle.battery
    excess = pack and pack.full - pack.resistance * pack.rotor_current * len(vehicle.rotors) - pack.reference
    return [rotor.motor.thrust(spools[index], excess) for index, rotor in enumerate(vehicle.rotors)]


def _change(vehicle: Vehicle, body: Any, spools: Any) -> Any:
    """The rate of change of position, velocity, attitude and rates."""
    velocity, turn, rates = (_vector(body.T, first) for first in (3, 7, 10))
    attitude, thrusts = Quat(body[6], turn), _thrusts(vehicle, spools)
    pairs = list(zip(vehicle.rotors, thrusts, strict=True))
    wrench = total(rotor.wrench(rotor.axis, thrust) for rotor, thrust in pairs)
    if vehicle.aero:
        discs = [(rotor.axis, ((thrust / vehicle.hover_thrust) ** 2 + 1e-4) ** 0.25) for rotor, thrust in pairs]
        wrench = vehicle.aero.add_to(wrench, _Airspeed(*attitude.unrotate(velocity)), rates, discs)
    acceleration = attitude.rotate(wrench.force * (1 / vehicle.inertia.mass)).raised(-GRAVITY)
    twist = vehicle.inertia.angular_acceleration(rates, wrench.torque)
    return casadi.vertcat(*velocity, *acceleration, *(attitude @ Quat(0.0, rates * 0.5)), *twist)


def step_function(vehicle: Vehicle) -> casadi.Function:
    """Fourth-order Runge-Kutta for the body. The spools are exact, with the shorter of each motor's two lags."""
    count = len(vehicle.rotors)
    state, throttle, dt = casadi.SX.sym("state", BODY + count), casadi.SX.sym("throttle", count), casadi.SX.sym("dt")
    lags = np.array([min(rotor.motor.rise.time, rotor.motor.fall.time) + 1e-6 for rotor in vehicle.rotors])
    body, slopes = state[:BODY], [0.0]
    for share in (0.0, 0.5, 0.5, 1.0):
        spools = throttle + (state[BODY:] - throttle) * casadi.exp(-share * dt / lags)
        slopes.append(_change(vehicle, body + share * dt * slopes[-1], spools))
    body += dt / 6 * (slopes[1] + 2 * slopes[2] + 2 * slopes[3] + slopes[4])
    after = casadi.vertcat(body[:6], body[6:10] / casadi.norm_2(body[6:10]), body[10:], spools)
    return casadi.Function("step", [state, throttle, dt], [after], {"cse": True})


def _guess(problem: Problem, times: np.ndarray) -> np.ndarray:
    """A column for each node: on the line, from a hover that faces the first gate, and never yawing."""
    _, hover, _, line, point_mass = problem
    point = jax.jit(jax.vmap(Line.at, (None, 0)))(line, times)
    position, velocity, force = (np.array([*part], float) for part in (*point[:2], point_mass.force(point)))
    way = line.gates.centre.map(lambda part: np.asarray(part)[0]) - Vec(*position[:, 0])
    attitudes, turns = [Rotation.from_euler("z", np.arctan2(way.y, way.x))], [np.zeros(3)]
    for wanted in force.T[1:]:
        turn = Rotation.align_vectors(attitudes[-1].inv().apply(wanted), [*UP])[0]
        attitudes.append(attitudes[-1] * turn)
        turns.append(turn.as_rotvec())
    rates = np.array(turns).T / np.diff(times, prepend=-1.0)
    load = np.linalg.norm(force, axis=0) / GRAVITY
    spools = np.minimum(np.outer(np.array(hover), np.sqrt(load)), 1.0)
    return np.vstack([position, velocity, Rotation.concatenate(attitudes).as_quat(scalar_first=True).T, rates, spools])
