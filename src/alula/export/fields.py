"""The fields of the structs that a pilot is given and fills, in the order of its own trees' leaves."""

from collections.abc import Iterator
from math import degrees
from typing import Any, NamedTuple, get_type_hints

import jax
import numpy as np

from alula.airframes.schema import Airframe
from alula.pilots.guidance import Guidance, Leaning, Turning
from alula.pilots.pilot import Interface
from alula.sensors.camera import Camera
from alula.sensors.lidar import Lidar

ORDERS = {
    Turning: {
        "thrust": "m/s^2 along the body's z axis: the rotors' thrust over the airframe's mass",
        "rates": "rad/s, body frame, for the rate loop",
    },
    Leaning: {
        "force": "m/s^2, world frame: the rotors' thrust over the airframe's mass, for the attitude loop",
        "heading": "rad from the world's x axis",
    },
}


class Field(NamedTuple):
    name: str
    shape: tuple[int, ...]
    about: str = ""

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))


class Structs(NamedTuple):
    state: list[Field]
    setpoint: list[Field]  # the interface's brief
    command: list[Field]

    @staticmethod
    def of(interface: Interface, airframe: Airframe) -> "Structs":
        joints = Field("joints", (airframe.joints,))
        vectors = [Field(name, (3 + (name == "attitude"),)) for name in ("position", "velocity", "attitude", "rates")]
        command = [Field("throttle", (len(airframe.rotor),)), joints]
        if isinstance(interface, Guidance):
            command = list(_fields(interface.coast(interface.reset())[1], "command"))
        return Structs([*vectors, joints, Field("voltage", ())], list(_fields(interface.blank(), "brief")), command)


def sensors(interface: Interface) -> list[str]:
    """A sentence on each one that the pilot was trained with."""

    def describe(sensor: Camera | Lidar) -> str:
        if isinstance(sensor, Camera):
            view, pitch = (
                degrees(2 * np.arctan(sensor.spread)),
                degrees(2 * np.arctan2(-sensor.mount.v.y, sensor.mount.w)),
            )
            return (
                f"A pinhole camera of {sensor.width} by {sensor.height} square pixels, {view:.1f} degrees wide, with a "
                f"range of {sensor.range:g} m. Its axis is {pitch + 0:.1f} degrees above the body's x axis."
            )
        x, y, z = map(np.asarray, sensor.beams)
        up, left = np.degrees([np.arcsin(z), np.arctan2(y, x)])
        return (
            f"A LiDAR with a range of {sensor.range:g} m: {sensor.shape[0]} rings from {up[0]:.1f} to {up[-1]:.1f} "
            f"degrees above the body's x-y plane, each of {sensor.shape[1]} beams from {left[0]:.1f} to "
            f"{left[-1]:.1f} degrees left of the nose."
        )

    def is_sensor(part: Any) -> bool:
        return isinstance(part, Camera | Lidar)

    return list(map(describe, filter(is_sensor, jax.tree.leaves(interface, is_leaf=is_sensor))))


def _fields(tree: Any, name: str, about: str = "", prefix: str = "") -> Iterator[Field]:
    """A named tuple documents a field as `Annotated[Vec, "m, world frame"]`."""
    if hasattr(tree, "_fields"):
        hints, known = get_type_hints(type(tree), include_extras=True), ORDERS.get(type(tree), {})
        for key, part in zip(tree._fields, tree, strict=True):
            notes = [note for note in getattr(hints.get(key), "__metadata__", ()) if isinstance(note, str)]
            yield from _fields(part, prefix + key, " ".join(notes) or known.get(key, about), f"{prefix}{key}_")
    elif shapes := [np.shape(leaf) for leaf in jax.tree.leaves(tree)]:
        alike = len(set(shapes)) == 1
        several = (len(shapes), *shapes[0]) if alike else (sum(int(np.prod(shape)) for shape in shapes),)
        yield Field(name, shapes[0] if len(shapes) == 1 else several, about)
