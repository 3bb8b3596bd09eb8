"""The position and attitude loops. Every error passes through a limit that the airframe's handling sets."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from alula.airframes.schema import GRAVITY
from alula.core.spatial import Quat, Scalar, Vec, at_least, at_most, clip
from alula.pilots.gains import Gains
from alula.pilots.handling import TOP_SPEED, TOP_YAW_RATE, Handling
from alula.pilots.pilot import Setpoint

LEAST_LIFT = 0.4 * GRAVITY  # leaves the rotors turning fast enough to steer
MOST_LEAN = 1.4  # level over upward acceleration: 54°


def approach(distance: Scalar, gain: Scalar, brake: Scalar) -> Array:
    """Speed per unit of distance: `gain` near the goal, and far from it what half of `brake` can stop."""
    return gain * lax.rsqrt(1 + gain * gain * distance / brake)


class Rotation(NamedTuple):
    """In the thrust frame."""

    angle: Vec
    rates: Vec


def position_loop(miss: Vec, gains: Gains, handling: Handling) -> Vec:
    """The velocity at which to close on the setpoint."""
    distance = miss.norm(1e-3)
    level, upward = (approach(distance, gain, handling.brake) for gain in (gains.position, gains.height))
    return (miss * Vec(level, level, upward)).limit(TOP_SPEED)


def velocity_loop(slip: Vec, gains: Gains, handling: Handling) -> Vec:
    """The acceleration that takes the slip out."""
    feedback = (slip * Vec(gains.velocity, gains.velocity, gains.climb)).limit_level(1.5 * handling.brake)
    return Vec(feedback.x, feedback.y, at_most(feedback.z, 2 * handling.brake))


def within_thrust(wanted: Vec, handling: Handling) -> Vec:
    """The force for an acceleration. Height comes first; going sideways gets the thrust that is left."""
    lift = clip(GRAVITY + wanted.z, LEAST_LIFT, GRAVITY + 0.85 * handling.spare)
    side = at_most(jnp.sqrt((GRAVITY + handling.spare) ** 2 - lift * lift), MOST_LEAN * lift)
    return Vec(wanted.x, wanted.y, lift).limit_level(side)


def level_drag(velocity: Vec, gains: Gains) -> Vec:
    return Vec(velocity.x * gains.drag, velocity.y * gains.drag, 0.0)


def lean(attitude: Quat, setpoint: Setpoint, force: Vec, jerk: Vec, gains: Gains, handling: Handling) -> Rotation:
    """Point the thrust along `force`, then the nose along the setpoint's. Vectors are in the thrust frame."""
    size, up = force.norm(), attitude.up()
    tilt, axis = force.tilt()
    heading = attitude.heading_to(setpoint.attitude) * (at_least(force.z, 0.0) / size * at_least(up.z, 0.0)) ** 2
    yaw_rate = heading * approach(jnp.abs(heading), gains.heading, handling.yaw_brake)
    yaw_rate = clip(yaw_rate, -TOP_YAW_RATE, TOP_YAW_RATE) + setpoint.attitude.up().dot(setpoint.rates)
    tilt_rate, lead = tilt * approach(tilt, gains.tilt, handling.turn_brake), gains.lean_rate / GRAVITY
    rates = Vec(axis.x * tilt_rate - jerk.y * lead, axis.y * tilt_rate + jerk.x * lead, yaw_rate)
    return Rotation(Vec(axis.x * tilt, axis.y * tilt, heading), rates)


def orient(attitude: Quat, setpoint: Setpoint, force: Vec, reach: Scalar, gains: Gains, handling: Handling) -> Rotation:
    """Turn to the attitude nearest the setpoint's in which the rotors can make `force`, a world vector."""
    tilt, axis = setpoint.attitude.unrotate(force).tilt()
    error = attitude.inverse() @ setpoint.attitude
    angle = (error @ Quat.about(axis, at_least(tilt - reach, 0.0))).log()
    size = angle.norm(1e-3)
    level, yaw = (approach(size, gains.tilt, handling.turn_brake), approach(size, gains.heading, handling.yaw_brake))
    rates = (angle * Vec(level, level, yaw)).limit(handling.turn_rate)
    return Rotation(angle, rates + error.rotate(setpoint.rates))


def within_reach(force: Vec, reach: Scalar) -> Vec:
    """The nearest force, in the thrust frame, that lies no more than `reach` from its z axis."""
    level = jnp.sqrt(force.x * force.x + force.y * force.y + 1e-8)
    sin, cos = jnp.sin(reach), jnp.cos(reach)
    beyond = at_least(level * cos - force.z * sin, 0.0) * jnp.where(sin > 1e-3, 1.0, 0.0)
    inward = 1 - at_most(beyond * cos / level, 1.0)
    return Vec(force.x * inward, force.y * inward, force.z + beyond * sin)
