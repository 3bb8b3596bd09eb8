"""The flight model as the controller predicts with it: over steps of any length, on plain vectors."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from alula.core.spatial import Quat, Scalar, Vec
from alula.core.trig import sincos
from alula.physics.battery import Charge
from alula.physics.body import Body
from alula.physics.flight import Command, Flight, Surroundings, fly
from alula.physics.rotors import Lag
from alula.physics.servos import Joint
from alula.physics.vehicle import Vehicle
from alula.pilots.actuators import Acceleration

UNLIMITED = 1e6


def rodrigues(start: Quat, end: Quat) -> Vec:
    """The turn between them, in radians while it is small. It grows without bound towards a whole turn."""
    turn = Quat(start.w, -start.v) @ end
    return turn.v * (4 / (1 + turn.w))


def side(attitude: Quat, other: Quat) -> Array:
    """1 if this quaternion is the short way round from the other, and otherwise -1."""
    return jnp.where(attitude.w * other.w + attitude.v.dot(other.v) < 0, -1.0, 1.0)


def same_side(attitude: Quat, other: Quat) -> Quat:
    """Of the two quaternions for this attitude, the one that is the short way round from the other."""
    sign = side(attitude, other)
    return Quat(attitude.w * sign, attitude.v * sign)


class Chart(NamedTuple):
    """Coordinates about one pose, with attitude in modified Rodrigues parameters."""

    position: Vec
    attitude: Quat

    def coordinates(self, flight: Flight) -> list[Scalar]:
        position, velocity, attitude, rates = flight.body
        body = *(position - self.position), *velocity, *rodrigues(self.attitude, attitude), *rates
        return [*body, *flight.spools, *(value for joint in flight.joints for value in joint)]

    def flight(self, coordinates: Array, rotors: int) -> Flight:
        values = jnp.unstack(coordinates)
        offset, velocity, angle, rates = (Vec(*values[first : first + 3]) for first in range(0, 12, 3))
        scale = 2 / (1 + angle.dot(angle) / 16)
        body = Body(self.position + offset, velocity, self.attitude @ Quat(scale - 1, angle * (scale / 4)), rates)
        joints = values[12 + rotors :]
        return Flight(body, values[12 : 12 + rotors], tuple(map(Joint, joints[::2], joints[1::2])))


class Model(NamedTuple):
    """The vehicle under a voltage and a disturbance that stay as they are."""

    vehicle: Vehicle
    excess: Scalar | None  # V above the reference
    disturbance: Acceleration  # linear in the world frame, angular in the body frame

    def step(self, flight: Flight, command: Command, dt: Scalar) -> Flight:
        push, twist = self.disturbance

        def twisted(flight: Flight) -> Flight:
            """Half before the step and half after it, so that a torque that balances it turns nothing."""
            return flight._replace(body=flight.body._replace(rates=flight.body.rates + twist * (dt / 2)))

        if (pack := self.vehicle.battery) and self.excess is not None:
            flight = flight._replace(charge=Charge(1.0, pack.reference + self.excess))
        around = Surroundings(force=push * self.vehicle.inertia.mass)
        return twisted(fly(_resampled(self.vehicle, dt), twisted(flight), command, around))

    def acceleration(self, body: Body, held: Command) -> Acceleration:
        """With the actuators at rest at this command."""
        dt, joints = self.vehicle.dt, tuple(Joint(angle, 0.0) for angle in held.joints)
        after = self.step(Flight(body, held.throttle, joints), held, dt).body
        return Acceleration((after.velocity - body.velocity) * (1 / dt), (after.rates - body.rates) * (1 / dt))

    def shares(self, flight: Flight) -> list[Scalar]:
        """Each rotor's thrust along its axis, then that of each tilting one across it."""
        along, across, angles = [], [], (joint.angle for joint in flight.joints)
        for rotor, spool in zip(self.vehicle.rotors, flight.spools, strict=True):
            thrust = rotor.motor.thrust(spool, self.excess)
            if rotor.tilt_axis:
                sin, cos = sincos(next(angles))
                across.append(thrust * sin)
                thrust *= cos
            along.append(thrust)
        return along + across


def _resampled(vehicle: Vehicle, dt: Scalar) -> Vehicle:
    """For another length of step. The servos' limits are left to the solver: past one, nothing has a gradient."""
    rotors = tuple(
        r._replace(motor=r.motor._replace(rise=Lag.of(r.motor.rise.time, dt), fall=Lag.of(r.motor.fall.time, dt)))
        for r in vehicle.rotors
    )
    servo, aero = vehicle.servo, vehicle.aero
    if servo:
        servo = servo._replace(rate_limit=UNLIMITED, low=-UNLIMITED, high=UNLIMITED).discretized(dt)
    if aero and aero.rate_damping:  # held over a long step, it would overshoot
        moments = vehicle.inertia.tensor.diagonal
        aero = aero._replace(rate_damping=aero.rate_damping.map(lambda c, moment: c / (1 + c * dt / moment), moments))
    return vehicle._replace(dt=dt, rotors=rotors, servo=servo, aero=aero)
