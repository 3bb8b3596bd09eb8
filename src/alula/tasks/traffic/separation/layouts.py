"""Generated traffic, in the zone's radii and the usual speed."""

from __future__ import annotations

from math import ceil, sqrt
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.chance import Dice
from alula.core.spatial import Scalar, Vec, select
from alula.core.trig import arctan2, sincos
from alula.physics.traffic import Aircraft
from alula.tasks.traffic.separation.flights import Flights
from alula.tasks.traffic.separation.settings import Scale

SPEEDS = (0.87, 1.05)
CELL, JITTER, FREE_FLIGHT = 5.0, 0.75, 28.0
APPROACH = 12.0  # that the first of a stream flies before it meets the others
GROUP = 30  # aircraft in one set of routes; more make further sets, side by side


class Draft(NamedTuple):
    """On a straight flight the fix is the exit."""

    start: Vec
    fix: Vec
    exit: Vec
    speed: Array

    def moved(self, shift: Vec) -> Draft:
        return Draft(self.start + shift, self.fix + shift, self.exit + shift, self.speed)

    def flights(self, scale: Scale, cooperative: Array) -> Flights:
        start, fix, exit_ = (
            point.map(lambda values, per: values / per + 0 * self.speed, scale.per_zone).raised(scale.height)
            for point in self[:3]
        )
        speed, way, zeros = self.speed * scale.speed, fix - start, 0 * self.speed
        points = fix.map(lambda *rows: jnp.stack(rows), exit_)
        aircraft = Aircraft(start, arctan2(way.y, way.x), speed, zeros)
        return Flights.of(aircraft, zeros, points, jnp.stack([speed] * 2), cooperative, scale)


def free(dice: Dice, count: int, cell: Scalar = CELL) -> Draft:
    """From the cells of a square, each toward a place in its middle half."""
    side = ceil(sqrt(count))
    column, row = (cell * (index - (side - 1) / 2) for index in jnp.divmod(jnp.arange(count), side))
    start = Vec(column + _between(dice, count, -JITTER, JITTER), row + _between(dice, count, -JITTER, JITTER), 0.0)
    aim = Vec(_between(dice, count, -1, 1), _between(dice, count, -1, 1), 0.0) * (cell * side / 4)
    exit_ = start + (aim - start).unit() * FREE_FLIGHT
    return Draft(start, exit_, exit_, _between(dice, count, *SPEEDS))


def crossing(dice: Dice, count: int) -> Draft:
    """Three streams through one place, from 40° to 140° apart."""
    start, way, speed, origin = _streams(dice, count, np.radians(40), np.radians(140), (2.0, 4.5))
    exit_ = origin + way * 10.0
    return Draft(start, exit_, exit_, speed)


def merging(dice: Dice, count: int) -> Draft:
    """Three streams, from 25° to 60° apart, that join the middle one's route at a fix."""
    start, _, speed, origin = _streams(dice, count, np.radians(25), np.radians(60), (2.0, 8.0))
    return Draft(start, origin, origin + Vec(12.0, 0.0, 0.0), speed)


def ring(dice: Dice, count: int) -> Draft:
    """All meet in the middle, sometimes exactly."""
    disorder, radius = dice.uniform(0.0, 1.0) ** 2, dice.uniform(7.0, 11.0) * max(count / 16, 1)
    way = _heading(2 * np.pi * (jnp.arange(count) + 0.25 * disorder * _between(dice, count, -1, 1)) / count)
    start, exit_ = way * (-radius - disorder * _between(dice, count, 0, 2)), way * dice.uniform(8.0, 14.0)
    return Draft(start, exit_, exit_, 1 + 0.05 * disorder * _between(dice, count, -1, 1))


def wall(dice: Dice, count: int) -> Draft:
    """A line abreast that is barely separated, and one aircraft that comes the other way."""
    gap, lone = 1.002 + 0.6 * dice.uniform(0.0, 1.0) ** 3, np.arange(count) == 0
    line = Vec(0.0, gap * (np.arange(count) - count / 2), 0.0)
    against = _heading(np.pi + 0.6 * dice.uniform() ** 3)
    start = select(lone, Vec(0.0, count / 4 * dice.uniform(), 0.0) - against * dice.uniform(11.0, 17.0), line)
    exit_ = start + select(lone, against, Vec(1.0, 0.0, 0.0)) * dice.uniform(16.0, 24.0)
    return Draft(start, exit_, exit_, jnp.ones(count))


def _streams(dice: Dice, count: int, least: float, most: float, gaps: tuple[float, float]) -> tuple:
    groups, (group, place) = ceil(count / GROUP), np.divmod(np.arange(count), GROUP)
    stream, side = 3 * group + place % 3, place % 3 - 1
    way = _heading(side * _between(dice, 3 * groups, least, most)[stream])
    behind = _between(dice, groups * GROUP, *gaps).reshape(groups, -1, 3).cumsum(1).ravel()[:count]
    east, north = jnp.divmod(group, ceil(sqrt(groups)))
    origin = Vec(east, north, 0.0) * (20.0 * gaps[1])
    return origin - way * (APPROACH - gaps[0] + behind), way, _between(dice, 3 * groups, *SPEEDS)[stream], origin


def _between(dice: Dice, count: int, low: Scalar, high: Scalar) -> Array:
    return low + (high - low) * dice.uniforms(count)


def _heading(angle: Scalar) -> Vec:
    sine, cosine = sincos(angle)
    return Vec(cosine, sine, 0.0)


LAYOUTS = {"free": free, "crossing": crossing, "merging": merging}
