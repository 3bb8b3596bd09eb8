"""The quickest line for a point mass: quintic pieces, whose ends and durations L-BFGS moves under penalties."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.spatial import UP, Scalar, Vec, at_least
from alula.pilots.perception.race.line import ORDER, PIECES, Line, Point, PointMass
from alula.pilots.perception.race.openings import frame_distance, rooms, seen_from
from alula.sensors.shapes import Gates

THRUST_SHARE = 0.9  # the rest is for steering
MARGIN = 0.2  # m beyond the vehicle's radius, where the opening has as much to spare
SAMPLES, NEIGHBOURS = 32, 3  # on each piece: the points at which limits are held, and the frames that are avoided
ROUNDS, ITERATIONS = 3, 200  # each round finds the neighbours anew
# Seconds that a squared excess costs: for each second of it, and at a gate.
LIMITS, OBSTACLES, OPENINGS = 15.0, 120.0, 8.0
STOPPING, BRAKING = 0.05, 0.3  # what a second costs after the finish, and one at full thrust
PARKED = 1.0  # m, the least height at which it ends

# From position, velocity and acceleration at both ends of a piece of unit duration to its coefficients.
HERMITE = np.linalg.inv(
    [
        [np.polynomial.Polynomial.basis(power).deriv(order)(end) for power in range(ORDER)]
        for end in (0, 1)
        for order in range(3)
    ]
)


class Problem(NamedTuple):
    """The unknowns are a row for each piece: position, velocity and acceleration at its end, and its log duration."""

    vehicle: PointMass
    radius: Scalar
    start: np.ndarray
    gates: Gates  # a row for each pass
    frames: Gates  # a row for each gate
    scales: np.ndarray  # of the unknowns, in which all matter about alike

    def ends(self, unknowns: Array) -> tuple[Array, Array]:
        """The state at each end of a piece, with those at gates in their planes, and the pieces' durations."""
        rows = unknowns.reshape(self.scales.shape) * self.scales
        states, at_gates = rows[:, :9].reshape(-1, 3, 3), slice(PIECES - 1, -1, PIECES)
        normal = self.gates.attitude.rotate(Vec(1.0, 0.0, 0.0))
        crossings = self.gates.centre + (Vec(*states[at_gates, 0].T) - self.gates.centre).without(normal)
        states = states.at[at_gates, 0].set(jnp.stack([*crossings], 1)).at[-1, 1:].set(0.0)
        return jnp.concatenate([jnp.zeros((1, 3, 3)).at[0, 0].set(self.start), states]), jnp.exp(rows[:, 9])

    def line(self, unknowns: Array) -> Line:
        states, durations = self.ends(unknowns)
        powers = (durations[:, None] ** np.arange(3))[..., None]
        coefficients = jnp.matmul(HERMITE, jnp.concatenate([states[:-1] * powers, states[1:] * powers], 1))
        return Line(self.gates, jnp.append(0.0, durations.cumsum()), coefficients.reshape(-1, 3 * ORDER))

    def cost(self, unknowns: Array, neighbours: Array) -> tuple[Array, Vec]:
        """And the points on each piece."""
        (states, durations), line, vehicle = self.ends(unknowns), self.line(unknowns), self.vehicle
        point = Point.on(line.coefficients.T, (jnp.arange(SAMPLES)[:, None] + 0.5) / SAMPLES, durations)
        force, most = vehicle.force(point).norm(), THRUST_SHARE * vehicle.thrust
        swing = point.jerk.norm() / (vehicle.turn_rate * (force + most) / 2)
        limits = _excess(force / most - 1) + 0.1 * _excess(swing - 1)

        tightest = jnp.minimum(self.gates.width, self.gates.height).min() / 2 - self.radius
        margin = jnp.minimum(MARGIN, tightest / 2)
        near = jax.tree.map(lambda leaf: leaf[neighbours][:, None], self.frames)
        obstacles = _excess(self.radius + 0.8 * margin - frame_distance(near, point.position)).sum(0)
        obstacles += _excess(self.radius + MARGIN - point.position.z)

        position, velocity, _ = (Vec(*part) for part in states[PIECES:-1:PIECES].transpose(1, 2, 0))
        room = rooms(self.gates, seen_from(self.gates, position), self.gates.attitude.unrotate(velocity))
        openings = _excess(self.radius + margin - jnp.array(room)).sum()

        racing = np.arange(len(durations)) < len(durations) - PIECES
        worth = jnp.where(racing, 1.0, STOPPING + BRAKING * (point.acceleration.norm() / most) ** 2)
        cost = durations @ (worth + LIMITS * limits + OBSTACLES * obstacles).mean(0)
        cost += OPENINGS * openings + _excess(PARKED - states[-1, 0, 2])
        return cost, point.position


def plan(vehicle: PointMass, radius: float, start: np.ndarray, gates: Gates, frames: Gates) -> dict[str, Any]:
    """A line's times and coefficients, from rest at `start`.

    `gates` has a row for each pass, and `frames` one for each gate.
    """
    from scipy.optimize import minimize  # it is slow to import

    guess = _guess(vehicle, start, gates)
    durations = np.exp(guess[:, 9:])
    scales = np.hstack([np.repeat([1.0, 2.0, 8.0] / durations ** np.arange(3), 3, axis=1), 0 * durations + 0.15])
    problem = jax.tree.map(np.asarray, Problem(vehicle, radius, start, gates, frames, scales))
    unknowns = (guess / scales).ravel()
    neighbours: np.ndarray = np.zeros((min(np.size(frames.width), NEIGHBOURS), len(guess)), np.int64)

    def objective(unknowns: np.ndarray) -> tuple[float, np.ndarray]:
        (cost, _), gradient, _ = _evaluate(problem, unknowns, neighbours)
        return float(cost), np.asarray(gradient)

    with jax.enable_x64():
        for _ in range(ROUNDS):
            (_, points), _, _ = _evaluate(problem, unknowns, neighbours)
            ways = np.array([*points])[:, None] - np.array([*frames.centre])[..., None, None]
            neighbours = np.linalg.norm(ways, axis=0).min(1).argsort(0)[:NEIGHBOURS]
            options = {"maxiter": ITERATIONS, "ftol": 1e-10}
            unknowns = minimize(objective, unknowns, jac=True, method="L-BFGS-B", options=options).x
        _, times, coefficients = _evaluate(problem, unknowns, neighbours)[2]
        return {"times": np.asarray(times), "coefficients": np.asarray(coefficients)}


# With the multi-output fusion that `configure` turns on, JAX 0.10.1 aborts while it compiles this.
@partial(jax.jit, compiler_options={"xla_disable_hlo_passes": "cpu_multi_output_fusion"})
def _evaluate(problem: Problem, unknowns: Array, neighbours: Array) -> tuple[tuple[Array, Vec], Array, Line]:
    return *jax.value_and_grad(problem.cost, has_aux=True)(unknowns, neighbours), problem.line(unknowns)


def _excess(amount: Scalar) -> Array:
    return jnp.square(at_least(amount, 0.0))


def _guess(vehicle: PointMass, start: np.ndarray, gates: Gates) -> np.ndarray:
    """Squarely through each gate's centre, slowly, on cubic legs that arch, so as to clear a gate that is in line."""
    from scipy.interpolate import CubicHermiteSpline

    normals = np.array([*gates.attitude.rotate(Vec(1.0, 0.0, 0.0))]).T
    centres = np.array([*gates.centre]).T
    places = np.vstack([start, centres, centres[-1] + 5 * normals[-1] + [*UP]])
    lengths = np.linalg.norm(np.diff(places, axis=0), axis=1) + 3.0
    legs = 2 * np.sqrt(lengths / (vehicle.thrust - 9.0))
    speeds = lengths / legs
    velocities = np.vstack([np.zeros(3), normals * np.minimum(speeds[:-1], speeds[1:])[:, None], np.zeros(3)])
    curve = CubicHermiteSpline(np.append(0.0, legs.cumsum()), places, velocities)
    durations = np.repeat(legs / PIECES, PIECES)
    rows = np.column_stack([*(curve(durations.cumsum(), order) for order in range(3)), np.log(durations)])
    rows[np.arange(len(rows)) % PIECES != PIECES - 1, 2] += 0.3
    return rows
