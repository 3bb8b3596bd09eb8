"""The path that a scenario's commands would have one aircraft fly, as waypoints on the plane."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from alula.physics.atmosphere import atmosphere

STRAIGHT = 100.0  # m from the line between its neighbours, within which a waypoint says nothing


class Speed(NamedTuple):
    value: float
    mach: bool = False  # otherwise calibrated, in m/s

    def true(self, height: float) -> float:
        (density, sound), (density_below, sound_below) = atmosphere(height), atmosphere(0.0)
        pressure = density / density_below * (sound / sound_below) ** 2  # over that at sea level
        impact = (1 + 0.2 * (self.value / sound_below) ** 2) ** 3.5 - 1
        mach = self.value if self.mach else (5 * ((impact / pressure + 1) ** (1 / 3.5) - 1)) ** 0.5
        return float(mach * sound)


class Waypoint(NamedTuple):
    place: complex
    height: float | None = None
    speed: Speed | None = None


class Point(NamedTuple):
    place: complex
    height: float
    speed: float


@dataclass
class Intent:
    """It turns and changes speed at once, so the time at which a later command finds it is not exact."""

    name: str
    type: str
    enters: float
    place: complex
    heading: float
    height: float
    speed: Speed
    route: list[Waypoint] = field(default_factory=list)
    destination: list[Waypoint] = field(default_factory=list)
    navigates: bool = False
    keeps_heights: bool = False  # of its waypoints
    keeps_speeds: bool = False
    ended: bool = False
    cooperative: bool = True

    def __post_init__(self) -> None:
        self.time, self.first_heading = self.enters, self.heading
        self.points = [Point(self.place, self.height, self.speed.true(self.height))]

    def follow(self, until: float) -> None:
        """Fly the route, as far as it goes by this time."""
        while self.navigates and (ahead := self.route or self.destination) and self.time < until and not self.ended:
            place, height, speed = ahead[0]
            self.height = height if self.keeps_heights and height is not None else self.height
            if abs(place - self.place) > STRAIGHT:
                self.heading = float(np.angle(place - self.place))
                if not self.go(until, abs(place - self.place)):
                    return
            self.speed = speed if self.keeps_speeds and speed else self.speed
            ahead.pop(0)

    def go(self, until: float, distance: float = np.inf) -> bool:
        """Straight on. Whether it covered the distance."""
        if not (speed := self.speed.true(self.height)):
            self.time = until
            self.enters = until if len(self.points) == 1 else self.enters
            return False
        if (flown := min(distance, speed * (until - self.time))) > 0:
            self.place, self.time = self.place + flown * np.exp(1j * self.heading), self.time + flown / speed
            self.points.append(Point(self.place, self.height, speed))
        return flown >= distance

    def advance(self, until: float) -> None:
        self.follow(until)
        if self.time < until and not self.ended:
            self.go(until)

    def plan(self) -> dict[str, Any] | None:
        """A `FlightPlan`'s table, or `None` for an aircraft that never moves."""
        if onward := not self.ended and not (self.navigates and (self.route or self.destination)):
            self.go(self.time + 1000, 10 * STRAIGHT)
        elif self.speed.value:
            self.follow(np.inf)
        if len(self.points) == 1:
            return None
        kept = [self.points[0]._replace(speed=self.points[0].speed or self.points[1].speed)]
        for point, after in zip(self.points[1:], [*self.points[2:], None], strict=True):
            if not after or point[1:] != after[1:] or _off_line(kept[-1].place, point.place, after.place):
                kept.append(point)
        points = [(place.real, place.imag, height, speed) for place, height, speed in kept]
        fixed = {"name": self.name, "type": self.type, "enters": self.enters, "cooperative": self.cooperative}
        return fixed | {"heading": self.first_heading, "points": points, "onward": onward}


def _off_line(before: complex, place: complex, after: complex) -> bool:
    detour = abs(place - before) + abs(after - place) - abs(after - before)
    return detour > 1 or abs(((place - before) * (after - before).conjugate()).imag) > STRAIGHT * abs(after - before)
