"""From a wanted velocity to an order for the flight controller, at a mission pilot's slow rate."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from alula.airframes.schema import GRAVITY, Airframe
from alula.core.spatial import UP, ZERO, Scalar, Vec
from alula.pilots.autopilot import AUTOPILOT_RATE, Autopilot
from alula.pilots.guidance import Leaning
from alula.pilots.handling import Handling
from alula.pilots.loops import within_thrust
from alula.pilots.observer import MOST_PUSH
from alula.sensors.estimate import Estimate
from alula.sensors.shapes import level

GAIN = 0.85  # over the delay from a measurement to the acceleration that answers it
PUSH = 1.25  # times the airframe's brake
OBSERVER = 3.0  # 1/s


class Holding(NamedTuple):
    """The loop's memory."""

    velocity: Vec = ZERO
    axis: Vec = UP  # of the thrust
    thrust: Scalar = GRAVITY  # m/s², as last ordered
    disturbance: Vec = ZERO  # m/s²: wind, downwash and a wrong mass
    acceleration: Vec = ZERO  # as last wanted
    engaged: Scalar = 0.0
    recalled: Any = ()  # whatever the pilot above the loop keeps


class VelocityLoop(NamedTuple):
    handling: Handling
    gain: Scalar  # 1/s
    push: Scalar  # m/s², at most
    jerk: Scalar  # m/s³, at most: more would saturate the rotors, and cost height
    blend: Scalar  # of the disturbance observer
    dt: Scalar

    @staticmethod
    def of(airframe: Airframe, dt: float) -> VelocityLoop:
        controller = Autopilot.of(airframe, 1 / AUTOPILOT_RATE).controller
        delay = 1 / controller.gains.tilt + controller.handling.delay + dt / 2
        handling = controller.handling._replace(reach=None)
        push = PUSH * handling.brake
        return VelocityLoop(handling, GAIN / delay, push, push / delay, -np.expm1(-OBSERVER * dt), dt)

    def sense(self, holding: Holding, estimate: Estimate) -> Holding:
        axis = estimate.attitude.rotate(UP)
        drag = level(holding.velocity + estimate.velocity) * (self.handling.drag / 2)
        expected = ((holding.axis + axis) * (holding.thrust / 2)).raised(-GRAVITY) - drag + holding.disturbance
        surprise = ((estimate.velocity - holding.velocity) * (1 / self.dt) - expected) * holding.engaged
        disturbance = (holding.disturbance + surprise * self.blend).limit(MOST_PUSH)
        return holding._replace(velocity=estimate.velocity, axis=axis, disturbance=disturbance, engaged=1.0)

    def order(self, holding: Holding, velocity: Vec) -> tuple[Holding, Leaning]:
        wanted = ((velocity - holding.velocity) * self.gain).limit(self.push)
        wanted = holding.acceleration + (wanted - holding.acceleration).limit(self.jerk * self.dt)
        force = within_thrust(
            wanted + level(holding.velocity) * self.handling.drag - holding.disturbance, self.handling
        )
        # The flight controller makes only that part of the force which lies along the thrust's axis as it turns.
        thrust = (force.dot(holding.axis) + jnp.sqrt(force.dot(force))) / 2
        return holding._replace(thrust=thrust, acceleration=wanted), Leaning(force)
