"""Run-time assurance: when the classical pilot takes over, where it flies, and when it hands back."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp

from alula.core.spatial import LEVEL, UP, ZERO, Quat, Scalar, Vec, at_most, select
from alula.physics.body import Body
from alula.pilots.handling import Handling
from alula.pilots.pilot import Setpoint
from alula.pilots.safety.envelope import Envelope

TAKE_OVER, HAND_BACK = 0.5, 0.1  # of a margin
TUMBLING = 12.0  # rad/s
CALM_SPEED, CALM_RATE = 0.5, 1.0  # m/s, rad/s


class Assurance(NamedTuple):
    wait: Scalar = 0.0  # s of calm that the classical pilot still flies for; 0 while the policy flies
    position: Vec = ZERO  # of the refuge
    attitude: Quat = LEVEL

    @property
    def handed_over(self) -> jnp.ndarray:
        return jnp.greater(self.wait, 0)

    @property
    def refuge(self) -> Setpoint:
        return Setpoint(self.position, attitude=self.attitude)

    def update(self, body: Body, envelope: Envelope, handling: Handling, dwell: Scalar) -> Assurance:
        """The body is the thrust frame's. With a `dwell` of zero, the policy flies."""
        intrusion, speed, spin = envelope.intrusion(body), body.velocity.norm(), body.rates.norm()
        calm = (intrusion < HAND_BACK) & (speed < CALM_SPEED) & (spin < CALM_RATE)
        trouble = (intrusion > TAKE_OVER) | (spin > TUMBLING) | (self.handed_over & ~calm)
        wait = jnp.where(trouble, dwell, at_most(self.wait - handling.dt * self.handed_over, dwell))

        stop = envelope.nearest(body.position + body.velocity * (speed / (2 * handling.brake)))
        attitude = body.attitude if envelope.tilt is None else Quat.about(UP, LEVEL.heading_to(body.attitude))
        return Assurance(wait, *select(self.handed_over, (self.position, self.attitude), (stop, attitude)))
