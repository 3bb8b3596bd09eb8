"""Keeping the joints of a vehicle that can turn right over away from their stops.

A joint that goes the long way round takes a second, in which its rotor carries nothing. So where the short way to an
attitude would wind a joint past its stop, the body turns back upright, and sets out again from there.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from alula.airframes.schema import Airframe
from alula.airframes.statics import Statics
from alula.core.spatial import UP, ZERO, Quat, Scalar, Vec, at_least, select, total
from alula.core.trig import sincos
from alula.pilots.actuators import Drive
from alula.pilots.pilot import Setpoint

CLEARANCE = 0.29  # rad from its stop beyond which no attitude may need a joint
WOUND = 2.4  # rad: a joint beyond this has a say in the route
SAY = 0.28  # of the pull towards upright, for each rad² beyond
PATIENCE = 1.2  # 1/rad²: how much the body slows for joints that lag their targets
FIRM = 0.28  # of its share in hover: with less to carry beyond the limit, a rotor may as well point elsewhere
UPRIGHT, ALIGNED = 0.7, 0.97  # cosines of the tilt, and of half the turn, within which the body sets out again


class Winding(NamedTuple):
    shares: tuple[tuple[Vec, Vec], ...]  # of a force, for each tilting rotor: along its axis and across, 1 in hover
    limit: Scalar

    @staticmethod
    def of(airframe: Airframe, statics: Statics) -> Winding | None:
        """`None` unless the joints can pass upside down both ways."""
        limit = min(-airframe.servo.range[0], airframe.servo.range[1]) - CLEARANCE if airframe.servo else 0.0
        if limit < np.pi or statics.reach < 3:
            return None
        tilting = [index for index, rotor in enumerate(airframe.rotor) if rotor.tilt_axis]
        pairs = zip(statics.mix[tilting, :3], statics.mix[len(airframe.rotor) :, :3], strict=True)
        return Winding(tuple((Vec(*along / along[2]), Vec(*across / along[2])) for along, across in pairs), limit)

    def route(
        self, returning: Any, drives: Sequence[Drive], attitude: Quat, setpoint: Setpoint
    ) -> tuple[Array, Setpoint]:
        """Whether the body is now on its way back, and the setpoint to turn to."""
        goal = setpoint.attitude
        joints, up, wanted = [(d.angle, d.cos, d.sin) for d in drives if d.angle is not None], attitude.up(), goal.up()
        limit_sin, limit_cos = sincos(self.limit)
        overwound, pulls = [], []
        for (angle, cos, sin), shares in zip(joints, self.shares, strict=True):
            side, excess = jnp.sign(angle), at_least(jnp.abs(angle) - WOUND, 0.0)
            along, across = shares[0].dot(wanted), shares[1].dot(wanted) * side
            onward = cos * across > sin * side * along
            overwound.append((excess > 0) & onward & (limit_cos * across - limit_sin * along > FIRM))
            pulls.append(shares[1] * (side * excess * excess * SAY))

        # From the goal's own heading, the way there is a plain tilt, which winds no joint beyond half a turn.
        tilt, axis = wanted.tilt()
        level, back = goal @ Quat.about(axis, tilt), attitude.turned((UP + total(pulls)).cross(up).unit())
        arrived = (up.z > UPRIGHT) & (jnp.abs((attitude.inverse() @ level).w) > ALIGNED)
        turning = reduce(jnp.logical_or, overwound) | ((returning > 0) & ~arrived)
        detour = lax.stop_gradient(select(up.z > UPRIGHT, level, back))
        aim, rates = select(turning, (detour, ZERO), (goal, setpoint.rates))
        return jnp.where(turning, 1.0, 0.0), setpoint._replace(attitude=aim, rates=rates)


def pace(targets: Sequence[Scalar], angles: Sequence[Scalar]) -> Scalar:
    """A share of the usual rate of turn. Where a rotor's arm passes the vertical, its joint must swing fast."""
    lag = total((target - angle) ** 2 for target, angle in zip(targets, angles, strict=True))
    return lax.stop_gradient(1 / (1 + PATIENCE * lag))
