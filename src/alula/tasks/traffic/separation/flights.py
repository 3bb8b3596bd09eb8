"""Flight plans, and how far along them the traffic is. Every array has the aircraft along its last axis."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.spatial import Scalar, Vec, at_least, at_most, select
from alula.core.trig import arctan2
from alula.physics.traffic import Aircraft, Zone, inside, intrudes, level_range
from alula.tasks.mission.nearby import count_pairs
from alula.tasks.traffic.separation.settings import Scale

AIM = 1.5  # radii ahead at least, so that an aircraft abeam its waypoint does not turn square to the leg


class Leg(NamedTuple):
    end: Vec
    direction: Vec  # level
    speed: Array
    lead: Array  # how far before its end the next one begins
    due: Array  # the planned time at its end

    def ahead(self, position: Vec) -> Scalar:
        return (self.end - position).dot(self.direction)

    def bearing(self, position: Vec, zone: Zone) -> Array:
        way = self.end - position + self.direction * at_least(AIM * zone.radius - self.ahead(position), 0.0)
        return arctan2(way.y, way.x)

    def aside(self, position: Vec) -> Array:
        return jnp.abs((self.end - position).cross(self.direction).z)

    def delay(self, position: Vec, time: Scalar) -> Array:
        """If it now flew straight to the end. One that has passed it to a side is charged that distance too."""
        ahead = self.ahead(position)
        left = jnp.where(ahead > 0, level_range(self.end - position), ahead + self.aside(position))
        return time + left / self.speed - self.due


class Flights(NamedTuple):
    start: Aircraft
    enters: Array  # s
    legs: Leg  # a row for each, of which the last is repeated to pad
    last: Array
    cooperative: Array

    @staticmethod
    def of(start: Aircraft, enters: Array, points: Vec, speeds: Array, cooperative: Array, scale: Scale) -> Flights:
        """`points` has a row for each waypoint. One that is the same as the one before is padding."""
        ways = points.map(lambda rows, first: jnp.diff(rows, axis=0, prepend=first[None]), start.position)
        lengths = level_range(ways)
        direction, real = Vec(ways.x / lengths, ways.y / lengths, 0 * lengths), lengths > 1e-3
        straightness = direction.dot(direction.map(lambda rows: jnp.roll(rows, -1, 0)))
        turning = jnp.sqrt(at_least(1 - straightness, 0.0) / at_least(1 + straightness, 0.5))  # tan of half the turn
        last = at_least(real.sum(0) - 1, 0)
        lead = (jnp.arange(len(speeds))[:, None] < last) * speeds / scale.limits.turn_rate(speeds) * turning
        legs = Leg(points, direction, speeds, at_most(lead, lengths / 2), enters + jnp.cumsum(lengths / speeds, 0))
        return Flights(start, enters, legs, last, cooperative)

    def leg(self, index: Array) -> Leg:
        chosen = np.arange(len(self.legs.speed))[:, None] == index
        return jax.tree.map(lambda rows: jnp.where(chosen, rows, 0.0).sum(0), self.legs)


class Traffic(NamedTuple):
    aircraft: Aircraft
    time: Array
    leg: Array
    gone: Array
    seen: Array  # whether it has been in the air yet
    delay: Array  # of each, so far
    owed: Array  # of that, for the distances by which it missed earlier waypoints, so that no short cut pays
    losses: Array  # the times that a pair has come too close

    @staticmethod
    def at_start(flights: Flights) -> Traffic:
        zero, zeros = jnp.zeros(()), jnp.zeros_like(flights.enters)
        return Traffic(flights.start, zero, zeros, zeros > 0, zeros > 0, zeros, zeros, zero)

    def flying(self, flights: Flights, scale: Scale) -> Array:
        return ~self.gone & (self.time > flights.enters - scale.dt / 100)

    def moved(self, flights: Flights, aircraft: Aircraft, dt: Scalar, scale: Scale) -> Traffic:
        """After those that are flying have gone straight to these places."""
        flying, leg, time = self.flying(flights, scale), flights.leg(self.leg), self.time + dt
        aircraft = select(flying, aircraft, self.aircraft)
        passed, final = flying & (leg.ahead(aircraft.position) <= leg.lead), self.leg >= flights.last
        tracks = _Track(self.aircraft.position, aircraft.position, self.seen, flights.cooperative)
        reach = scale.zone.radius + 2 * dt * jnp.where(flying, aircraft.speed, 0.0).max()
        losses = count_pairs(tracks, flying, reach, lambda one, other: _loses(one, other, scale.zone))
        delay = jnp.where(flying, self.owed + leg.delay(aircraft.position, time), self.delay)
        owed = self.owed + (passed & ~final) * leg.aside(aircraft.position) / leg.speed
        gone, leg_after = self.gone | passed & final, self.leg + (passed & ~final)
        return Traffic(aircraft, time, leg_after, gone, self.seen | flying, delay, owed, self.losses + losses)

    def metrics(self) -> dict[str, Array]:
        return {
            "success": self.losses == 0,
            "losses": self.losses,
            "delay": self.delay.mean(),
            "arrived": self.gone.mean(),
        }


class _Track(NamedTuple):
    position: Vec
    after: Vec
    seen: Array
    cooperative: Array


def _loses(one: _Track, other: _Track, zone: Zone) -> Array:
    """Two that both follow no advisories are nobody's loss."""
    offset = other.position - one.position
    already = inside(offset, zone) & (one.seen * other.seen > 0)
    return (
        intrudes(offset, other.after - one.after - offset, zone) & ~already & (one.cooperative + other.cooperative > 0)
    )
