"""A battery that drains and sags."""

from collections.abc import Iterable
from typing import NamedTuple

from alula.core.spatial import Scalar, at_least, total


class Charge(NamedTuple):
    level: Scalar  # 1 when full, 0 when empty
    voltage: Scalar  # under load


class Battery(NamedTuple):
    full: Scalar
    empty: Scalar
    reference: Scalar
    capacity: Scalar  # A·s
    resistance: Scalar
    rotor_current: Scalar  # of one rotor in hover

    def at(self, level: Scalar, current: Scalar) -> Charge:
        resting = self.empty + (self.full - self.empty) * level
        # A pack gives its most power at half its resting voltage.
        return Charge(level, at_least(resting - self.resistance * current, resting / 2))

    def drain(self, charge: Charge, speeds: Iterable[Scalar], dt: Scalar) -> Charge:
        """Power goes with the cube of each rotor's speed, given here relative to hover."""
        current = self.rotor_current * total(speed * speed * speed for speed in speeds)
        return self.at(at_least(charge.level - current * dt / self.capacity, 0.0), current)
