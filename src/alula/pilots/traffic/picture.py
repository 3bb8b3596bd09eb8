"""What an aircraft knows of itself and the traffic, and what it may be advised.

All is in its own frame, with x along its heading, and in units that make airliners and air taxis alike: the zone's
radius and height, the usual speed, and the time that a radius takes at that speed.
"""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.spatial import Scalar, Vec
from alula.core.trig import sincos

NEIGHBOURS = 8
STEP = 0.25  # between advisories: 10 s for airliners
LOOKAHEAD = 8.0
WIDEST, SLOWEST, HIGHEST = np.pi, 0.15, 1.2  # what an advisory of 1 asks for


class Advisory(NamedTuple):
    """Each is within ±1, and zero leaves the aircraft to its plan."""

    turn: Array  # to the left of the way to the next waypoint
    slowing: Array  # below the planned speed; no aircraft is advised to exceed that
    rise: Array  # above the planned height


class Own(NamedTuple):
    speed: Array
    planned_speed: Array
    off_course: Array  # its heading, left of the way to its waypoint
    nearing: Array  # that waypoint: from 0 far away to 1
    off_height: Array
    climb: Scalar
    turn_rate: Array  # at most
    levels: Array  # whether it may be advised to change height

    @property
    def velocity(self) -> Vec:
        return Vec(self.speed, 0.0, self.climb)

    @property
    def planned_velocity(self) -> Vec:
        sine, cosine = sincos(-self.off_course)
        return Vec(self.planned_speed * cosine, self.planned_speed * sine, self.climb)


class Others(NamedTuple):
    """Each has a value for every neighbour, the greatest threat first, and zeros where there is none."""

    present: Array
    offset: Vec
    velocity: Vec
    cooperative: Array


class Picture(NamedTuple):
    own: Own
    others: Others

    def rows(self) -> Array:
        """A row for each aircraft, from a picture that has them along its last axis."""
        own = jnp.stack(jnp.broadcast_arrays(*self.own))
        return jnp.concatenate([own, *jax.tree.leaves(self.others)]).T

    @staticmethod
    def read(row: Array) -> Picture:
        own, others = jnp.split(row, [len(Own._fields)])
        present, x, y, z, forward, left, up, cooperative = others.reshape(-1, NEIGHBOURS)
        return Picture(Own(*own), Others(present, Vec(x, y, z), Vec(forward, left, up), cooperative))
