"""Solids, in metres and the world frame: where a ray meets one, and how far a point is from it.

Each class holds all of a scene's solids of its kind: a leaf has an entry for each, or is one number for all. A row that
is not needed is put `FAR` away.
"""

from __future__ import annotations

from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.spatial import LEVEL, UP, ZERO, Quat, Scalar, Vec, at_least, at_most, select
from alula.core.trig import sincos

T = TypeVar("T")

FAR = 1e4  # m: beyond every sensor's range


class Travel(NamedTuple):
    """How a solid moves, without turning: steadily, and to and fro."""

    velocity: Vec = ZERO
    sway: Vec = ZERO  # m, to either side
    period: Scalar = 1.0  # s
    phase: Scalar = 0.0  # rad

    def offset(self, time: Scalar) -> Vec:
        return self.velocity * time + self.sway * sincos(2 * np.pi * time / self.period + self.phase)[0]


class Nearest(NamedTuple):
    distance: Scalar  # negative inside
    away: Vec  # the unit vector along which the distance grows

    @property
    def offset(self) -> Vec:
        """From the point to the surface."""
        return self.away * -self.distance


class Span(NamedTuple):
    """The stretch of a ray that lies inside something. There is none unless it enters before it leaves."""

    enters: Array
    leaves: Array

    @staticmethod
    def of_slab(origin: Scalar, direction: Scalar, half: Scalar) -> Span:
        pace = 1 / jnp.where(direction == 0, 1e-20, direction)
        half = jnp.where(pace < 0, -half, half)
        return Span((-half - origin) * pace, (half - origin) * pace)

    @staticmethod
    def of_ball(origin: Vec, direction: Vec, radius: Scalar) -> Span:
        square = direction.dot(direction) + 1e-20
        middle = -origin.dot(direction) / square
        closest = origin + direction * middle
        depth = radius * radius - closest.dot(closest)
        half = jnp.where(depth > 0, jnp.sqrt(at_least(depth, 0.0) / square), -1.0)
        return Span(middle - half, middle + half)

    def __and__(self, other: Span) -> Span:
        return Span(at_least(self.enters, other.enters), at_most(self.leaves, other.leaves))

    @property
    def hit(self) -> Array:
        return jnp.where((self.enters < self.leaves) & (self.enters > 0), self.enters, FAR)


class Trunks(NamedTuple):
    """Upright cylinders without ends, which are several times quicker to draw than `Cylinders`."""

    centre: Vec  # its height does not matter
    radius: Scalar
    travel: Travel | None = None

    def hit(self, origin: Vec, bearing: Vec) -> Array:
        """The level distance along a level unit vector. A miss is NaN or negative."""
        to = self.centre - origin
        along, across = to.x * bearing.x + to.y * bearing.y, to.x * bearing.y - to.y * bearing.x
        return along - jnp.sqrt(self.radius * self.radius - across * across)

    def nearest(self, point: Vec) -> Nearest:
        return _from_ball(level(point - self.centre), self.radius)


class Spheres(NamedTuple):
    centre: Vec
    radius: Scalar
    travel: Travel | None = None

    def hit(self, origin: Vec, direction: Vec) -> Array:
        return Span.of_ball(origin - self.centre, direction, self.radius).hit

    def nearest(self, point: Vec) -> Nearest:
        return _from_ball(point - self.centre, self.radius)


class Cylinders(NamedTuple):
    """With flat ends."""

    centre: Vec
    radius: Scalar
    length: Scalar
    axis: Vec = UP  # a unit vector
    travel: Travel | None = None

    def hit(self, origin: Vec, direction: Vec) -> Array:
        origin, axis = origin - self.centre, self.axis
        side = Span.of_ball(origin.without(axis), direction.without(axis), self.radius)
        return (side & Span.of_slab(origin.dot(axis), direction.dot(axis), self.length / 2)).hit

    def nearest(self, point: Vec) -> Nearest:
        point = point - self.centre
        side, height = _from_ball(point.without(self.axis), self.radius), point.dot(self.axis)
        distance, away = _from_faces(Vec(side.distance, jnp.abs(height) - self.length / 2, -FAR))
        return Nearest(distance, side.away * away.x + self.axis * (away.y * _sign(height)))


class Boxes(NamedTuple):
    centre: Vec
    size: Vec  # from face to face, along its own axes
    attitude: Quat = LEVEL
    travel: Travel | None = None

    def hit(self, origin: Vec, direction: Vec) -> Array:
        origin, direction = _own(self.attitude, origin - self.centre), _own(self.attitude, direction)
        x, y, z = map(Span.of_slab, origin, direction, self.size * 0.5)
        return (x & y & z).hit

    def nearest(self, point: Vec) -> Nearest:
        point = self.attitude.unrotate(point - self.centre)
        distance, away = _from_faces(point.map(jnp.abs) - self.size * 0.5)
        return Nearest(distance, self.attitude.rotate(away * point.map(_sign)))


class Gates(NamedTuple):
    """A frame round a rectangular opening, through which its own x axis runs. With a wide border it is a wall."""

    centre: Vec
    width: Scalar  # of the opening, along its own y axis
    height: Scalar
    attitude: Quat = LEVEL
    border: Scalar = 0.2
    thickness: Scalar = 0.05
    travel: Travel | None = None

    def hit(self, origin: Vec, direction: Vec) -> Array:
        origin, direction = _own(self.attitude, origin - self.centre), _own(self.attitude, direction)
        inner = Vec(self.thickness, self.width, self.height) * 0.5
        x, y, z = map(Span.of_slab, origin, direction, inner)
        _, wide, high = map(Span.of_slab, origin, direction, inner + Vec(0.0, self.border, self.border))
        board, hole = x & wide & high, y & z
        first = at_least(board.enters, 0.0)
        return Span(
            jnp.where((hole.enters < first) & (first < hole.leaves), hole.leaves, board.enters), board.leaves
        ).hit

    def corners(self) -> list[Vec]:
        """Of the opening, as seen when flying through: top left, top right, bottom right, bottom left."""
        return [
            self.centre + self.attitude.rotate(Vec(0.0, left * self.width / 2, up * self.height / 2))
            for left, up in ((1, 1), (-1, 1), (-1, -1), (1, -1))
        ]

    def bars(self) -> Boxes:
        """The left ones of all the gates, then the right, top and bottom ones."""
        gates = jax.tree.map(lambda leaf: jnp.tile(leaf, 4), rows(self))
        left, up = np.repeat([[1.0, -1.0, 0.0, 0.0], [0.0, 0.0, 1.0, -1.0]], len(gates.width) // 4, axis=1)
        place = Vec(0.0, left * (gates.width + gates.border) / 2, up * (gates.height + gates.border) / 2)
        width = jnp.where(left, gates.border, gates.width + 2 * gates.border)
        height = jnp.where(up, gates.border, gates.height + 2 * gates.border)
        centre = gates.centre + gates.attitude.rotate(place)
        return Boxes(centre, Vec(gates.thickness, width, height), gates.attitude, gates.travel)


class Room(NamedTuple):
    """Floor, ceiling and walls, seen from inside. By default there is only the floor."""

    low: Vec = Vec(-FAR, -FAR, 0.0)
    high: Vec = Vec(FAR, FAR, FAR)

    def hit(self, origin: Vec, direction: Vec) -> Array:
        def wall(low: Scalar, high: Scalar, direction: Scalar) -> Array:
            return jnp.where(direction == 0, FAR, jnp.where(direction < 0, low, high) / direction)

        x, y, z = (self.low - origin).map(wall, self.high - origin, direction)
        return at_least(at_most(at_most(x, y), z), 0.0)

    def nearest(self, point: Vec) -> Nearest:
        """Of each of the six faces."""
        inward = np.concatenate([np.eye(3, dtype=np.float32), -np.eye(3, dtype=np.float32)], axis=1)
        return Nearest(jnp.stack([*(point - self.low), *(self.high - point)]), Vec(*inward))


def nearer(reach: Array, hit: Array) -> Array:
    return jnp.where((hit > 0) & (hit < reach), hit, reach)


def rows(solids: T) -> T:
    """With an entry for each solid in every leaf."""
    shape = np.broadcast_shapes((1,), *map(jnp.shape, jax.tree.leaves(solids)))
    return jax.tree.map(lambda leaf: jnp.broadcast_to(jnp.asarray(leaf, float), shape), solids)


def level(vector: Vec) -> Vec:
    return Vec(vector.x, vector.y, 0.0)


def _own(attitude: Quat, vector: Vec) -> Vec:
    """`unrotate` as a matrix, which for many vectors is half the work."""
    return Vec(*(attitude.rotate(axis).dot(vector) for axis in (Vec(1.0, 0.0, 0.0), Vec(0.0, 1.0, 0.0), UP)))


def _sign(value: Scalar) -> Array:
    return jnp.where(value < 0, -1.0, 1.0)


def _from_ball(point: Vec, radius: Scalar) -> Nearest:
    length = point.norm()
    return Nearest(length - radius, point * (1 / length))


def _from_faces(beyond: Vec) -> Nearest:
    """From how far a point lies beyond each of three faces that meet at right angles."""
    most = at_least(at_least(beyond.x, beyond.y), beyond.z)
    face = select(beyond.x == most, Vec(1.0, 0.0, 0.0), select(beyond.y == most, Vec(0.0, 1.0, 0.0), UP))
    outside = _from_ball(beyond.map(lambda part: at_least(part, 0.0)), 0.0)
    return select(most > 1e-4, outside, Nearest(most, face))
