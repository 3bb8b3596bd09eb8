"""Drag, blade flapping, rate damping and ground effect."""

from collections.abc import Sequence
from typing import NamedTuple

from alula.core.spatial import Scalar, Vec, at_least, total
from alula.physics.body import Wrench


class Aero(NamedTuple):
    """Coefficients as in the airframe file."""

    drag: Vec | None = None
    body_drag: Vec | None = None
    rate_damping: Vec | None = None
    rotor_drag: Scalar | None = None
    flapping: Scalar | None = None
    rotor_momentum: Scalar | None = None

    @property
    def feels_wind(self) -> bool:
        return any(term is not None for term in self._replace(rate_damping=None, rotor_momentum=None))

    def add_to(self, wrench: Wrench, airspeed: Vec, rates: Vec, discs: Sequence[tuple[Vec, Scalar]]) -> Wrench:
        """`airspeed` is the body's through the air. `discs` are the rotors' directions and relative speeds."""
        force, torque = wrench.force, wrench.torque
        if self.drag is not None:
            force = force - self.drag * airspeed
        if self.body_drag is not None:
            force = force - self.body_drag * airspeed * airspeed.norm(1e-3)
        if self.rate_damping is not None:
            torque = torque - self.rate_damping * rates
        if self.rotor_drag is not None:
            force = force - total(airspeed.without(axis) * speed for axis, speed in discs) * self.rotor_drag
        if self.flapping is not None:
            torque = torque + airspeed.cross(total(axis * speed for axis, speed in discs)) * self.flapping
        return Wrench(force, torque)


def ground_effect(radius: Scalar, height: Scalar) -> Scalar:
    """Thrust over that in free air (Cheeseman and Bennett), held constant below half a radius."""
    ratio = radius / (4 * at_least(height, radius / 2))
    return 1 / (1 - ratio * ratio)
