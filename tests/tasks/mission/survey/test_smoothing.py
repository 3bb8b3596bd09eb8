import jax
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from alula.pilots.mission.smoothing import Limits, Waypoints, smooth

LIMITS, COUNT = Limits(2.0, 5.0, 3.0), 8


@jax.jit
def sampled(waypoints):
    path = smooth(waypoints, LIMITS)
    return path, *jax.vmap(path.at)(np.linspace(0, 1, 2000) * path.duration)


@given(st.integers(0, 10_000), st.sampled_from([4.0, 30.0, 200.0]))
def test_a_path_keeps_its_limits(seed, size):
    rng = np.random.default_rng(seed)
    points = np.column_stack([rng.uniform(0, size, (COUNT, 2)), np.full(COUNT, 10.0)])
    points[0], points[5] = points[1] * [1, 1, 0], points[4 + seed % 2]
    speeds, waits = rng.uniform(2, 12, COUNT), np.eye(COUNT)[3] * (seed % 3)
    path, positions, velocities = jax.device_get(sampled(Waypoints(points, speeds, waits)))
    dt, lengths = path.duration / 1999, np.linalg.norm(np.diff(points, axis=0), axis=1)

    assert np.abs(path.curvature).max() <= 1 / LIMITS.radius
    assert np.linalg.norm(np.diff(velocities, axis=0), axis=1).max() <= 1.02 * LIMITS.acceleration * dt
    assert np.abs(np.diff(positions, axis=0) - (velocities[1:] + velocities[:-1]) / 2 * dt).max() < dt * dt + 2e-3
    assert positions[[0, -1]] == pytest.approx(points[[0, -1]], abs=1e-2) and np.abs(velocities[-1]).max() < 1e-2
    assert (
        shapely.distance(shapely.LineString(points[:, :2]), shapely.points(positions[:, :2])).max() < LIMITS.cut + 0.01
    )
    # A survey's safety rests on this: it is never slower than stopping at every waypoint.
    assert path.duration <= (lengths / speeds[1:] + speeds[1:] / LIMITS.acceleration).sum() + waits.sum()


def test_a_right_angle_is_rounded_without_a_stop():
    points = np.array([[0, 0, 10], [100, 0, 10], *[[100, 100, 10]] * (COUNT - 2)], float)
    path, _, velocities = sampled(Waypoints(points, np.full(COUNT, 10.0), np.zeros(COUNT)))
    radius = LIMITS.cut / (1 - 0.5**0.5)
    assert path.curvature.max() == pytest.approx(1 / radius, rel=1e-4)
    assert np.linalg.norm(velocities[500:1500], axis=1).min() == pytest.approx((2 * radius) ** 0.5, rel=1e-3)
