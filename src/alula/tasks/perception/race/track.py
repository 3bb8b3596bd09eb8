"""A race track: where it starts, and its gates in the order in which they are flown."""

from __future__ import annotations

from itertools import pairwise
from math import radians
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from alula.core.batch import tabled
from alula.core.errors import InputError
from alula.core.settings import Settings
from alula.core.spatial import Vec
from alula.pilots.perception.race.openings import frame_gap
from alula.sensors.scene_file import Gate, Length, Point
from alula.sensors.shapes import Gates

MOST_PASSES = 100
LONGEST_LEG = 300.0  # m from one gate to the next
SAME = 0.05  # m between the corners of a gate that is listed twice
RUN_UP = 5.0  # m before the first gate, where a track starts unless it says otherwise


def _aloft(place: Point) -> Point:
    if place[2] <= 0:
        raise ValueError(f"a height of {place[2]:g} m is not above the ground, which is at z = 0")
    return place


Place = Annotated[Point, AfterValidator(_aloft)]


class RaceGate(Gate):
    """It is flown along its own x axis. Without a yaw, it faces along the track."""

    position: Place
    """x, y and z of its centre, in m."""
    opening: tuple[Length, Length] = (1.6, 1.6)
    """Width and height, in m."""
    border: float = Field(0.4, gt=0, le=2, strict=True)
    """The frame's width, in m."""

    @model_validator(mode="after")
    def _stands_still(self) -> Self:
        if self.velocity or self.sway:
            raise ValueError("a race's gates stand still; leave out `velocity` and `sway`")
        return self


class Track(Settings):
    start: Place | None = None
    """Where the vehicle hovers at first; by default, 5 m before the first gate."""
    passes: int | None = Field(None, ge=1, le=MOST_PASSES, strict=True)
    """How many gates are flown, going round the list again if it is shorter; by default, each once."""
    gate: tuple[RaceGate, ...]
    """Each under a heading [[gate]], in order."""

    @field_validator("gate")
    @classmethod
    def _face_along(cls, gates: tuple[RaceGate, ...], info: ValidationInfo) -> tuple[RaceGate, ...]:
        if not 1 <= len(gates) <= MOST_PASSES:
            raise ValueError(f"a track has from 1 to {MOST_PASSES} gates, and this one has {len(gates)}")
        places, laps = [gate.position for gate in gates], (info.data.get("passes") or 0) > len(gates)
        first, last = (places[-1], places[0]) if laps else (info.data.get("start") or places[0], places[-1])
        ways = courses(np.array([first, *places, last])) @ [1, 1j, 0]

        def faced(gate: RaceGate, way: complex) -> RaceGate:
            """A gate that is listed again stands as it did, though it may be flown from the other side."""
            passes = [row for row, place in enumerate(places) if place == gate.position]
            given = [np.exp(1j * gates[row].yaw) for row in passes if "yaw" in gates[row].model_fields_set]
            axis = given[0] if given else np.sqrt(np.square(ways[passes]).sum())
            return gate.model_copy(update={"yaw": float(np.angle(-axis if (way * axis.conj()).real < 0 else axis))})

        return tuple(
            gate if "yaw" in gate.model_fields_set else faced(gate, way) for gate, way in zip(gates, ways, strict=True)
        )

    @model_validator(mode="after")
    def _has_one_frame_in_each_place(self) -> Self:
        firsts: dict[Point, int] = {}
        for row, gate in enumerate(self.gate):
            if (first := firsts.setdefault(gate.position, row)) != row:
                old, new = (np.array([*map(list, each.shape().corners())]) for each in (self.gate[first], gate))
                if np.linalg.norm(old[:, None] - new, axis=2).min(1).max() > SAME:
                    raise ValueError(
                        f"gate {row + 1} is in the place of gate {first + 1}, but is turned or sized otherwise; "
                        "give both the same, or yaws half a turn apart"
                    )
        return self

    @model_validator(mode="after")
    def _moves_on(self) -> Self:
        stops: list[tuple[str, Any]] = [("the start", self.origin)]
        stops += [(f"gate {row + 1}", self.gate[row].position) for row in self._order]
        for (before, here), (after, there) in pairwise(stops):
            if (leg := np.linalg.norm(np.subtract(there, here))) < 0.01:
                raise ValueError(f"{after} follows {before}, and is in the same place")
            if leg > LONGEST_LEG:
                raise ValueError(f"{after} is {leg:.0f} m from {before}, and the limit is {LONGEST_LEG:g}")
        return self

    @property
    def origin(self) -> np.ndarray:
        first = self.gate[0]
        behind = RUN_UP * np.array([np.cos(first.yaw), np.sin(first.yaw), 0.0])
        return np.array(self.start) if self.start else first.position - behind

    @property
    def _order(self) -> np.ndarray:
        return np.arange(self.passes or len(self.gate)) % len(self.gate)

    def gates(self) -> Gates:
        """A row for each pass."""
        return tabled(*(self.gate[row].shape() for row in self._order))

    def frames(self) -> Gates:
        """A row for each gate, however often it is listed."""
        return tabled(*{gate.position: gate.shape() for gate in self.gate}.values())

    def admit(self, radius: float) -> None:
        """Refuse a track that a vehicle of this radius cannot fly."""
        vehicle = f"a vehicle that is {2 * radius:.2f} m across"
        for number, gate in enumerate(self.gate, start=1):
            if min(gate.opening) <= 2 * radius:
                raise InputError(f"gate {number}: an opening of {min(gate.opening):g} m is too small for {vehicle}")
            if gate.position[2] <= radius:
                raise InputError(f"gate {number}: a height of {gate.position[2]:g} m is too low for {vehicle}")
        if self.origin[2] <= radius:
            raise InputError(f"start: a race starts in a hover, and {self.origin[2]:g} m is too low for {vehicle}")
        if any(frame_gap(gate.shape(), Vec(*self.origin[:, None])) <= radius for gate in self.gate):
            raise InputError(f"start: {self.origin.round(2).tolist()} is too near a gate's frame for {vehicle}")


def courses(places: np.ndarray) -> np.ndarray:
    """At each place but the first and last, the sum of the unit vectors along which it is reached and left."""
    legs = np.diff(places, axis=0)
    legs /= np.linalg.norm(legs, axis=1, keepdims=True) + 1e-9
    return legs[:-1] + legs[1:]


def split_s() -> Track:
    """The University of Zurich's Split-S track, with the figures that FSC Lab's TOGT planner gives for it."""
    gates = [
        (-1.1, -1.6, 3.6, 0), (9.2, 6.6, 1.0, -20), (9.2, -4.0, 1.2, -130), (-4.5, -6.0, 3.5, 180),
        (-4.5, -6.0, 0.8, 0), (4.75, -0.9, 1.2, 70), (-2.8, 6.8, 1.2, 200),
    ]  # fmt: skip
    listed = tuple(RaceGate(position=(x, y, z), yaw=radians(degrees)) for x, y, z, degrees in gates)
    return Track(start=(-5.0, 4.5, 1.2), passes=19, gate=listed)
