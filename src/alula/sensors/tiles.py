"""Trunks in a large image: each tile of pixels is tested against only those that can appear in it."""

from collections.abc import Sequence
from functools import reduce
from operator import and_

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from alula.core.spatial import Scalar, Vec, at_least
from alula.sensors.shapes import FAR, Trunks, level, nearer, rows

TILE = 8  # pixels along a side
WORD = 32  # trunks, each a bit of a tile's list
AT_ONCE = 2  # trunks in one pass over the pixels


def cast_in_tiles(trunks: Trunks, origin: Vec, rays: Vec, corners: Sequence[Vec], limit: Scalar) -> Array:
    """As `Scene.cast`, but exact only up to `limit`.

    Each tile's rays lie between its four corners, whose arrays have a length of 1 along the axes within a tile.
    """
    trunks, origin, rays, corners, limit = lax.stop_gradient((rows(trunks), origin, rays, corners, limit))
    stretch = 1 / level(rays).norm(1e-9)
    bearings = rays * stretch

    def word(reach: Array, some: Trunks) -> tuple[Array, None]:
        def draw(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            reach, waiting = carry
            for _ in range(AT_ONCE):  # a tile that has none left draws the last again
                which = jnp.minimum(lax.population_count(~waiting & (waiting - 1)), WORD - 1)
                one = jax.tree.map(lambda leaf, which=which: leaf.at[which].get(mode="promise_in_bounds"), some)
                reach, waiting = nearer(reach, one.hit(origin, bearings)), waiting & (waiting - 1)
            return reach, waiting

        visible = _may_appear(some, origin, jax.tree.map(lambda leaf: leaf[..., None], corners), limit)
        waiting = jnp.where(visible, 1 << np.arange(WORD, dtype=np.uint32), 0).sum(-1, np.uint32)
        return lax.while_loop(lambda carry: carry[1].any(), draw, (reach, waiting))[0], None

    words = jax.tree.map(lambda leaf: jnp.pad(leaf, (0, -len(leaf) % WORD), mode="edge").reshape(-1, WORD), trunks)
    reach = lax.scan(word, jnp.full(stretch.shape, FAR), words)[0]
    return jnp.where(reach < FAR, reach * stretch, FAR)


def _may_appear(trunks: Trunks, origin: Vec, corners: Sequence[Vec], limit: Scalar) -> Array:
    """Unless it is too far, or all of a tile's corners lie behind it or beyond one of its two tangents."""
    to, radius = level(trunks.centre - origin), trunks.radius
    tangent = jnp.sqrt(at_least(to.dot(to) - radius * radius, 0.0))
    sides = [(ray.dot(to) * radius, ray.cross(to).z * tangent) for ray in corners]
    left, right, behind = (
        reduce(and_, tests)
        for tests in zip(*((across > along, -across > along, along < 0) for along, across in sides), strict=True)
    )
    longest = reduce(jnp.maximum, (level(ray).norm() for ray in corners))
    return ~(left | right | behind) & (to.norm() - radius < limit * longest)
