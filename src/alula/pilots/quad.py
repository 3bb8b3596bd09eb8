"""Telling which rotor of a quadrotor is which, as firmware numbers them."""

import numpy as np

from alula.airframes.schema import Airframe, unit
from alula.core.errors import InputError

# The order of the Crazyflie's motors and of RAPTOR's outputs, with the signs of x and y there.
CORNERS = {"front-right": (1, -1), "back-right": (-1, -1), "back-left": (-1, 1), "front-left": (1, 1)}
UPRIGHT = 0.9  # the cosine of 26°


def points_up(airframe: Airframe) -> bool:
    """Whether every rotor is fixed, and about upright."""
    return not airframe.joints and all(unit(rotor.axis)[2] >= UPRIGHT for rotor in airframe.rotor)


def corner_order(airframe: Airframe) -> tuple[int, ...]:
    """The index in the file of the rotor at each of `CORNERS`, or an `InputError` that says why there is none."""
    if len(airframe.rotor) != len(CORNERS):
        raise InputError(f"it has {len(airframe.rotor)} rotors, not four")
    if airframe.joints:
        raise InputError("its rotors tilt")
    if not points_up(airframe):
        raise InputError("its rotors do not all point up")
    places = [tuple(np.sign(rotor.position[:2])) for rotor in airframe.rotor]
    for corner, signs in CORNERS.items():
        if signs not in places:
            raise InputError(f"its rotors are not in an X: none is {corner}")
    return tuple(places.index(signs) for signs in CORNERS.values())
