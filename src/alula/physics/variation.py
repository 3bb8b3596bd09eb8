"""Vehicles that differ from their file, in ways that real ones can."""

from __future__ import annotations

from typing import NamedTuple

import jax
from pydantic import Field

from alula.core.chance import Dice
from alula.core.settings import Settings
from alula.core.spatial import Scalar, Vec, total
from alula.physics.body import Inertia, Symmetric
from alula.physics.rotors import Lag, Motor, Rotor
from alula.physics.vehicle import Vehicle


class Randomization(Settings):
    """How far a training vehicle may be from its file, each way, as a fraction unless stated."""

    mass: float = Field(0.1, ge=0, le=0.5)
    """Of the mass; the inertia follows."""
    inertia: float = Field(0.3, ge=0, le=0.5)
    """Of how the mass is spread along each axis."""
    balance: float = Field(0.02, ge=0, le=0.2)
    """Of the centre of mass, in arm lengths."""
    thrust: float = Field(0.04, ge=0, le=0.5)
    """Of each rotor's thrust."""
    torque: float = Field(0.15, ge=0, le=0.5)
    """Of the rotors' reaction torque."""
    lag: float = Field(0.25, ge=0, le=0.9)
    """Of the rotors' and servos' slowness."""
    drag: float = Field(0.3, ge=0, le=1)
    """Of the aerodynamic coefficients."""
    joint_offset: float = Field(0.0262, ge=0, le=0.3)
    """Of each joint's zero, in radians."""


class Change(NamedTuple):
    """Factors on a vehicle's parameters, and added latency."""

    mass: Scalar = 1.0
    inertia: Scalar = 1.0
    thrust: Scalar = 1.0
    torque: Scalar = 1.0
    rotor_lag: Scalar = 1.0
    servo_lag: Scalar = 1.0
    drag: Scalar = 1.0
    latency: Scalar = 0.0  # s


def vary(vehicle: Vehicle, change: Change, spread: dict[str, Scalar], dice: Dice) -> Vehicle:
    """The vehicle after `change`, and at random within `spread`, whose keys are `Randomization`'s."""
    arm = total(rotor.position.norm() for rotor in vehicle.rotors) / len(vehicle.rotors)
    centre = dice.cube() * (spread["balance"] * arm)
    torque, lag = change.torque * dice.factor(spread["torque"]), change.rotor_lag * dice.factor(spread["lag"])
    drag = change.drag * dice.factor(spread["drag"])

    def vary_rotor(rotor: Rotor) -> Rotor:
        curves, rise, fall = rotor.motor
        strength = change.thrust * dice.factor(spread["thrust"])
        curves = jax.tree.map(lambda coefficient: coefficient * strength, curves)
        return rotor._replace(
            motor=Motor(curves, Lag.of(rise.time * lag, vehicle.dt), Lag.of(fall.time * lag, vehicle.dt)),
            position=rotor.position - centre,
            axis=rotor.direction(dice.uniform() * spread["joint_offset"] if rotor.tilt_axis else None),
            reaction=rotor.reaction * torque,
        )

    servo = vehicle.servo
    if servo:
        pace = 1 / (change.servo_lag * dice.factor(spread["lag"]))
        servo = servo._replace(natural_frequency=servo.natural_frequency * pace, rate_limit=servo.rate_limit * pace)
    stretch = Vec(*((change.inertia * dice.factor(spread["inertia"])) ** 0.5 for _ in range(3)))
    return vehicle._replace(
        inertia=reshaped(vehicle.inertia, change.mass * dice.factor(spread["mass"]), stretch),
        rotors=tuple(map(vary_rotor, vehicle.rotors)),
        latency=vehicle.latency + change.latency,
        servo=servo.discretized(vehicle.dt) if servo else None,
        aero=jax.tree.map(lambda coefficient: coefficient * drag, vehicle.aero),
    )


def reshaped(inertia: Inertia, heavier: Scalar, stretch: Vec) -> Inertia:
    """The same body made denser and stretched along its axes, so that it is still a possible body."""
    moments, products = inertia.tensor
    half = total(moments) / 2
    x, y, z = Vec(half - moments.x, half - moments.y, half - moments.z) * stretch * stretch * heavier
    if products:
        products = products * Vec(stretch.y * stretch.z, stretch.x * stretch.z, stretch.x * stretch.y) * heavier
    return Inertia.of(inertia.mass * heavier, Symmetric(Vec(y + z, x + z, x + y), products))
