"""One flight from home and back, as stages of straight lines at one height."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.errors import InputError
from alula.core.traces import stored_jit
from alula.pilots.mission.smoothing import Limits, Path, Waypoints, smooth
from alula.tasks.mission.maps.chart import HEADROOM
from alula.tasks.mission.routes.aircraft import CLIMB, RouteSettings

LOWEST = 2.0  # m
PADDING = 64  # waypoints; routes of a like size share a compiled program
GENTLE = np.radians(30)  # a turn that one point can stand for


class Stage(NamedTuple):
    action: str
    place: str
    way: np.ndarray  # the corners on the way there, and the point at which the work begins
    work: np.ndarray = np.zeros((0, 2))  # the corners after that
    wait: float = 0.0  # s, at the end
    focus: np.ndarray | None = None  # what the camera points at
    interval: float | None = None  # m between photographs


class Route(NamedTuple):
    home: np.ndarray
    stages: list[Stage]  # the last ends over home
    height: float
    speed: float  # over the ground

    def waypoints(self) -> Waypoints:
        """From the ground to the ground, and padded."""
        flat = np.vstack([self.home, self.home, *(part for each in self.stages for part in each[2:4]), self.home])
        points = np.column_stack([flat, np.pad(np.full(len(flat) - 2, self.height), 1)])
        speeds, waits = np.full(len(flat), self.speed), np.zeros(len(flat))
        speeds[[1, -1]], waits[self.ends] = min(CLIMB, self.speed), [stage.wait for stage in self.stages]
        rows = np.arange(max(PADDING, 1 << len(flat).bit_length())).clip(max=len(flat) - 1)
        return Waypoints._make(np.float32(column[rows]) for column in (points, speeds, waits))

    @property
    def ends(self) -> np.ndarray:
        """The index of each stage's last waypoint."""
        return 1 + np.cumsum([len(stage.way) + len(stage.work) for stage in self.stages])

    def smoothed(self, limits: Limits) -> tuple[Path, list[np.ndarray]]:
        """The path, and for each waypoint the one or three points of it that stand for its corner."""
        path, turns, points = jax.device_get(_smoothed(self.waypoints(), limits))
        corners = [each if turn > GENTLE else each[1:2] for turn, each in zip(turns, points[..., :2], strict=True)]
        return path, [self.home[None], *corners]


@stored_jit
def _smoothed(waypoints: Waypoints, limits: Limits) -> tuple[Path, Array, Array]:
    path = smooth(waypoints, limits)
    arcs = jax.tree.map(lambda rows: rows[3::4], path)
    times = arcs.ends[:, None] - arcs.durations[:, None] * jnp.array([5, 3, 1]) / 6
    return path, abs(arcs.curvature * arcs.speed * arcs.durations), jax.vmap(jax.vmap(path.at))(times)[0]


def cruise_height(ceiling: float, settings: RouteSettings) -> float:
    if ceiling < LOWEST + HEADROOM:
        raise InputError(f"a ceiling of {ceiling:g} m leaves no room to fly; {LOWEST + HEADROOM:g} m is the least")
    return min(settings.height, ceiling - HEADROOM)
