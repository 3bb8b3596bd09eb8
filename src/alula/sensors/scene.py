"""A scene of solids: rays through it, distances to it, and collisions that no speed can skip."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from alula.core.spatial import Scalar, Vec, at_most, clip
from alula.sensors.shapes import FAR, Boxes, Cylinders, Gates, Nearest, Room, Spheres, Trunks, level, nearer, rows

HALVINGS = 12  # of a step, to find its closest approach: to 0.1 mm in a step of 0.8 m
TRUNKS_AT_ONCE, OTHERS_AT_ONCE = 16, 2  # in one pass over the rays; more would take longer to compile


class Scene(NamedTuple):
    trunks: Trunks | None = None
    cylinders: Cylinders | None = None
    boxes: Boxes | None = None
    spheres: Spheres | None = None
    gates: Gates | None = None
    room: Room | None = None

    def at(self, time: Scalar) -> Scene:
        """With all that moves standing where it is after so many seconds."""

        def moved(solids: Any) -> Any:
            if getattr(solids, "travel", None) is None:
                return solids
            return solids._replace(centre=solids.centre + solids.travel.offset(time), travel=None)

        return Scene(*map(moved, self))

    def cast(self, origin: Vec, directions: Vec) -> Array:
        """How many of its own lengths each ray runs to the first surface, and `FAR` at most. It has no gradient.

        A ray that starts inside a solid does not see that one.
        """
        scene, origin, directions = lax.stop_gradient((self, origin, directions))
        reach = jnp.full(jnp.broadcast_shapes(*map(jnp.shape, directions)), FAR)
        if scene.trunks:
            stretch = 1 / level(directions).norm(1e-9)
            bearings = directions * stretch
            reach = _first(scene.trunks, lambda one: one.hit(origin, bearings), reach, TRUNKS_AT_ONCE)
            reach = jnp.where(reach < FAR, at_most(reach * stretch, FAR), FAR)
        for solids in filter(None, (scene.cylinders, scene.boxes, scene.spheres, scene.gates)):
            reach = _first(solids, lambda one: one.hit(origin, directions), reach, OTHERS_AT_ONCE)
        return at_most(reach, scene.room.hit(origin, directions)) if scene.room else reach

    def surfaces(self, point: Vec) -> Nearest:
        """An entry for each solid, each of a gate's four bars, and each face of the room."""
        parts = [rows(solids.nearest(point)) for solids in filter(None, (*self._convex(), self.room))]
        return jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *parts or [rows(Nearest(FAR, point * 0.0))])

    def distance(self, point: Vec) -> Array:
        """To the nearest surface, and negative inside a solid."""
        return jnp.min(self.surfaces(point).distance)

    def nearest(self, point: Vec) -> Nearest:
        surfaces = self.surfaces(point)
        chosen = jnp.arange(jnp.size(surfaces.distance)) == jnp.argmin(surfaces.distance)
        return jax.tree.map(lambda leaf: jnp.where(chosen, leaf, 0.0).sum(), surfaces)

    def clearance(self, start: Vec, end: Vec, since: Scalar = 0.0, until: Scalar = 0.0) -> Array:
        """The least distance on the straight way between two points, left and reached at these times.

        A vehicle has collided if this is less than its radius.
        """
        least = jnp.asarray(FAR)
        for before, after in zip(self.at(since)._convex(), self.at(until)._convex(), strict=True):
            way = (end - start) - (after.centre - before.centre)  # as each solid sees it
            share = _closest(*lax.stop_gradient((before, start, way)))
            least = at_most(least, jnp.min(before.nearest(start + way * share).distance))
        for point in (start, end) if self.room else ():
            least = at_most(least, Scene(room=self.room).distance(point))
        return least

    def _convex(self) -> list[Any]:
        bars = self.gates.bars() if self.gates else None
        return [solids for solids in (self.trunks, self.cylinders, self.boxes, self.spheres, bars) if solids]


def _first(solids: Any, hit: Callable[[Any], Array], reach: Array, at_once: int) -> Array:
    """A running minimum, which unlike a reduction never stores a number for each ray and solid."""
    return lax.scan(lambda reach, one: (nearer(reach, hit(one)), None), reach, rows(solids), unroll=at_once)[0]


def _closest(solids: Any, start: Vec, way: Vec) -> Array:
    """The share of the way at which each solid is nearest. The distance to a convex one has a single minimum."""
    if isinstance(solids, Trunks | Spheres):
        way = level(way) if isinstance(solids, Trunks) else way
        return clip((solids.centre - start).dot(way) / (way.dot(way) + 1e-12), 0.0, 1.0)

    def halve(share: Array, step: Array) -> tuple[Array, None]:
        receding = solids.nearest(start + way * share).away.dot(way) > 0
        return share + jnp.where(receding, -step, step), None

    middle = jnp.full(jnp.shape(rows(solids).centre.x), 0.5)
    return lax.scan(halve, middle, 0.5 ** jnp.arange(2, HALVINGS + 2))[0]
