"""Aircraft as traffic: points under an autopilot, in still air. Headings are from the east, to the left."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from alula.airframes.schema import GRAVITY
from alula.core.spatial import Scalar, Vec, at_least, at_most, clip
from alula.core.trig import sincos, wrapped

SLACK = 0.997  # of the zone's height, so that neighbouring levels are apart whatever the rounding


class Limits(NamedTuple):
    bank: Scalar
    acceleration: Scalar
    climb: Scalar

    def turn_rate(self, speed: Scalar) -> Array:
        sine, cosine = sincos(self.bank)
        return GRAVITY * sine / (cosine * speed)


class Zone(NamedTuple):
    """The cylinder round each aircraft that no other may enter."""

    radius: Scalar
    height: Scalar  # above and below


class Clearance(NamedTuple):
    heading: Array
    speed: Array
    height: Array


class Aircraft(NamedTuple):
    position: Vec
    heading: Array
    speed: Array
    climb: Array

    @property
    def velocity(self) -> Vec:
        sine, cosine = sincos(self.heading)
        return Vec(self.speed * cosine, self.speed * sine, self.climb)


def fly(aircraft: Aircraft, clearance: Clearance, limits: Limits, dt: Scalar) -> Aircraft:
    """It turns, changes speed and climbs at its limits until it has met the clearance."""

    def toward(error: Array, rate: Scalar) -> tuple[Array, Array]:
        """The change at the end of the step, and its mean over the step."""
        change = clip(error, -rate * dt, rate * dt)
        return change, change * (1 - abs(change) / (2 * rate * dt))

    turn, mean_turn = toward(wrapped(clearance.heading - aircraft.heading), limits.turn_rate(aircraft.speed))
    gain, mean_gain = toward(clearance.speed - aircraft.speed, limits.acceleration)
    climb = toward(clearance.height - aircraft.position.z, limits.climb)[0] / dt
    mean = Aircraft(aircraft.position, aircraft.heading + mean_turn, aircraft.speed + mean_gain, climb)
    return Aircraft(aircraft.position + mean.velocity * dt, aircraft.heading + turn, aircraft.speed + gain, climb)


def closest(offset: Vec, drift: Vec, earliest: Scalar, latest: Scalar) -> tuple[Array, Vec]:
    """When, between these times, `offset + drift × time` is least as seen from above, and what it then is."""
    time = -(offset.x * drift.x + offset.y * drift.y) / (drift.x**2 + drift.y**2 + 1e-6)
    time = clip(time, earliest, latest)
    return time, offset + drift * time


def level_range(offset: Vec) -> Array:
    return jnp.sqrt(offset.x**2 + offset.y**2 + 1e-8)


def inside(offset: Vec, zone: Zone) -> Array:
    return (level_range(offset) < zone.radius) & (jnp.abs(offset.z) < SLACK * zone.height)


def intrudes(offset: Vec, drift: Vec, zone: Zone) -> Array:
    """Whether an offset is inside the zone at any moment while it moves steadily by `drift`."""
    rise = jnp.where(jnp.abs(drift.z) < 1e-6, 1e-6, drift.z)
    middle, half = -offset.z / rise, SLACK * zone.height / abs(rise)
    first, last = at_least(middle - half, 0.0), at_most(middle + half, 1.0)
    return (first < last) & (level_range(closest(offset, drift, first, last)[1]) < zone.radius)
