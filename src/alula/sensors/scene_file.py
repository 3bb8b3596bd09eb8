"""A scene as a user writes it: TOML, in metres, seconds and radians."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from alula.core.batch import tabled
from alula.core.settings import Settings
from alula.core.spatial import Quat, Vec
from alula.sensors.scene import Scene
from alula.sensors.shapes import FAR, Boxes, Cylinders, Gates, Room, Spheres, Travel, Trunks

MOST_SOLIDS = 2000
EXTENT = 2000.0  # m from the origin, where a float still resolves a quarter of a millimetre

Coordinate = Annotated[float, Field(ge=-EXTENT, le=EXTENT, strict=True)]
Length = Annotated[float, Field(gt=0, le=EXTENT, strict=True)]
Angle = Annotated[float, Field(ge=-6.2832, le=6.2832, strict=True)]
Point = tuple[Coordinate, Coordinate, Coordinate]


class Solid(Settings):
    velocity: Point | None = None
    """In m/s, for one that moves steadily."""
    sway: Point | None = None
    """How far it swings to either side, in m."""
    period: float | None = Field(None, ge=0.1, strict=True)
    """Of the swing, in s."""

    @model_validator(mode="after")
    def _swings_in_time(self) -> Self:
        if (self.sway is None) != (self.period is None):
            raise ValueError("`sway` and `period` go together; give both or neither")
        return self

    def travel(self) -> Travel:
        return Travel(Vec(*self.velocity or (0, 0, 0)), Vec(*self.sway or (0, 0, 0)), self.period or 1.0)


class Trunk(Solid):
    position: tuple[Coordinate, Coordinate]
    """x and y, in m."""
    radius: Length
    """In m."""

    def shape(self) -> Trunks:
        return Trunks(Vec(*self.position, 0.0), self.radius)


class Sphere(Solid):
    position: Point
    """x, y and z of its centre, in m."""
    radius: Length
    """In m."""

    def shape(self) -> Spheres:
        return Spheres(Vec(*self.position), self.radius)


class Cylinder(Solid):
    ends: tuple[Point, Point]
    """The centres of its two ends, each as x, y and z in m."""
    radius: Length
    """In m."""

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if np.linalg.norm(np.subtract(*self.ends)) < 1e-6:
            raise ValueError("its two ends are the same point")
        return self

    def shape(self) -> Cylinders:
        along = np.subtract(*self.ends)
        length = float(np.linalg.norm(along))
        return Cylinders(Vec(*np.mean(self.ends, axis=0)), self.radius, length, Vec(*along / length))


class Turned(Solid):
    position: Point
    """x, y and z of its centre, in m."""
    yaw: Angle = 0.0
    """In rad, about z."""
    pitch: Angle = 0.0
    """In rad, about its own y axis after that."""
    roll: Angle = 0.0
    """In rad, about its own x axis, last."""

    def attitude(self) -> Quat:
        yaw, pitch, roll = (
            Quat(np.cos(angle / 2), Vec(*axis * np.sin(angle / 2)))
            for angle, axis in zip((self.yaw, self.pitch, self.roll), np.eye(3)[::-1], strict=True)
        )
        return yaw @ pitch @ roll


class Box(Turned):
    size: tuple[Length, Length, Length]
    """Along its own x, y and z, in m."""

    def shape(self) -> Boxes:
        return Boxes(Vec(*self.position), Vec(*self.size), self.attitude())


class Gate(Turned):
    opening: tuple[Length, Length]
    """Width and height, in m."""
    border: Length = 0.2
    """The frame's width, in m."""
    thickness: Length = 0.05
    """In m."""

    def shape(self) -> Gates:
        return Gates(Vec(*self.position), *self.opening, self.attitude(), self.border, self.thickness)


class Walls(Settings):
    x: tuple[Coordinate, Coordinate] | None = None
    """Where the two walls stand, in m."""
    y: tuple[Coordinate, Coordinate] | None = None
    """Where the two walls stand, in m."""
    floor: Coordinate = 0.0
    """Its height, in m."""
    ceiling: Coordinate | None = None
    """Its height, in m."""

    @model_validator(mode="after")
    def _has_an_inside(self) -> Self:
        low, high = self.shape()
        for axis, first, second in zip(("x", "y", "floor and ceiling"), low, high, strict=True):
            if first >= second:
                raise ValueError(f"{axis}: {first:g} should be less than {second:g}")
        return self

    def shape(self) -> Room:
        height = self.floor, FAR if self.ceiling is None else self.ceiling
        low, high = zip(self.x or (-FAR, FAR), self.y or (-FAR, FAR), height, strict=True)
        return Room(Vec(*low), Vec(*high))


class SceneFile(Settings):
    start: Point | None = None
    """x, y and z, in m."""
    goal: Point | None = None
    """x, y and z, in m."""
    room: Walls = Walls()
    trunk: tuple[Trunk, ...] = ()
    """Each under a heading [[trunk]]."""
    cylinder: tuple[Cylinder, ...] = ()
    """Each under a heading [[cylinder]]."""
    box: tuple[Box, ...] = ()
    """Each under a heading [[box]]."""
    sphere: tuple[Sphere, ...] = ()
    """Each under a heading [[sphere]]."""
    gate: tuple[Gate, ...] = ()
    """Each under a heading [[gate]]."""

    @model_validator(mode="after")
    def _can_be_flown(self) -> Self:
        if (count := sum(map(len, self._kinds))) > MOST_SOLIDS:
            raise ValueError(f"it has {count:,} solids, and a scene may have {MOST_SOLIDS:,}")
        if not count and (self.start, self.goal, self.room) == (None, None, Walls()):
            raise ValueError("it is empty; give a start, a goal, a [room], or solids such as [[trunk]]")
        low, high = self.room.shape()
        for name, point in (("start", self.start), ("goal", self.goal)):
            if point and not all(a < value < b for a, value, b in zip(low, point, high, strict=True)):
                raise ValueError(f"{name}: {list(point)} is not inside the room, whose floor is at {low.z:g} m")
        return self

    @property
    def _kinds(self) -> tuple[Sequence[Any], ...]:
        return self.trunk, self.cylinder, self.box, self.sphere, self.gate

    def scene(self) -> Scene:
        return Scene._make([*map(_together, self._kinds), self.room.shape()])


def _together(solids: Sequence[Any]) -> Any:
    moving = any(solid.velocity or solid.sway for solid in solids)
    rows = [solid.shape()._replace(travel=solid.travel() if moving else None) for solid in solids]
    return tabled(*rows) if rows else None
