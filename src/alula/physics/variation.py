"""Vehicles that differ from their file, in ways that real ones can."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from pydantic import Field

from alula.core.chance import Dice
from alula.core.settings import Settings
from alula.core.spatial import Scalar, Vec, at_least, total
from alula.physics.body import Inertia, Symmetric
from alula.physics.doubt import Doubt
from alula.physics.rotors import Lag, Motor, Rotor, Stray
from alula.physics.servos import Servo
from alula.physics.vehicle import Vehicle
from alula.physics.wing import Coefficients, Wing

EXTRAPOLATION = 0.25  # of the thrust that a curve adds beyond the logged throttles, each way
LEAST = 0.3  # of a mass, a moment, a lag or a servo's figure, however doubtful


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
    uncertainty: float = Field(1.0, ge=0, le=3)
    """Times the uncertainty in a fitted airframe's file, which is drawn first."""

    def within(self, headroom: float) -> dict[str, Scalar]:
        """A frame with little thrust to spare cannot also be heavy, weak and out of balance."""
        slack = min(1.0, headroom - 1)
        return {key: value * (slack if key in ("mass", "balance", "thrust") else 1) for key, value in self}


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
    if vehicle.doubt:
        vehicle = _within_doubt(vehicle, vehicle.doubt, spread["uncertainty"], dice)
    centre = dice.cube() * (spread["balance"] * vehicle.arm)
    torque, lag = change.torque * dice.factor(spread["torque"]), change.rotor_lag * dice.factor(spread["lag"])
    drag = change.drag * dice.factor(spread["drag"])

    def vary_rotor(rotor: Rotor) -> Rotor:
        curves, rise, fall, stray = rotor.motor
        strength = change.thrust * dice.factor(spread["thrust"])
        curves = jax.tree.map(lambda coefficient: coefficient * strength, curves)
        return rotor._replace(
            motor=Motor(curves, Lag.of(rise.time * lag, vehicle.dt), Lag.of(fall.time * lag, vehicle.dt), stray),
            position=rotor.position - centre,
            axis=rotor.direction(dice.uniform() * spread["joint_offset"] if rotor.tilt_axis else None),
            reaction=rotor.reaction * torque,
        )

    def vary_servo(servo: Servo) -> Servo:
        pace = 1 / (change.servo_lag * dice.factor(spread["lag"]))
        servo = servo._replace(natural_frequency=servo.natural_frequency * pace, rate_limit=servo.rate_limit * pace)
        return servo.discretized(vehicle.dt)

    def vary_wing(wing: Wing) -> Wing:
        factors = Coefficients(*(dice.factor(spread["drag"]) for _ in Coefficients._fields))
        tables: dict[str, Any] = {
            name: tuple(term * by for term in getattr(wing, name)) for name, by in factors._asdict().items()
        }
        power = dice.factor(spread["drag"])
        surfaces = jax.tree.map(lambda term: term * power, wing.surfaces)
        return wing._replace(**tables, surfaces=surfaces, servo=vary_servo(wing.servo))

    servo = vary_servo(vehicle.servo) if vehicle.servo else None
    stretch = Vec(*((change.inertia * dice.factor(spread["inertia"])) ** 0.5 for _ in range(3)))
    return vehicle._replace(
        inertia=reshaped(vehicle.inertia, change.mass * dice.factor(spread["mass"]), stretch),
        rotors=tuple(map(vary_rotor, vehicle.rotors)),
        latency=vehicle.latency + change.latency,
        servo=servo,
        aero=jax.tree.map(lambda coefficient: coefficient * drag, vehicle.aero),
        wing=vary_wing(vehicle.wing) if vehicle.wing else None,
    )


def _within_doubt(vehicle: Vehicle, doubt: Doubt, scale: Scalar, dice: Dice) -> Vehicle:
    """A draw with the fit's standard deviations and correlations. `vary` then brings lags and servo up to date."""
    nominal = drawn = vehicle.doubtful
    if doubt.modes is not None:
        draws = jnp.stack([dice.uniform() for _ in range(doubt.modes.shape[1])]) * (3**0.5 * scale)
        shifts = jax.tree.unflatten(jax.tree.structure(nominal), jnp.unstack(jnp.dot(doubt.modes, draws)))
        drawn = jax.tree.map(jnp.add, nominal, shifts)
    mass, moments, lags, servo = jax.tree.map(lambda new, old: at_least(new, LEAST * old), drawn[:4], nominal[:4])
    below, above = (dice.uniform() * (EXTRAPOLATION * scale) for _ in range(2))

    def drawn_rotor(rotor: Rotor, curves: tuple, lag: tuple[Scalar, Scalar], reaction: Scalar) -> Rotor:
        motor = Motor(curves, rotor.motor.rise._replace(time=lag[0]), rotor.motor.fall._replace(time=lag[1]))
        if doubt.throttles:
            low, high = doubt.throttles
            chords = [(motor.thrust(b) - motor.thrust(a)) / at_least(b - a, 1e-3) for a, b in ((0.0, low), (high, 1.0))]
            motor = motor._replace(stray=Stray(low, high, below * chords[0], above * chords[1]))
        return rotor._replace(motor=motor, reaction=reaction)

    aero = drawn.aero and jax.tree.map(lambda term: at_least(term, 0.0), drawn.aero)._replace(
        flapping=drawn.aero.flapping
    )
    return vehicle._replace(
        inertia=Inertia.of(mass, vehicle.inertia.tensor._replace(diagonal=moments)),
        rotors=tuple(map(drawn_rotor, vehicle.rotors, drawn.curves, lags, drawn.reactions)),
        latency=at_least(drawn.latency, 0.0),
        servo=vehicle.servo and Servo._make((*servo, *vehicle.servo[3:])),
        aero=aero,
        doubt=None,
    )


def reshaped(inertia: Inertia, heavier: Scalar, stretch: Vec) -> Inertia:
    """The same body made denser and stretched along its axes, so that it is still a possible body."""
    moments, products = inertia.tensor
    half = total(moments) / 2
    x, y, z = Vec(half - moments.x, half - moments.y, half - moments.z) * stretch * stretch * heavier
    if products:
        products = products * Vec(stretch.y * stretch.z, stretch.x * stretch.z, stretch.x * stretch.y) * heavier
    return Inertia.of(inertia.mass * heavier, Symmetric(Vec(y + z, x + z, x + y), products))
