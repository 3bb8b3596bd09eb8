"""Matching a firmware's motors to an airframe's rotors, by where they sit and how they spin."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from alula.airframes.schema import Airframe
from alula.core.errors import InputError
from alula.identify.flight.log import Seat

FARTHEST = 40.0  # degrees between a motor and its rotor


def seats(bearings: list[float], spins: str) -> tuple[Seat, ...]:
    return tuple(map(Seat, bearings, spins.split()))


# As in ArduPilot's AP_MotorsMatrix.cpp. PX4's generic frames number their motors alike.
QUAD_X = seats([45, -135, -45, 135], "ccw ccw cw cw")
QUAD_PLUS = seats([90, -90, 0, 180], "ccw ccw cw cw")
QUAD_CLOCKWISE = seats([45, 135, -135, -45], "ccw cw ccw cw")  # the Crazyflie's too
QUAD_BETAFLIGHT = seats([135, 45, -135, -45], "cw ccw ccw cw")
HEXA_X = seats([90, -90, -30, 150, 30, -150], "cw ccw cw ccw ccw cw")
HEXA_PLUS = seats([0, 180, -120, 60, -60, 120], "cw ccw cw ccw ccw cw")
OCTO_X = seats([22.5, -157.5, 67.5, 157.5, -22.5, -112.5, -67.5, 112.5], "cw cw ccw ccw ccw ccw cw cw")
OCTO_PLUS = seats([0, 180, 45, 135, -45, -135, -90, 90], "cw cw ccw ccw ccw ccw cw cw")


def motor_order(motors: tuple[Seat, ...], airframe: Airframe, source: str) -> np.ndarray:
    """The index of each rotor's motor."""
    rotors = [
        Seat(-np.degrees(np.arctan2(rotor.position[1], rotor.position[0])), rotor.spin) for rotor in airframe.rotor
    ]
    apart = np.array([[abs((rotor.bearing - motor.bearing + 180) % 360 - 180) for motor in motors] for rotor in rotors])
    opposed = np.array([[rotor.spin != motor.spin for motor in motors] for rotor in rotors])
    _, order = linear_sum_assignment(apart**2 + 100 * opposed)
    for index, chosen in enumerate(order):
        if apart[index, chosen] > FARTHEST or opposed[index, chosen]:
            raise InputError(
                f"{source}: motor {chosen + 1} {_described(motors[chosen])}, but the airframe's nearest, "
                f"rotor[{index + 1}], {_described(rotors[index])}; give --airframe a file of this vehicle"
            )
    return order


def _described(seat: Seat) -> str:
    return f"spins {seat.spin}, {abs(seat.bearing):.0f}° {'left' if seat.bearing < 0 else 'right'} of the nose"
