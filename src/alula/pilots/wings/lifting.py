"""From wanted accelerations to the throttles and joints of a winged airframe's rotors."""

from __future__ import annotations

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from numpy.polynomial import polynomial

from alula.airframes.schema import GRAVITY, Airframe, unit
from alula.airframes.statics import hover_mix
from alula.core.spatial import Scalar, at_least, clip, total
from alula.core.trig import arctan2, sincos
from alula.pilots.wings.plane import Numbers, scalars

YAW_SHARE = 0.4  # of the hover thrust
THROTTLES = np.linspace(0, 1, 51)


class Lifter(NamedTuple):
    """One rotor. Its shares are for a unit of acceleration forward, up, and about each axis."""

    along: Numbers
    across: Numbers | None  # if it tilts
    curve: Numbers  # its thrust at rest, as a parabola
    inflow: Numbers  # for a m/s of airspeed, as a share of its pitch speed: along its axis, and across

    def throttle(self, thrust: Scalar, airspeed: Scalar, sine: Scalar, cosine: Scalar) -> Scalar:
        inflow = clip(airspeed * (self.inflow[0] * cosine + self.inflow[1] * sine), 0.0, 0.95)
        c, b, a = (term * (1 - inflow) ** 2 for term in self.curve)
        b, wanted = b + total(self.curve) * inflow * (1 - inflow), at_least(thrust - c, 0.0)
        return clip(2 * wanted / (b + jnp.sqrt(b * b + 4 * a * wanted + 1e-3 * total(self.curve) ** 2)), 0.0, 1.0)


class Lifters(NamedTuple):
    rotors: tuple[Lifter, ...]
    travel: Numbers  # of the joints
    bandwidth: Scalar  # 1/s: what their lag allows a rate loop

    @staticmethod
    def of(airframe: Airframe, dt: float) -> Lifters:
        mix, rotors = hover_mix(airframe), []
        across = iter(mix[len(airframe.rotor) :])
        for rotor, along in zip(airframe.rotors, mix, strict=False):
            axis = unit(rotor.axis)
            aside = np.cross(unit(rotor.tilt_axis), axis) if rotor.tilt_axis else np.zeros(3)
            curve = polynomial.polyfit(THROTTLES, polynomial.polyval(THROTTLES, rotor.thrust or ()), 2)
            inflow = np.array([axis[0], aside[0]]) / (rotor.pitch_speed or np.inf)
            shares = scalars(next(across)) if rotor.tilt_axis else None
            rotors.append(Lifter(scalars(along), shares, scalars(curve), scalars(inflow)))
        lag = max(max(rotor.lag or ()) for rotor in airframe.rotors) + airframe.latency + dt
        return Lifters(tuple(rotors), airframe.servo.range if airframe.servo else (0.0, 0.0), 0.5 / lag)

    @property
    def tilts(self) -> bool:
        return any(rotor.across for rotor in self.rotors)

    def yaw(self, wanted: Scalar) -> Scalar:
        """Fixed rotors yaw weakly, by their reaction, and must keep thrust for roll and pitch."""
        if self.tilts:
            return wanted
        spare = total(jnp.abs(rotor.along[1]) for rotor in self.rotors) * GRAVITY * YAW_SHARE
        most = spare / total(jnp.abs(rotor.along[4]) for rotor in self.rotors)
        return clip(wanted, -most, most)

    def command(
        self, wanted: Sequence[Scalar], lean: Scalar, joints: Sequence[Scalar], airspeed: Scalar
    ) -> tuple[Numbers, Numbers]:
        """Throttles and joint targets. The joints aim as if `lean` more were wanted forward, so idle ones stay put."""
        throttles, targets, angles = [], [], iter(joints)
        for rotor in self.rotors:
            along = total(map(mul, rotor.along, wanted))
            if rotor.across is None:
                throttles.append(rotor.throttle(along, airspeed, 0.0, 1.0))
                continue
            across, (sine, cosine) = total(map(mul, rotor.across, wanted)), sincos(next(angles))
            throttles.append(rotor.throttle(along * cosine + across * sine, airspeed, sine, cosine))
            upward = at_least(along + lean * rotor.along[0], 1e-3 * rotor.along[1])
            targets.append(clip(arctan2(across + lean * rotor.across[0], upward), *self.travel))
        return tuple(throttles), tuple(targets)

    def hovering(self) -> tuple[Numbers, Numbers]:
        level = [0.0 for rotor in self.rotors if rotor.across]
        return self.command((0.0, GRAVITY, 0.0, 0.0, 0.0), 0.0, level, 0.0)
