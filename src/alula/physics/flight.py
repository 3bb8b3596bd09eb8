"""One step of the whole flight model."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import jax.numpy as jnp
from jax import Array

from alula.core.spatial import ZERO, Scalar, Vec, at_least, clip, total
from alula.physics.aero import ground_effect
from alula.physics.battery import Charge
from alula.physics.body import Body, Wrench, move
from alula.physics.ground import Ground
from alula.physics.rotors import Rotor
from alula.physics.servos import Joint
from alula.physics.vehicle import Vehicle


class Command(NamedTuple):
    throttle: tuple[Scalar, ...]  # from 0 to 1, in the airframe's order
    joints: tuple[Scalar, ...] = ()  # target angles

    @staticmethod
    def unstacked(channels: Array, rotors: int) -> Command:
        values = jnp.unstack(channels)
        return Command(values[:rotors], values[rotors:])


class WingCommand(NamedTuple):
    throttle: Annotated[tuple[Scalar, ...], "0 to 1, in the airframe's order of rotors"]
    joints: Annotated[tuple[Scalar, ...], "rad, targets, in the order of the rotors that tilt"]
    surfaces: Annotated[tuple[Scalar, ...], "rad, targets, in the airframe's order of surfaces"]


class Flight(NamedTuple):
    body: Body
    spools: tuple[Scalar, ...]
    joints: tuple[Joint, ...] = ()
    charge: Charge | None = None
    surfaces: tuple[Joint, ...] = ()

    def excess_voltage(self, vehicle: Vehicle) -> Scalar | None:
        return self.charge.voltage - vehicle.battery.reference if vehicle.battery and self.charge else None

    def thrusts(self, vehicle: Vehicle) -> list[Scalar]:
        excess = self.excess_voltage(vehicle)
        return [rotor.motor.thrust(spool, excess) for rotor, spool in zip(vehicle.rotors, self.spools, strict=True)]


class Surroundings(NamedTuple):
    wind: Vec | None = None  # the air's velocity
    force: Vec | None = None  # any other push, in the world frame
    ground: Ground | None = None
    swirl: Vec | None = None  # the air's rates as a wing feels them, in the body frame

    def airspeed(self, body: Body) -> Vec:
        """The body's velocity through the air, in its own frame."""
        return body.attitude.unrotate(body.velocity - self.wind if self.wind else body.velocity)


CALM = Surroundings()


def fly(vehicle: Vehicle, flight: Flight, command: Command | WingCommand, around: Surroundings = CALM) -> Flight:
    """The flight one step later, under a command that has reached the actuators."""
    dt, body, ground = vehicle.dt, flight.body, around.ground
    spools, thrusts = _spin(vehicle, flight, command)
    joints, directions = _tilt(vehicle, flight, command)
    speeds = [_speed(vehicle, thrust) for thrust in thrusts]
    charge = vehicle.battery.drain(flight.charge, speeds, dt) if vehicle.battery and flight.charge else None

    if ground:
        thrusts = _cushion(vehicle, body, ground, thrusts)
    wrench = total(map(Rotor.wrench, vehicle.rotors, directions, thrusts))
    if vehicle.aero:
        discs = list(zip(directions, speeds, strict=True))
        wrench = vehicle.aero.add_to(wrench, around.airspeed(body), body.rates, discs)
        if vehicle.aero.rotor_momentum is not None:
            torque = _flywheels(vehicle, flight, spools, directions) * vehicle.aero.rotor_momentum
            wrench = Wrench(wrench.force, wrench.torque + torque)

    surfaces: tuple[Joint, ...] = ()
    if vehicle.wing:
        assert isinstance(command, WingCommand)
        servo = vehicle.wing.servo
        surfaces = tuple(servo.turn(*pair, dt) for pair in zip(flight.surfaces, command.surfaces, strict=True))
        airspeed = around.airspeed(body)
        for rotor, direction, thrust, *ends in zip(
            vehicle.rotors, directions, thrusts, flight.spools, spools, strict=True
        ):
            if rotor.pitch_speed is not None:
                wrench += rotor.slipped(direction, thrust, total(ends) / 2, airspeed)
        wrench += _winged(vehicle, body, wrench, _midway(flight.surfaces, surfaces), around)

    if ground:
        support = ground.support(body, vehicle.gear, vehicle.inertia, dt)
        body = move(body, vehicle.inertia, wrench + support.wrench, dt, around.force)
        body = ground.grip(body, vehicle.gear, vehicle.inertia, support, dt)
    else:
        body = move(body, vehicle.inertia, wrench, dt, around.force)
    return Flight(body, spools, joints, charge, surfaces)


def _winged(vehicle: Vehicle, body: Body, others: Wrench, angles: list[Scalar], around: Surroundings) -> Wrench:
    """The wing's wrench halfway through the step, as it damps a turn within a few steps."""

    def at(body: Body) -> Wrench:
        assert vehicle.wing is not None
        return vehicle.wing.wrench(around.airspeed(body), body.rates - (around.swirl or ZERO), angles)

    return at(move(body, vehicle.inertia, others + at(body), vehicle.dt / 2, around.force))


def _midway(before: tuple[Joint, ...], after: tuple[Joint, ...]) -> list[Scalar]:
    return [(first.angle + second.angle) / 2 for first, second in zip(before, after, strict=True)]


def _spin(vehicle: Vehicle, flight: Flight, command: Command | WingCommand) -> tuple[tuple[Scalar, ...], list[Scalar]]:
    """Each rotor's spool after the step, and its thrust during it."""
    excess = flight.excess_voltage(vehicle)
    spools, thrusts = [], []
    for rotor, spool, throttle in zip(vehicle.rotors, flight.spools, command.throttle, strict=True):
        after, mean = rotor.motor.spin(spool, clip(throttle, 0.0, 1.0))
        spools.append(after)
        thrusts.append(rotor.motor.thrust(mean, excess))
    return tuple(spools), thrusts


def _speed(vehicle: Vehicle, thrust: Scalar) -> Array:
    """A rotor's speed over that in hover."""
    return jnp.sqrt(at_least(thrust / vehicle.hover_thrust, 1e-4))


def _flywheels(vehicle: Vehicle, flight: Flight, spools: tuple[Scalar, ...], directions: list[Vec]) -> Vec:
    """The torque of speeding the rotors up and of turning them, for a unit of angular momentum in hover."""
    torques = []
    for rotor, direction, *ends in zip(vehicle.rotors, directions, flight.spools, spools, strict=True):
        before, after = (_speed(vehicle, rotor.motor.thrust(spool)) * jnp.sign(rotor.reaction) for spool in ends)
        torques.append(direction * ((after - before) / vehicle.dt) + flight.body.rates.cross(direction) * after)
    return total(torques)


def _tilt(vehicle: Vehicle, flight: Flight, command: Command | WingCommand) -> tuple[tuple[Joint, ...], list[Vec]]:
    """Each joint after the step, and each rotor's direction halfway through it."""
    pairs = zip(flight.joints, command.joints, strict=True)
    joints = tuple(vehicle.servo.turn(*pair, vehicle.dt) for pair in pairs) if vehicle.servo else ()
    angles = iter(_midway(flight.joints, joints))
    return joints, [rotor.direction(next(angles) if rotor.tilt_axis else None) for rotor in vehicle.rotors]


def _cushion(vehicle: Vehicle, body: Body, ground: Ground, thrusts: list[Scalar]) -> list[Scalar]:
    height, normal = body.position.dot(ground.normal), body.attitude.unrotate(ground.normal)
    return [
        thrust if rotor.radius is None else thrust * ground_effect(rotor.radius, height + rotor.position.dot(normal))
        for rotor, thrust in zip(vehicle.rotors, thrusts, strict=True)
    ]
