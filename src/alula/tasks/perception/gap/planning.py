"""A trajectory through a slot in closed form: two polynomials that meet in it, with the thrust along its short side."""

from math import perm

import jax.numpy as jnp
import numpy as np
from numpy.polynomial.polynomial import polyder

from alula.airframes.schema import GRAVITY
from alula.core.spatial import UP, ZERO, Quat, Scalar, Vec, clip, polynomial, select, total
from alula.physics.body import Body
from alula.pilots.perception.tracker import Planned
from alula.sensors.shapes import Gates

STRETCH = 1.9  # the approach's duration, over that at the passing speed
STOPPING = 1.2  # s
# A row for each of position, velocity and acceleration at 1: the polynomial of least snap that rests at 0.
BASIS = np.linalg.inv([[perm(power, order) for power in range(4, 8)] for order in range(4)]).T[:3]
BASIS = np.pad(BASIS, ((0, 0), (4, 0)))


def through(slot: Gates, start: Vec, speed: Scalar, drag: Scalar, time: Scalar) -> Planned:
    """In the slot the vehicle falls freely along the long side, as in Falanga et al. (2017)."""
    short, velocity = slot.attitude.rotate(UP), Vec(speed, 0.0, 0.0)
    acceleration = (short * (GRAVITY * short.z)).raised(-GRAVITY) - velocity * drag
    approach = STRETCH * (slot.centre.x - start.x) / speed
    stop = slot.centre + velocity * (STOPPING / 2.5) + acceleration * (STOPPING**2 / 16)
    # The way out is a way in, with time running backwards.
    rest, span = select(time < approach, (start, approach), (stop, -STOPPING))
    share = clip(1 + (time - approach) / span, 0.0, 1.0)
    ends = slot.centre - rest, velocity * span, acceleration * span**2

    def derivative(order: int) -> Vec:
        weights = (polynomial(list(map(float, polyder(row, order))), share) for row in BASIS)
        return total(end * weight for end, weight in zip(ends, weights, strict=True)) * span**-order

    position, velocity, acceleration, jerk = map(derivative, range(4))
    force = (acceleration + velocity * drag).raised(GRAVITY)
    axis = force.unit()
    pitch, roll = jnp.arcsin(axis.x), jnp.arctan2(-axis.y, axis.z)
    attitude = Quat.about(Vec(1.0, 0.0, 0.0), roll) @ Quat.about(Vec(0.0, 1.0, 0.0), pitch)
    rates = attitude.unrotate(axis.cross(jerk + acceleration * drag)) * (1 / force.norm())
    rates = rates + ZERO.raised(rates.x * jnp.tan(pitch))
    return Planned(Body(rest + position, velocity, attitude, rates), force.norm())
