"""What to fly over the horizon: the setpoint carried forward, and a way to it from afar."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp

from alula.airframes.schema import GRAVITY
from alula.core.spatial import LEVEL, UP, ZERO, Quat, Scalar, Vec, at_least, at_most
from alula.core.trig import arctan2
from alula.physics.body import Body
from alula.pilots.handling import TOP_SPEED, TOP_YAW_RATE, Handling
from alula.pilots.loops import LEAST_LIFT
from alula.pilots.nmpc.model import same_side
from alula.pilots.pilot import Setpoint

NEAR, NEAR_TURN = 10.0, 0.15  # of the way to stop in one delay, and rad: errors that are left wholly to the solver


class Goal(NamedTuple):
    """A setpoint that moves on with a steady jerk and steady rates."""

    setpoint: Setpoint
    jerk: Vec

    @staticmethod
    def of(setpoint: Setpoint, jerk: Vec, latency: Scalar) -> Goal:
        """As it will be when a command arrives."""
        return Goal(Goal(setpoint, jerk).at(latency), jerk)

    def at(self, time: Scalar) -> Setpoint:
        position, velocity, acceleration, attitude, rates = self.setpoint
        return Setpoint(
            position=position + (velocity + (acceleration + self.jerk * (time / 3)) * (time / 2)) * time,
            velocity=velocity + (acceleration + self.jerk * (time / 2)) * time,
            acceleration=acceleration + self.jerk * time,
            attitude=attitude @ _turn(rates * time),
            rates=rates,
        )

    def reference(self, body: Body, push: Vec, time: Scalar, handling: Handling) -> Body:
        """Where a body should be after `time`, under a disturbance. Both are in the thrust frame."""
        later = self.at(time)
        position, velocity = self._travel(body, later, push, time, handling)
        force = later.acceleration - push + Vec(velocity.x, velocity.y, 0.0) * handling.drag
        force = Vec(force.x, force.y, at_least(force.z + GRAVITY, LEAST_LIFT))
        attitude, rates = (self._lean if handling.reach is None else self._orient)(body, later, force, time, handling)
        return Body(position, velocity, same_side(attitude, body.attitude), rates)

    def _travel(self, body: Body, later: Setpoint, push: Vec, time: Scalar, handling: Handling) -> tuple[Vec, Vec]:
        miss, slip = self.setpoint.position - body.position, body.velocity - self.setpoint.velocity
        near = NEAR * handling.brake * handling.delay**2
        left, closing = _approach(miss, slip, near, handling.brake, TOP_SPEED, time)
        position, velocity = later.position - left, later.velocity + closing
        # To fall faster than this it would have to stop its rotors, or turn over.
        sinking = body.velocity.z + (LEAST_LIFT + push.z - GRAVITY) * time
        lowest = body.position.z + (body.velocity.z + sinking) * (time / 2)
        climb = jnp.where(position.z < lowest, at_least(velocity.z, sinking), velocity.z)
        return Vec(position.x, position.y, at_least(position.z, lowest)), Vec(velocity.x, velocity.y, climb)

    def _orient(self, body: Body, later: Setpoint, force: Vec, time: Scalar, handling: Handling) -> tuple[Quat, Vec]:
        """The attitude on the way to the goal's, or the nearest in which the rotors can make `force`, and its rates."""
        assert handling.reach is not None
        miss, slip = (body.attitude.inverse() @ self.setpoint.attitude).log(), body.rates - later.rates
        left, closing = _approach(miss, slip, NEAR_TURN, handling.yaw_brake, handling.turn_rate, time)
        attitude = later.attitude @ _turn(-left)
        tilt, axis = attitude.unrotate(force).tilt()
        return attitude @ Quat.about(axis, at_least(tilt - handling.reach, 0.0)), later.rates + closing

    def _lean(self, body: Body, later: Setpoint, force: Vec, time: Scalar, handling: Handling) -> tuple[Quat, Vec]:
        """The attitude that points the thrust along `force`, with its nose on the way to the goal's, and its rates."""
        yaw_rate, slip = later.attitude.up().dot(later.rates), body.attitude.rotate(body.rates)
        # The twist about the vertical, unlike the nose's bearing, has a meaning at any tilt but upside down.
        twist = Quat(body.attitude.w, ZERO.raised(body.attitude.v.z + 1e-6)).unit()
        miss = (twist.inverse() @ _heading(self.setpoint.attitude)).log()
        left, closing = _approach(miss, slip.raised(-yaw_rate), NEAR_TURN, handling.yaw_brake, TOP_YAW_RATE, time)
        level = _heading(later.attitude) @ _turn(-left)
        x, y, z = level.unrotate(force)
        pitch, roll = arctan2(x, z), arctan2(-y, jnp.sqrt(x * x + z * z))
        attitude = level @ Quat.about(Vec(0.0, 1.0, 0.0), pitch) @ Quat.about(Vec(1.0, 0.0, 0.0), roll)
        return attitude, attitude.unrotate((force.cross(self.jerk) * (1 / force.dot(force)) + closing).raised(yaw_rate))


def _approach(miss: Vec, slip: Vec, near: Scalar, brake: Scalar, top: Scalar, time: Scalar) -> tuple[Vec, Vec]:
    """What is left after `time` of the part of `miss` beyond `near`, and how fast that closes.

    It speeds up from the present `slip`, cruises, and brakes to a stop.
    """
    way, far = miss.unit(), at_least(miss.norm() - near, 0.0)
    stoppable = at_most(jnp.sqrt(2 * brake * far), top)
    start = at_most(at_least(slip.dot(way), 0.0), stoppable)
    peak = at_most(jnp.sqrt(brake * far + start * start / 2), top)
    rising = (peak - start) / brake
    arrival = rising + (far - (peak * peak - start * start / 2) / brake) / (peak + 1e-6) + peak / brake
    early, falling = at_most(time, rising), at_least(arrival - time, 0.0) * brake
    gone = (start + brake * early / 2) * early + peak * (time - early)
    left = jnp.where(falling < peak, falling * falling / (2 * brake), far - gone)
    return way * left, way * at_most(start + brake * early, falling)


def _heading(attitude: Quat) -> Quat:
    return Quat.about(UP, LEVEL.heading_to(attitude))


def _turn(angle: Vec) -> Quat:
    return Quat.about(angle.unit(), angle.norm())
