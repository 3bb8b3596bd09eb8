"""Timed waypoints, and the smooth flight through them."""

from collections.abc import Iterator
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
        latest = np.searchsorted(times, clock, "right") - 1
        path = Script.holding(len(clock))._replace(
            position=positions[latest], attitude=attitudes[latest].as_quat(scalar_first=True)
        )
        for points, steps, rests in _stretches(times, positions, clock):
            ends = [AT_REST if rest else FREE for rest in rests]
            curve = make_interp_spline(times[points], positions[points], 5, bc_type=ends)
            for order, column in enumerate(path[:3]):
                column[steps] = curve(clock[steps], order)
        for points, steps, rests in _stretches(times, attitudes.as_matrix().reshape(-1, 9), clock):
            turning = _turning(times[points], attitudes[points], rests)
            path.attitude[steps] = turning(clock[steps]).as_quat(scalar_first=True)
            path.rates[steps] = turning(clock[steps], 1)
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


def _stretches(times: np.ndarray, values: np.ndarray, clock: np.ndarray) -> Iterator[tuple[slice, slice, list[bool]]]:
    """Each run of motion: its points, its steps, and whether it is at rest at each end.

    Equal points that are a pause apart end one. Only dense samples begin or end in motion.
    """
    gaps = np.diff(times)
    holds = np.flatnonzero((gaps >= PAUSE) & (np.abs(np.diff(values, axis=0)).max(axis=1) < 1e-9))
    for first, last in ((before + 1, hold) for before, hold in pairwise([-1, *holds, len(gaps)])):
        begin, end = np.searchsorted(clock, [times[first], times[last] if last < len(gaps) else np.inf])
        moving = first == 0 and gaps[0] < PAUSE, last == len(gaps) and gaps[-1] < PAUSE
        if last > first and end > begin:
            yield slice(first, last + 1), slice(begin, end), [not (each and last - first > 1) for each in moving]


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
