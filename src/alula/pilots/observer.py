"""A disturbance observer, in place of integrators: a distant setpoint cannot wind it up."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from alula.airframes.schema import GRAVITY
from alula.core.spatial import ZERO, Scalar, Vec, clip, select
from alula.pilots.actuators import Acceleration
from alula.pilots.gains import Gains
from alula.pilots.handling import Handling
from alula.sensors.estimate import Estimate

MOST_PUSH = 0.7 * GRAVITY  # m/s²
STILL, URGED = 0.08, 0.2  # rad/s, as measured and as wanted
PATIENCE = 5.0  # delays for which a vehicle may be still though urged, before it counts as held
FORGETTING = 100.0  # 1/s, while held


class Observer(NamedTuple):
    """Linear terms are in the world frame, angular ones in the thrust frame."""

    disturbance: Acceleration = Acceleration(ZERO, ZERO)
    expected: Acceleration = Acceleration(ZERO, ZERO)  # from the model, delayed by the latency
    velocity: Vec = ZERO
    rates: Vec = ZERO
    stuck: Scalar = 0.0  # s
    running: Scalar = 0.0  # 1 when the last step's measurements are in hand

    def update(self, estimate: Estimate, modelled: Acceleration, gains: Gains, handling: Handling) -> Observer:
        dt, running = handling.dt, self.running > 0
        blend = jnp.where(running, dt / (1.5 * dt + handling.latency), 1.0)
        expected = Acceleration(*(old + (new - old) * blend for old, new in zip(self.expected, modelled, strict=True)))
        push, twist = self.disturbance
        linear = estimate.velocity - self.velocity - (expected.linear + push) * dt
        angular = estimate.rates - self.rates - (expected.angular + twist) * dt
        linear, angular = select(running, (linear, angular), (ZERO, ZERO))
        push += linear * Vec(gains.side_observer, gains.side_observer, gains.lift_observer)
        twist += angular * Vec(gains.tilt_observer, gains.tilt_observer, gains.yaw_observer)

        # The ground's reaction looks like a disturbance, but it will be gone at take-off.
        keep = jnp.where(self.held(handling), 1 / (1 + FORGETTING * dt), 1.0)
        push = (push * Vec(keep, keep, 1.0)).limit(MOST_PUSH)
        twist = (twist * keep).map(lambda value, most: clip(value, -most, most), handling.authority)
        return Observer(Acceleration(push, twist), expected, estimate.velocity, estimate.rates, self.stuck, 1.0)

    def urged(self, wanted_rates: Vec, handling: Handling) -> Observer:
        """Time how long the vehicle has not turned though asked to, as when it stands on a slope."""
        still = self.rates.dot(self.rates) < STILL**2
        urged = wanted_rates.dot(wanted_rates) > URGED**2
        return self._replace(stuck=jnp.where(still & urged, self.stuck + handling.dt, 0.0))

    def held(self, handling: Handling) -> Array | bool:
        return self.stuck > PATIENCE * handling.delay
