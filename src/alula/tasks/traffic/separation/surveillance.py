"""Each aircraft's picture of the few others that threaten it most."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from alula.core.spatial import Scalar, Vec, at_least, at_most, clip
from alula.core.trig import sincos, wrapped
from alula.physics.traffic import SLACK, closest, level_range
from alula.pilots.traffic.picture import HIGHEST, LOOKAHEAD, NEIGHBOURS, SLOWEST, Others, Own, Picture
from alula.tasks.mission.nearby import nearest, pick
from alula.tasks.traffic.separation.flights import Flights, Traffic
from alula.tasks.traffic.separation.settings import Scale

RANGE = 18.0  # radii
ERRORS = 4  # for each aircraft: of its position and velocity, east and north


class Blip(NamedTuple):
    position: Vec
    velocity: Vec


class Pairs(NamedTuple):
    """The truth about each aircraft's neighbours, for the reward."""

    present: Array
    offset: Vec
    drift: Vec
    planned_rise: Scalar


def watch(flights: Flights, traffic: Traffic, scale: Scale, levels: Array, errors: Array) -> tuple[Picture, Pairs]:
    """An aircraft knows its own state exactly, and all the others hear the same wrong report of it."""
    aircraft, leg, flying = traffic.aircraft, flights.leg(traffic.leg), traffic.flying(flights, scale)
    true = Blip(aircraft.position * scale.per_zone, aircraft.velocity * scale.per_zone * scale.time)
    told = Blip(
        true.position + Vec(errors[0], errors[1], 0.0) * (scale.position_error / scale.zone.radius),
        true.velocity + Vec(errors[2], errors[3], 0.0) * (scale.velocity_error / scale.speed),
    )

    def threat(own: Blip, other: Blip) -> Array:
        offset, drift = other.position - own.position, other.velocity - own.velocity
        (time, miss), distance = closest(offset, drift, 0.0, LOOKAHEAD), level_range(offset)
        later = offset.z + LOOKAHEAD * drift.z
        apart = jnp.where(offset.z * later > 0, jnp.minimum(jnp.abs(offset.z), jnp.abs(later)), 0.0)
        counts = (distance < RANGE) & (apart < SLACK + levels * HIGHEST)
        return jnp.where(counts, level_range(miss) + 0.15 * time + 0.1 * distance + at_least(apart - 1, 0.0), jnp.inf)

    other, found = nearest(told, flying, NEIGHBOURS, RANGE, threat)
    present, planned = (found & flying).astype(float), leg.end.z / scale.zone.height
    their_truth, their_report, cooperative, their_plan = pick((true, told, flights.cooperative, planned), other)
    sine, cosine = sincos(aircraft.heading)

    def turned(vector: Vec) -> Vec:
        return Vec(cosine * vector.x + sine * vector.y, cosine * vector.y - sine * vector.x, vector.z) * present

    own = Own(
        aircraft.speed / scale.speed,
        at_most(leg.speed, aircraft.speed / (1 - SLOWEST)) / scale.speed,
        wrapped(aircraft.heading - leg.bearing(aircraft.position, scale.zone)),
        4 / (4 + at_least(leg.ahead(aircraft.position), 0.0) / scale.zone.radius),
        clip(true.position.z - planned, -2.0, 2.0),
        true.velocity.z,
        scale.limits.turn_rate(aircraft.speed) * scale.time,
        levels,
    )
    offset = turned(their_report.position - true.position)
    others = Others(present, offset, turned(their_report.velocity), cooperative * present)
    offset, drift = jax.tree.map(jnp.subtract, their_truth, true)
    blamed = present * (cooperative + flights.cooperative > 0)
    return Picture(own, others), Pairs(blamed, offset, drift, their_plan - planned)
