"""The box that holds a vehicle, and where it meets a thin wall."""

from __future__ import annotations

from itertools import combinations, product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.airframes.schema import Airframe
from alula.core.errors import InputError
from alula.core.spatial import Vec, at_least
from alula.physics.body import Body
from alula.sensors.shapes import Gates

FLATNESS = 0.3  # a racing quadrotor's height, with its battery, over its width
SIGNS = np.array(list(product((-1.0, 1.0), repeat=3)), np.float32)
CORNERS = SIGNS.T
EDGES = np.array([pair for pair in combinations(SIGNS, 2) if (pair[0] != pair[1]).sum() == 1]).transpose(1, 2, 0)


class Crossings(NamedTuple):
    """Where straight lines meet the wall, in m beyond the slot's edges: negative within it."""

    crosses: Array
    along: Array
    across: Array

    @staticmethod
    def of(slot: Gates, start: Vec, end: Vec) -> Crossings:
        """The points are in the slot's frame."""
        crosses = jnp.not_equal(start.x < 0, end.x < 0)
        place = start + (end - start) * (jnp.abs(start.x) / at_least(jnp.abs(end.x - start.x), 1e-6) * crosses)
        return Crossings(crosses, jnp.abs(place.y) - slot.width / 2, jnp.abs(place.z) - slot.height / 2)

    def clearance(self) -> Array:
        return jnp.where(self.crosses, -jnp.maximum(self.along, self.across), jnp.inf).min()

    def intrusion(self, margin: float, softness: float) -> Array:
        """How far within `margin` of the edges, or beyond them, they are in all."""
        depths = sum(jax.nn.softplus((beyond + margin) / softness) for beyond in (self.along, self.across))
        return jnp.where(self.crosses, depths * softness, 0.0).sum()


class Hull(NamedTuple):
    half: Vec  # of its length, width and height, about the centre of mass

    @staticmethod
    def of(airframe: Airframe, height: float | None) -> Hull:
        """Out to the propellers' tips."""
        if not all(rotor.radius for rotor in airframe.rotors):
            raise InputError(f"{airframe.name}: the gap is sized by the propellers' tips; give motor.radius, in m")
        x, y, z = np.max([np.abs(r.position) + np.array([r.radius, r.radius, 0.0]) for r in airframe.rotors], axis=0)
        return Hull(Vec(x, y, max(z, height / 2 if height else FLATNESS * y)))

    def points(self, slot: Gates, body: Body, signs: np.ndarray = CORNERS) -> Vec:
        """Corners, in the slot's frame."""
        centre = slot.attitude.unrotate(body.position - slot.centre)
        return centre + (slot.attitude.inverse() @ body.attitude).rotate(self.half * Vec(*map(jnp.asarray, signs)))

    def paths(self, slot: Gates, before: Body, after: Body) -> Crossings:
        """Of its corners, in a step."""
        return Crossings.of(slot, self.points(slot, before), self.points(slot, after))

    def clearance(self, slot: Gates, before: Body, after: Body) -> Array:
        """The least room in a step, however long: negative on contact, and infinite away from the wall.

        What the box sweeps out of the wall is a polygon, with vertices where the corners' paths and the box's edges
        cross it. The slot is convex, so it holds the polygon if it holds those. The last step tested the first edges.
        """
        edges = Crossings.of(slot, *(self.points(slot, after, ends) for ends in EDGES))
        return jnp.minimum(edges.clearance(), self.paths(slot, before, after).clearance())
