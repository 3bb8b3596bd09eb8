"""A batch of drawn vehicles and their starts, as the plain numbers that an independent simulator takes."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from alula.assess.simulators.fleet import Start, Vehicles
from alula.core.spatial import Vec
from alula.physics.flight import Flight
from alula.physics.ground import Ground
from alula.physics.vehicle import Vehicle


def vehicles_of(vehicle: Vehicle, ground: Ground) -> Vehicles:
    (mass, tensor, _), rotors = vehicle.inertia, vehicle.rotors
    (xx, yy, zz), (yz, xz, xy), motors = tensor.diagonal, tensor.off or [0 * mass] * 3, [r.motor for r in rotors]
    powers = max(len(motor.curves) for motor in motors), max(len(motor.curves[0]) for motor in motors)
    curves = np.zeros((len(mass), len(rotors), *powers))  # type: ignore[arg-type]
    for index, motor in enumerate(motors):
        curves[:, index, : len(motor.curves), : len(motor.curves[0])] = _table(motor.curves)
    return Vehicles(
        mass=_table(mass),
        inertia=_table([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]),
        positions=_table([rotor.position for rotor in rotors]),
        axes=_table([rotor.axis for rotor in rotors]),
        reactions=_table([rotor.reaction for rotor in rotors]),
        curves=curves,
        strays=_table([motor.stray for motor in motors]) if motors[0].stray else None,
        lags=_table([(motor.rise.time, motor.fall.time) for motor in motors]),
        radii=_table([0 * mass if rotor.radius is None else rotor.radius for rotor in rotors]),
        hinges={index: _table(rotor.tilt_axis)[0] for index, rotor in enumerate(rotors) if rotor.tilt_axis},
        hover_thrust=_table(vehicle.hover_thrust),
        latency=_table(vehicle.latency),
        servo=_named(vehicle.servo),
        battery=_named(vehicle.battery),
        aero=_named(vehicle.aero),
        gear=_table(vehicle.gear),
        ground=_table(ground.normal),
    )


def start_of(flight: Flight) -> Start:
    body = _table(jax.tree.leaves(flight.body))
    joints = _table([joint.angle for joint in flight.joints]) if flight.joints else body[:, :0]
    level, voltage = _table(flight.charge).T if flight.charge else np.zeros((2, len(body)))
    return Start(body, _table(flight.spools), joints, level, voltage)


def _table(values: Any) -> np.ndarray:
    """Nested sequences of arrays over the lanes, as one array with the lanes first."""

    def nested(value: Any) -> Any:
        return list(map(nested, value)) if isinstance(value, Sequence | Vec) else value

    return np.moveaxis(np.array(nested(values), float), -1, 0)


def _named(table: Any) -> dict[str, np.ndarray]:
    return {name: _table(value) for name, value in table._asdict().items() if value is not None} if table else {}
