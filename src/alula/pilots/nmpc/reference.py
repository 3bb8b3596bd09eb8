"""What to fly over the horizon: the setpoint carried forward, and a way to it from afar."""

from __future__ import annotations

from math import factorial
from typing import NamedTuple

import jax.numpy as jnp

from alula.airframes.schema import GRAVITY
from alula.core.spatial import LEVEL, UP, ZERO, Quat, Scalar, Vec, at_least, at_most, select, total
from alula.core.trig import arctan2
from alula.physics.body import Body
from alula.pilots.geometric import MOST_JERK
from alula.pilots.handling import TOP_SPEED, TOP_YAW_RATE, Handling
from alula.pilots.loops import LEAST_LIFT
from alula.pilots.nmpc.model import same_side
from alula.pilots.pilot import Setpoint

MOST_SNAP, MOST_TURNING = 100.0, 5.0  # m/s⁴, rad/s²
# Errors that are left wholly to the solver: in units of the braking times the square of the delay, and in rad.
NEAR, NEAR_TURN = 10.0, 0.15


class Trend(NamedTuple):
    """The derivatives that a setpoint does not state, from how it changes. One that jumps is taken as zero."""

    acceleration: Vec = ZERO
    jerk: Vec = ZERO
    snap: Vec = ZERO
    rates: Vec = ZERO
    turning: Vec = ZERO  # rad/s²
    known: Scalar = 0.0  # 1 with the last step's setpoint in hand, and 2 with its jerk as well

    def update(self, setpoint: Setpoint, dt: Scalar) -> Trend:
        jerk = (setpoint.acceleration - self.acceleration) * (1 / dt)
        snap = (jerk - self.jerk) * (1 / dt)
        has_jerk = (self.known > 0) & (jerk.norm() < MOST_JERK)
        has_snap = has_jerk & (self.known > 1) & (snap.norm() < MOST_SNAP)
        turning = (setpoint.rates - self.rates) * (1 / dt)
        return Trend(
            acceleration=setpoint.acceleration,
            jerk=select(has_jerk, jerk, ZERO),
            snap=select(has_snap, snap, ZERO),
            rates=setpoint.rates,
            turning=select((self.known > 0) & (turning.norm() < MOST_TURNING), turning, ZERO),
            known=jnp.where(has_jerk, 2.0, 1.0),
        )


class Goal(NamedTuple):
    """A setpoint that moves on with a steady snap and a steady angular acceleration."""

    setpoint: Setpoint
    jerk: Vec
    snap: Vec
    turning: Vec

    @staticmethod
    def of(setpoint: Setpoint, trend: Trend, handling: Handling) -> Goal:
        """Snap takes torque only of a frame that leans. To any other it is a worse guess at the distant future."""
        return Goal(setpoint, trend.jerk, trend.snap if handling.reach is None else ZERO, trend.turning)

    def after(self, time: Scalar) -> Goal:
        def series(first: Vec, *derivatives: Vec) -> Vec:
            terms = (term * (time**order / factorial(order)) for order, term in enumerate(derivatives, start=1))
            return first + total(terms)

        chain, (attitude, rates) = (*self.setpoint[:3], self.jerk, self.snap), self.setpoint[3:]
        position, velocity, acceleration, jerk = (series(*chain[order:]) for order in range(4))
        attitude @= _turn(series(ZERO, rates, self.turning))
        setpoint = Setpoint(position, velocity, acceleration, attitude, series(rates, self.turning))
        return self._replace(setpoint=setpoint, jerk=jerk)

    def reference(self, body: Body, push: Vec, time: Scalar, handling: Handling) -> Body:
        """Where a body should be after `time`, under a disturbance. Both are in the thrust frame."""
        later, jerk, *_ = self.after(time)
        position, velocity = self._travel(body, later, push, time, handling)
        force = later.acceleration - push + Vec(velocity.x, velocity.y, 0.0) * handling.drag
        force = Vec(force.x, force.y, at_least(force.z + GRAVITY, LEAST_LIFT))
        if handling.reach is None:
            attitude, rates = self._lean(body, later, force, time, handling)
            rates += attitude.unrotate(force.cross(jerk) * (1 / force.dot(force)))
        else:
            attitude, rates = self._orient(body, later, force, time, handling)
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
        """The attitude that points the thrust along `force`, with its nose on the way to the goal's, and its yawing."""
        yaw_rate, slip = later.attitude.up().dot(later.rates), body.attitude.rotate(body.rates)
        # The twist about the vertical, unlike the nose's bearing, has a meaning at any tilt but upside down.
        twist = Quat(body.attitude.w, ZERO.raised(body.attitude.v.z + 1e-6)).unit()
        miss = (twist.inverse() @ _heading(self.setpoint.attitude)).log()
        left, closing = _approach(miss, slip.raised(-yaw_rate), NEAR_TURN, handling.yaw_brake, TOP_YAW_RATE, time)
        level = _heading(later.attitude) @ _turn(-left)
        x, y, z = level.unrotate(force)
        pitch, roll = arctan2(x, z), arctan2(-y, jnp.sqrt(x * x + z * z))
        attitude = level @ Quat.about(Vec(0.0, 1.0, 0.0), pitch) @ Quat.about(Vec(1.0, 0.0, 0.0), roll)
        return attitude, attitude.unrotate(closing.raised(yaw_rate))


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
