"""A trajectory of least snap through key poses (Mellinger and Kumar, 2011), planned on the host.

A pose's attitude fixes the direction of the acceleration there, so for given times and thrusts at the poses the spline
is a linear fit. An outer fit chooses those, for a quick flight within the vehicle's limits.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation, Slerp

from alula.airframes.schema import GRAVITY
from alula.core.spatial import Quat, Vec
from alula.physics.body import Body
from alula.pilots.perception.tracker import Planned
from alula.tasks.perception.aerobatics.manoeuvres import MOST_POSES, Manoeuvre

SAMPLES = 256
DEGREE, PIECES = 5, 8  # of the spline; pieces for each pose
WEIGHT = np.array([0.0, 0.0, GRAVITY])
# What counts as large: in m, m/s, m/s² and m/s³ from what is asked, and in m/s⁴ of snap.
TOLERANCES, SNAP = (0.01, 0.01, 0.05, 0.5), 100.0
LEAST_THRUST = 0.35 * GRAVITY
YAW_RATE = 1.5  # rad/s
MISS = 0.12  # m from a pose, beyond which the plan is slowed


class Limits(NamedTuple):
    thrust: float  # m/s²
    rate: float  # rad/s
    twist: float  # rad/s²
    drag: float  # 1/s


class Plan(NamedTuple):
    samples: Planned  # evenly from the start to the last pose
    duration: float
    arrivals: np.ndarray  # s at each pose, and then the last again


@cache
def plan(manoeuvre: Manoeuvre, limits: Limits) -> Plan:
    count, positions, attitudes = len(manoeuvre.pose), manoeuvre.positions, manoeuvre.attitudes
    axes, grid = attitudes.apply([0.0, 0.0, 1.0]), np.linspace(0, 1, SAMPLES)
    yaws = (attitudes[:-1].inv() * attitudes[1:]).as_rotvec()[:, 2]
    knots = np.pad(np.linspace(0, 1, PIECES * count + 1), DEGREE, "edge")
    basis = BSpline(knots, np.eye(len(knots) - DEGREE - 1), DEGREE)
    sampled, ends = [basis(grid, order) for order in range(5)], [basis([0, 1], order) for order in range(1, 4)]

    def fly(free: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The times of the poses and their misses, and the samples of position, velocity and force."""
        times = np.cumsum([0.0, *np.exp(free[:count])])
        span, inner = times[-1], times[1:-1] / times[-1]
        at_poses, firm = basis(times / span), np.array([10.0, *[1.0] * (count - 1), 10.0])[:, None] / TOLERANCES[0]
        force = basis(inner, 2) / span**2 + limits.drag * basis(inner, 1) / span
        rows = [at_poses * firm, force / TOLERANCES[2], sampled[4] / (span**4 * SNAP)]
        rows += [end / (span**order * TOLERANCES[order]) for order, end in enumerate(ends, start=1)]
        wanted = np.vstack([positions * firm, (axes[1:-1] * np.exp(free[count:, None]) - WEIGHT) / TOLERANCES[2]])
        matrix = np.vstack(rows)
        spline = np.linalg.solve(matrix.T @ matrix, matrix[: len(wanted)].T @ wanted)
        position, velocity, acceleration = (sampled[order] @ spline / span**order for order in range(3))
        return times, at_poses @ spline - positions, position, velocity, acceleration + limits.drag * velocity + WEIGHT

    def costs(free: np.ndarray) -> np.ndarray:
        times, misses, _, _, force = fly(free)
        thrust, dt = _length(force), times[-1] / (SAMPLES - 1)
        axis = force / thrust[:, None]
        rates = np.cross(axis[:-1], axis[1:]) / dt
        loads = [thrust / limits.thrust, LEAST_THRUST / thrust, _length(rates) / limits.rate]
        loads += [_length(np.diff(rates, axis=0)) / (dt * limits.twist), _length(misses) / MISS]
        loads += [yaws / (np.diff(times) * YAW_RATE)]
        # The sixth power leaves a load alone until it nears its limit.
        return np.concatenate([times[-1:], *(np.log1p(load**6) * 3 / len(load) ** 0.5 for load in loads)])

    legs = 0.15 + 0.2 * _length(np.diff(positions, axis=0))
    legs[[0, -1]] += 0.6
    first = np.log([*legs, *[GRAVITY] * (count - 1)])
    times, _, position, velocity, force = fly(least_squares(costs, first, ftol=1e-3, max_nfev=60).x)
    turns = _aligned(Slerp(times / times[-1], attitudes)(grid), force)
    rates = (turns[:-1].inv() * turns[1:]).as_rotvec() * (SAMPLES - 1) / times[-1]
    x, y, z, w = _unbroken(turns.as_quat()).T
    rates = np.pad((rates[:-1] + rates[1:]) / 2, ((1, 1), (0, 0)))
    body = Body(Vec(*position.T), Vec(*velocity.T), Quat(w, Vec(x, y, z)), Vec(*rates.T))
    return Plan(Planned._make([body, _length(force)]), times[-1], np.pad(times[1:], (0, MOST_POSES - count), "edge"))


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=1)


def _aligned(guides: Rotation, force: np.ndarray) -> Rotation:
    """The guides, each with the least turn that points its z axis along the force."""
    x, y, z = guides.inv().apply(force).T
    return guides * Rotation.from_quat(np.stack([-y, x, 0 * z, z + _length(force)], axis=1))


def _unbroken(quaternions: np.ndarray) -> np.ndarray:
    """With signs that let neighbours be interpolated."""
    flips = np.where((quaternions[:-1] * quaternions[1:]).sum(1) < 0, -1, 1)
    return quaternions * np.cumprod([1, *flips])[:, None]
