"""A racing line, and where a vehicle is along it.

Rows are looked up by a product with a mask, which batches and exports better than an index.
"""

from __future__ import annotations

from itertools import pairwise
from math import perm
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from alula.airframes.schema import GRAVITY, Airframe
from alula.airframes.statics import analyse
from alula.core.spatial import Scalar, Vec, clip, polynomial
from alula.pilots.handling import Handling
from alula.sensors.shapes import Gates

T = TypeVar("T")

ORDER = 6  # coefficients of a piece
PIECES = 2  # of each leg, from one gate to the next
CATCHING = 0.5  # of its lead or lag that a phase makes up in a step
CRAWL = 3.0  # m/s: where the line is slower, the phase follows the clock more than the vehicle
TOP_PACE = 2.5  # of the phase, over the clock's


class PointMass(NamedTuple):
    """An airframe, as a line is planned for it."""

    thrust: Scalar  # m/s² at most
    drag: Scalar  # 1/s
    body_drag: Scalar  # 1/m
    turn_rate: Scalar  # rad/s at which it can swing its thrust

    @staticmethod
    def of(airframe: Airframe, dt: float) -> PointMass:
        statics = analyse(airframe)
        handling, body_drag = Handling.of(airframe, statics, dt), airframe.aero and airframe.aero.body_drag
        turn_rate = min(0.5 * statics.authority[:2].min() ** 0.5, 0.45 / handling.delay)
        figures = statics.headroom * GRAVITY, handling.drag, np.mean(body_drag or 0.0) / airframe.mass, turn_rate
        return PointMass(*map(float, figures))

    def resistance(self, velocity: Vec) -> Vec:
        """The thrust, in m/s², that holds this velocity."""
        return (velocity * (self.drag + self.body_drag * velocity.norm())).raised(GRAVITY)

    def force(self, point: Point) -> Vec:
        return point.acceleration + self.resistance(point.velocity)


class Point(NamedTuple):
    position: Vec
    velocity: Vec
    acceleration: Vec
    jerk: Vec

    @staticmethod
    def on(coefficients: Array, share: Scalar, duration: Scalar) -> Point:
        """A piece has `ORDER` coefficients for each axis, of the powers of the `share` of it that is gone."""
        values = jnp.unstack(coefficients)

        def derivative(order: int) -> Vec:
            axes = ([values[3 * n + axis] * perm(n, order) for n in range(order, ORDER)] for axis in range(3))
            return Vec(*(polynomial(terms, share) for terms in axes)) * (1 / duration) ** order

        return Point(*map(derivative, range(4)))


class Line(NamedTuple):
    """From rest at the start, through the gates, to rest beyond the last. A *phase* is a time on it."""

    gates: Gates  # a row for each pass
    times: Float[Array, " pieces+1"]
    coefficients: Float[Array, "pieces 18"]

    @property
    def passes(self) -> Float[Array, " passes"]:
        """The phase at each gate."""
        return self.times[PIECES:-1:PIECES]

    def at(self, phase: Scalar) -> Point:
        starts, durations = self.times[:-1], jnp.diff(self.times)
        chosen = _between(self.times[1:-1], phase)
        row = chosen @ jnp.column_stack([starts, durations, self.coefficients])
        return Point.on(row[2:], clip((phase - row[0]) / row[1], 0.0, 1.0), row[1])

    def follow(self, phase: Scalar, position: Vec, dt: Scalar) -> tuple[Array, Point]:
        """The phase of a vehicle a step later, and the line there."""
        point = self.at(phase + dt)
        lead = (position - point.position).dot(point.velocity) / (point.velocity.dot(point.velocity) + CRAWL**2)
        shift = clip(CATCHING * lead, -dt, (TOP_PACE - 1) * dt)
        shifted = (value + change * shift for value, change in pairwise(point))
        return phase + dt + shift, Point._make([*shifted, point.jerk])

    def gate_ahead(self, phase: Scalar, skipped: int = 0) -> tuple[Gates, Array]:
        """The next gate, or a later one, and its phase. Past the last, it stays the last."""
        edges = jnp.concatenate([jnp.full(skipped, -1e9), self.passes])[: len(self.passes) - 1]
        return _row((self.gates, self.passes), _between(edges, phase))

    def gate_nearest(self, phase: Scalar) -> Gates:
        return _row(self.gates, _between((self.passes[1:] + self.passes[:-1]) / 2, phase))

    def gate(self, passed: Scalar) -> Gates:
        """The next, after so many."""
        return _row(self.gates, _between(np.arange(1.0, len(self.passes)), passed))


def _between(edges: Array | np.ndarray, value: Scalar) -> Array:
    """1 for the interval that holds the value, and 0 for the others. The first and last have no outer edge."""
    lower, upper = jnp.append(-1e10, edges), jnp.append(edges, 1e10)
    return jnp.where((lower <= value) & (value < upper), 1.0, 0.0)


def _row(table: T, chosen: Array) -> T:
    leaves, structure = jax.tree.flatten(table)
    return jax.tree.unflatten(structure, jnp.unstack(chosen @ jnp.column_stack(leaves)))
