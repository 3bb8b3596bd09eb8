"""Timed waypoints, and the smooth flight through them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BPoly, make_interp_spline
from scipy.spatial.transform import Rotation, RotationSpline

from alula.assess.scripts import Script

CLOSEST = 0.1  # s between the points that are kept: between closer ones, rounding would pass for acceleration
PAUSE = 0.5  # s: from this gap on, waypoints are places to reach, not samples of a motion
RUN_UP = 3.0  # s in which a path that begins in motion is joined
AT_REST, FREE = [(1, np.zeros(3)), (2, np.zeros(3))], [(3, np.zeros(3)), (4, np.zeros(3))]


class Waypoints(NamedTuple):
    times: np.ndarray  # rising
    positions: np.ndarray
    attitudes: Rotation

    def script(self, dt: float, settle: float) -> tuple[Script, int]:
        """The flight, and the step at which the path begins. Before it come `settle` seconds of hover, and a run-up."""
        times, positions, attitudes = self._thinned()
        clock = np.arange(round((times[-1] - times[0]) / dt) + 1) * dt + times[0]
        motion = np.tile([positions[0], 0 * positions[0], 0 * positions[0]], (len(clock), 1, 1)).swapaxes(0, 1)
        for first, last in _stretches(times, positions):
            span, now = slice(first, last + 1), clock >= times[first]
            ends = [AT_REST if _rests(times, end) else FREE for end in (first, last)]
            curve = make_interp_spline(times[span], positions[span], 5, bc_type=ends)
            motion[:, now] = [curve(clock[now].clip(max=times[last]), order) for order in range(3)]

        turns, rates = np.tile(attitudes[0].as_quat(scalar_first=True), (len(clock), 1)), np.zeros((len(clock), 3))
        for first, last in _stretches(times, attitudes.as_matrix().reshape(-1, 9)):
            now = clock >= times[first]
            turning = _turning(
                times[first : last + 1], attitudes[first : last + 1], [_rests(times, first), _rests(times, last)]
            )
            turns[now] = turning(clock[now].clip(max=times[last])).as_quat(scalar_first=True)
            rates[now] = turning(clock[now], 1) * (clock[now] < times[last] + dt / 2)[:, None]

        path = Script.holding(len(clock))._replace(
            position=motion[0], velocity=motion[1], acceleration=motion[2], attitude=turns, rates=rates
        )
        before = _joining(path, dt, settle)
        return before.then(path), len(before.position)

    def _thinned(self) -> "Waypoints":
        kept = [0]
        while (following := np.searchsorted(self.times, self.times[kept[-1]] + CLOSEST - 1e-6)) < len(self.times) - 1:
            kept.append(int(following))
        if len(kept) > 1 and self.times[-1] - self.times[kept[-1]] < CLOSEST / 2:
            kept.pop()
        kept.append(len(self.times) - 1)
        return Waypoints(self.times[kept], self.positions[kept], self.attitudes[kept])


def _stretches(times: np.ndarray, values: np.ndarray) -> list[tuple[int, int]]:
    """The first and last point of each run of motion. Equal points that are a pause apart end one."""
    holds = np.flatnonzero((np.diff(times) >= PAUSE) & (np.abs(np.diff(values, axis=0)).max(axis=1) < 1e-9))
    return [(before + 1, hold) for before, hold in pairwise([-1, *holds, len(times) - 1]) if hold > before + 1]


def _rests(times: np.ndarray, end: int) -> bool:
    """Whether a stretch is at rest at this end. Only dense samples begin or end in motion."""
    gaps = np.diff(times)
    return bool(len(times) < 3 or 0 < end < len(gaps) or gaps[min(end, len(gaps) - 1)] >= PAUSE)


def _turning(times: np.ndarray, attitudes: Rotation, rests: list[bool]) -> RotationSpline:
    """A spline's end turns at the mean rate of its last gap, so a point is doubled where that must be zero."""
    before, after = ([end] * rest for end, rest in zip((0, len(times) - 1), rests, strict=True))
    shifts = np.concatenate([[-1e-3] * len(before), 0 * times, [1e-3] * len(after)])
    points = [*before, *range(len(times)), *after]
    return RotationSpline(times[points] + shifts, attitudes[points])


def _joining(path: Script, dt: float, settle: float) -> Script:
    """From hover to the path's first row, in its first attitude."""
    first = np.array([column[0] for column in path[:3]])
    hover = first[0] - first[1] * RUN_UP / 2 + first[2] * RUN_UP**2 / 12
    curve = BPoly.from_derivatives([0, RUN_UP], [[hover, 0 * hover, 0 * hover], first])
    clock = (np.arange(-round((settle + RUN_UP) / dt), 0) * dt + RUN_UP).clip(0)
    return Script.holding(len(clock), attitude=path.attitude[0])._replace(
        position=curve(clock), velocity=curve(clock, 1), acceleration=curve(clock, 2)
    )
