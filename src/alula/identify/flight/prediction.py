"""The flight model's errors over a window, and their derivatives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from alula.airframes.schema import Airframe
from alula.core.spatial import Quat, Scalar, Vec
from alula.core.traces import stored_jit
from alula.identify.flight.windows import CHECKS, DELAYS, DT, NUDGES, SETTLING, STATE, STEPS, Flown, Windows
from alula.physics.battery import Charge
from alula.physics.body import Body
from alula.physics.flight import Command, Flight, Surroundings, fly
from alula.physics.servos import Joint, Servo
from alula.physics.vehicle import Vehicle

INSTANT = Servo(2000.0, 1.0, 1000.0, -100.0, 100.0).discretized(DT)


class Conditions(NamedTuple):
    """All that a prediction depends on, besides the log."""

    vehicle: Vehicle
    wind: Vec
    joint_latency: float

    @staticmethod
    def of(airframe: Airframe, values: Mapping[str, float], flights: Sequence[Flown]) -> list[Conditions]:
        """For each flight. `values` may hold the wind that it was flown in."""
        vehicle, conditions = Vehicle.of(airframe, DT), []
        for number, flight in enumerate(flights, start=1):
            wind = Vec(values.get(f"wind.{number}.1", 0.0), values.get(f"wind.{number}.2", 0.0), 0.0)
            if vehicle.servo and not flight.log.joint_targets:  # the joints are put where they were measured
                conditions.append(Conditions(vehicle._replace(servo=INSTANT), wind, 0.0))
            else:
                conditions.append(Conditions(vehicle, wind, airframe.latency))
        return conditions


@stored_jit
def predict(conditions: Conditions, windows: Windows) -> Array:
    """Predicted less measured, by check, component and window. Attitude's error is a turn in the body frame."""
    return jax.vmap(_errors, (None, -1), -1)(conditions, windows)


@stored_jit
def differentiate(conditions: Conditions, tangents: Conditions, nudges: Array, windows: Windows) -> tuple[Array, Array]:
    """For each window: its errors, and their derivatives along each of the `tangents` and `nudges`."""

    def errors(conditions: Conditions, nudge: Array) -> Array:
        return jax.vmap(_errors, (None, -1), -1)(conditions, windows._replace(nudges=windows.nudges + nudge[:, None]))

    def along(tangent: Conditions, nudge: Array) -> tuple[Array, Array]:
        return jax.jvp(errors, (conditions, jnp.zeros(NUDGES)), (tangent, nudge))

    values, slopes = jax.vmap(along, out_axes=(None, 0))(tangents, nudges)
    return jnp.moveaxis(values, -1, 0), jnp.moveaxis(slopes, -1, 0)


def _errors(conditions: Conditions, window: Windows) -> Array:
    vehicle, around = conditions.vehicle._replace(dt=DT), Surroundings(conditions.wind)
    rotors = len(vehicle.rotors)
    sent, voltages, states = jax.tree.map(jnp.asarray, (window.commands, window.voltages, window.states))
    throttles, targets = sent[:, :rotors], sent[:, rotors:]
    commands = jnp.hstack([_delayed(throttles, vehicle.latency), _delayed(targets, conditions.joint_latency)])

    def step(flight: Flight, inputs: tuple[Array, Array | None]) -> tuple[Flight, None]:
        command, voltage = inputs
        charge = None if voltage is None else Charge(1.0, voltage)
        after = fly(vehicle, flight._replace(charge=charge), Command.unstacked(command, rotors), around)
        return after._replace(charge=None), None

    def check(flight: Flight, inputs: tuple[Array, Array | None]) -> tuple[Flight, Flight]:
        flight, _ = lax.scan(step, flight, inputs)
        return flight, flight

    position, velocity, attitude, rates = _body(states[0])
    shift, push, turn, spin = (Vec(*part) for part in window.nudges.reshape(4, 3))
    body = Body(position + shift, velocity + push, attitude.turned(turn), rates + spin)
    start = Flight(body, *_settled(vehicle, commands[:SETTLING]))
    _, flown = lax.scan(check, start, (commands[SETTLING:].reshape(CHECKS, STEPS, -1), voltages))

    measured, body = _body(states[1:].T), flown.body
    errors = [
        *body.position - measured.position,
        *body.velocity - measured.velocity,
        *(measured.attitude.inverse() @ body.attitude).log(),
        *body.rates - measured.rates,
        *(joint.angle - angle for joint, angle in zip(flown.joints, states[1:, STATE:].T, strict=True)),
    ]
    return jnp.stack(errors, axis=1)


def _body(state: Array) -> Body:
    return Body(Vec(*state[:3]), Vec(*state[3:6]), Quat(state[6], Vec(*state[7:10])), Vec(*state[10:STATE]))


def _delayed(commands: Array, latency: Array | float) -> Array:
    whole, part = jnp.floor(latency / DT), latency / DT - jnp.floor(latency / DT)
    line = lax.dynamic_slice_in_dim(commands, DELAYS - 1 - whole.astype(int), len(commands) - DELAYS + 1)
    return line[1:] + (line[:-1] - line[1:]) * part


def _settled(vehicle: Vehicle, commands: Array) -> tuple[tuple[Scalar, ...], tuple[Joint, ...]]:
    """The rotors' spools and the joints after these commands. No log has them, but they forget where they began."""
    rotors, servo = len(vehicle.rotors), vehicle.servo

    def step(state: tuple[tuple, tuple], channels: Array) -> tuple[tuple[tuple, tuple], None]:
        command = Command.unstacked(channels, rotors)
        driven = zip(vehicle.rotors, state[0], command.throttle, strict=True)
        spools = tuple(rotor.motor.spin(spool, throttle)[0] for rotor, spool, throttle in driven)
        joints = tuple(servo.turn(*pair, DT) for pair in zip(state[1], command.joints, strict=True)) if servo else ()
        return (spools, joints), None

    first = Command.unstacked(commands[0], rotors)
    return lax.scan(step, (first.throttle, tuple(Joint(angle, 0 * angle) for angle in first.joints)), commands)[0]
