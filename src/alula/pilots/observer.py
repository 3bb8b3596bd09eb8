"""A disturbance observer, in place of integrators: a distant setpoint cannot wind it up.

The ground can, because its reaction looks like a disturbance. Two signs give it away:

- *held*: the vehicle does not turn though it is asked to. The estimates are dropped.
- *pressed*: it stays put above its setpoint. The estimates stop growing, or they would lean it against the
  friction of its feet until it tips over. The vertical one runs on, so in the air this always ends.
"""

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
STILL_RATE, URGED_RATE = 0.08, 0.2  # rad/s, as measured and as wanted
SLUGGISH = 0.3  # share of the wanted roll and pitch rate below which they count as still too
STILL_SPEED, PROPPED = 0.07, 0.003  # m/s, and m above the setpoint
PATIENCE, PRESSING_TIME = 5.0, 0.4  # over which the signs are averaged, in delays and in s
MOSTLY = 0.65  # the share of that time for which a sign must show
MOST_TWIST = 0.7  # of the authority


class Observer(NamedTuple):
    """Linear terms are in the world frame, angular ones in the thrust frame."""

    disturbance: Acceleration = Acceleration(ZERO, ZERO)
    expected: Acceleration = Acceleration(ZERO, ZERO)  # from the model, delayed by the latency
    velocity: Vec = ZERO
    rates: Vec = ZERO
    stuck: Scalar = 0.0
    pressing: Scalar = 0.0
    running: Scalar = 0.0  # 1 when the last step's measurements are in hand

    @property
    def held(self) -> Array | bool:
        return self.stuck > MOSTLY

    @property
    def pressed(self) -> Array | bool:
        return self.pressing > MOSTLY

    def update(
        self, estimate: Estimate, modelled: Acceleration, gains: Gains, handling: Handling
    ) -> Observer:
        dt, running = handling.dt, self.running > 0
        blend = jnp.where(running, dt / (1.5 * dt + handling.latency), 1.0)
        expected = Acceleration(
            *(old + (new - old) * blend for old, new in zip(self.expected, modelled, strict=True))
        )
        (push, twist), free = self.disturbance, jnp.where(self.pressed, 0.0, dt)
        linear = estimate.velocity - self.velocity - (expected.linear + push) * Vec(free, free, dt)
        angular = estimate.rates - self.rates - (expected.angular + twist) * free
        linear, angular = select(running, (linear, angular), (ZERO, ZERO))
        push += linear * Vec(gains.side_observer, gains.side_observer, gains.lift_observer)
        twist += angular * Vec(gains.tilt_observer, gains.tilt_observer, gains.yaw_observer)

        keep = jnp.where(self.held, 0.5, 1.0)
        push = (push * Vec(keep, keep, 1.0)).limit(MOST_PUSH)
        twist = (twist * keep).map(
            lambda value, most: clip(value, -most, most), handling.authority * MOST_TWIST
        )
        measured = {"velocity": estimate.velocity, "rates": estimate.rates}
        return self._replace(
            disturbance=Acceleration(push, twist), expected=expected, running=1.0, **measured
        )

    def urged(self, miss: Vec, wanted_rates: Vec, handling: Handling) -> Observer:
        """Look for the ground, in how the vehicle answers what the loops ask of it."""
        stuck = (self.rates.dot(self.rates) < STILL_RATE**2) & (
            wanted_rates.dot(wanted_rates) > URGED_RATE**2
        )
        tilting, wanted = (rates.x * rates.x + rates.y * rates.y for rates in (self.rates, wanted_rates))
        stuck |= (tilting < SLUGGISH**2 * wanted) & (wanted > URGED_RATE**2)
        propped = (self.velocity.dot(self.velocity) < STILL_SPEED**2) & (miss.z < -PROPPED)

        def averaged(mean: Scalar, sign: Array | bool, time: Scalar) -> Scalar:
            return mean + (jnp.where(sign, 1.0, 0.0) - mean) * (handling.dt / time)

        return self._replace(
            stuck=averaged(self.stuck, stuck, PATIENCE * handling.delay),
            pressing=averaged(self.pressing, propped, PRESSING_TIME),
        )
