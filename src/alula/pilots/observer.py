"""A disturbance observer, in place of integrators: a distant setpoint cannot wind it up."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp

from alula.airframes.schema import GRAVITY
from alula.core.spatial import ZERO, Scalar, Vec, clip, select
from alula.pilots.actuators import Acceleration
from alula.pilots.gains import Gains
from alula.pilots.grounding import Grounding
from alula.pilots.handling import Handling
from alula.sensors.estimate import Estimate

MOST_PUSH = 0.7 * GRAVITY  # m/s²
MOST_TWIST = 0.7  # of the authority


class Observer(NamedTuple):
    """Linear terms are in the world frame, angular ones in the thrust frame."""

    disturbance: Acceleration = Acceleration(ZERO, ZERO)
    expected: Acceleration = Acceleration(ZERO, ZERO)  # from the model, delayed by the latency
    velocity: Vec = ZERO
    rates: Vec = ZERO
    running: Scalar = 0.0  # 1 when the last step's measurements are in hand

    def update(
        self, estimate: Estimate, modelled: Acceleration, grounding: Grounding, gains: Gains, handling: Handling
    ) -> Observer:
        dt, running = handling.dt, self.running > 0
        blend = jnp.where(running, dt / (1.5 * dt + handling.latency), 1.0)
        expected = Acceleration(*(old + (new - old) * blend for old, new in zip(self.expected, modelled, strict=True)))
        (push, twist), free = self.disturbance, jnp.where(grounding.pressed, 0.0, dt)
        linear = estimate.velocity - self.velocity - (expected.linear + push) * Vec(free, free, dt)
        angular = estimate.rates - self.rates - (expected.angular + twist) * free
        linear, angular = select(running, (linear, angular), (ZERO, ZERO))
        push += linear * Vec(gains.side_observer, gains.side_observer, gains.lift_observer)
        twist += angular * Vec(gains.tilt_observer, gains.tilt_observer, gains.yaw_observer)

        keep = jnp.where(grounding.held, 0.5, 1.0)
        push = (push * Vec(keep, keep, jnp.where(grounding.seated, 0.5, 1.0))).limit(MOST_PUSH)
        twist = (twist * keep).map(lambda value, most: clip(value, -most, most), handling.authority * MOST_TWIST)
        return Observer(Acceleration(push, twist), expected, estimate.velocity, estimate.rates, 1.0)
