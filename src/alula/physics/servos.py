"""Second-order servos with rate and range limits."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp

from alula.core.spatial import Scalar, clip

SQUARINGS = 8  # good for time constants down to a hundredth of the step


class Joint(NamedTuple):
    angle: Scalar
    rate: Scalar


class Servo(NamedTuple):
    """The linear part is solved exactly over one step, as exp(A dt) = keep·I + carry·A."""

    natural_frequency: Scalar
    damping: Scalar
    rate_limit: Scalar
    low: Scalar
    high: Scalar
    keep: Scalar = 1.0
    carry: Scalar = 0.0

    def discretized(self, dt: Scalar) -> Servo:
        # A² = -friction·A - spring·I keeps every power of A in that form. Unlike the textbook solution,
        # squaring needs no cases for under- and overdamping, so it has a gradient everywhere.
        spring, friction = self.natural_frequency**2, 2 * self.damping * self.natural_frequency
        h = dt / 2**SQUARINGS
        lost = spring * h * h / 2 * (1 - friction * h / 3)  # 1 - keep, which keeps its precision
        carry = h * (1 - friction * h / 2 + (friction * friction - spring) * h * h / 6)
        for _ in range(SQUARINGS):
            lost, carry = (lost * (2 - lost) + spring * carry * carry, carry * (2 - 2 * lost - friction * carry))
        return self._replace(keep=1 - lost, carry=carry)

    def turn(self, joint: Joint, target: Scalar, dt: Scalar) -> Joint:
        spring, friction = self.natural_frequency**2, 2 * self.damping * self.natural_frequency
        error = joint.angle - clip(target, self.low, self.high)
        travel = (self.keep - 1) * error + self.carry * joint.rate
        rate = (self.keep - friction * self.carry) * joint.rate - spring * self.carry * error
        most = self.rate_limit * dt
        free = joint.angle + clip(travel, -most, most)
        angle = clip(free, self.low, self.high)
        return Joint(angle, jnp.where(angle == free, clip(rate, -self.rate_limit, self.rate_limit), 0.0))
