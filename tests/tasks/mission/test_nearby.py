import jax
import jax.numpy as jnp
import numpy as np
import pytest

from alula.core.spatial import Vec
from alula.physics.traffic import Aircraft
from alula.tasks.mission.nearby import ALL_PAIRS, count_pairs, nearest
from alula.tasks.mission.radio import Place

REACH, COUNT = 3.0, 5


def apart(own, other):
    distance = (other.position - own.position).norm()
    return jnp.where(distance < REACH, distance, jnp.inf)


@jax.jit
def search(points, present):
    return nearest(Place(Vec(*points.T)), present, COUNT, REACH, apart)


@pytest.mark.parametrize("count", [3, 2 * ALL_PAIRS])
@pytest.mark.parametrize("layout", ["even", "one heap", "a line", "far from the origin", "beyond the grid"])
def test_no_near_neighbour_is_lost(count, layout):
    rng = np.random.default_rng(0)
    size = {"one heap": [0.5, 0.5, 0.5], "a line": [0.1, count / 8, 0.1]}.get(layout, [count**0.5, count**0.5, 1])
    shift = {"far from the origin": -2e3, "beyond the grid": 3e4}.get(layout, 0)
    points, present = np.float32(rng.uniform(-1, 1, (count, 3)) * size + shift), rng.random(count) < 0.9
    index, found = search(points, present)
    distances = np.linalg.norm(points[:, None] - points, axis=-1)
    distances[~present[:, None] | (distances >= REACH) | np.eye(count, dtype=bool)] = np.inf
    wanted = np.sort(np.pad(distances, ((0, COUNT), (0, 0)), constant_values=np.inf), axis=0)[:COUNT]
    assert (found == np.isfinite(wanted)).all()
    np.testing.assert_allclose(distances[index, np.arange(count)], wanted, rtol=1e-3)


@pytest.mark.parametrize("count", [40, 300])
def test_every_near_pair_is_counted_once(count):
    rng = np.random.default_rng(count)
    places, present = rng.uniform(0, count**0.5, (2, count)).astype(np.float32), rng.random(count) < 0.8
    near = np.hypot(*(places[:, None] - places[..., None])) < 1.5
    things = Aircraft(Vec(*places, 0 * places[0]), *places[[0, 0, 0]])
    counted = count_pairs(things, present, 1.5, lambda one, other: (one.position - other.position).norm() < 1.5)
    assert counted == np.triu(near & present & present[:, None], 1).sum() > count
