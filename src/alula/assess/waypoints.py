"""Timed waypoints, and the smooth flight through them."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import BPoly, UnivariateSpline
from scipy.spatial.transform import Rotation

from alula.assess.scripts import Script

CLOSEST = 0.1  # s between the samples that are kept
PAUSE = 0.5  # s: from this gap on, waypoints are places to reach, not samples of a motion
RUN_UP = 3.0  # s in which a path that begins in motion is joined
ROUNDINGS = (1e-2, 1e-3, 1e-4)  # m to which samples may have been saved
FEWEST_SAMPLES = 6  # that a quintic spline can be fitted to


class Waypoints(NamedTuple):
    times: np.ndarray  # rising
    positions: np.ndarray
    attitudes: Rotation

    def script(self, dt: float, settle: float) -> tuple[Script, int]:
        """The flight, and the step at which the path begins. Before it come `settle` seconds of hover, and a run-up."""
        times, positions, attitudes = self._thinned()
        clock = (np.arange(round((times[-1] - times[0]) / dt) + 1) * dt + times[0]).clip(max=times[-1])
        motion = _curve(times, positions)
        turned = np.vstack([np.zeros(3), (attitudes[:-1].inv() * attitudes[1:]).as_rotvec().cumsum(axis=0)])
        turning, latest = _curve(times, turned), np.searchsorted(times, clock, "right").clip(max=len(times) - 1) - 1
        now, soon = (attitudes[latest] * Rotation.from_rotvec(turning(clock + at) - turned[latest]) for at in (0, 1e-6))
        path = Script.holding(len(clock))._replace(
            position=motion(clock),
            velocity=motion(clock, 1),
            acceleration=motion(clock, 2),
            attitude=now.as_quat(scalar_first=True),
            rates=(now.inv() * soon).as_rotvec() / 1e-6,
        )
        before = _joining(path, dt, settle)
        return before.then(path), len(before.position)

    def _thinned(self) -> "Waypoints":
        kept = []
        for run in _runs(self.times):
            times, index = self.times[run], 0
            while index == 0 or times[-1] - times[min(index, len(run) - 1)] > CLOSEST / 2:
                kept.append(run[index])
                index = int(np.searchsorted(times, times[index] + CLOSEST - 1e-6))
            kept.append(run[-1])
        rows = np.unique(kept)
        return Waypoints(self.times[rows], self.positions[rows], self.attitudes[rows])


def _runs(times: np.ndarray) -> list[np.ndarray]:
    """The points from each pause to the next."""
    return np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) >= PAUSE - 1e-6) + 1)


def _curve(times: np.ndarray, values: np.ndarray) -> BPoly:
    """A quintic from each point to the next, continuous to its second derivative.

    Samples follow a spline. Elsewhere the curve's control points, and so the curve, keep between the two points.
    """
    gaps, values = np.diff(times)[:, None], values.astype(float)
    slopes, spans = np.diff(values, axis=0) / gaps, gaps[:-1] + gaps[1:]
    speed, bend, sampled = np.zeros_like(values), np.zeros_like(values), np.zeros_like(gaps, bool)
    speed[1:-1], bend[1:-1] = (
        (slopes[:-1] * gaps[1:] + slopes[1:] * gaps[:-1]) / spans,
        2 * np.diff(slopes, axis=0) / spans,
    )
    for run in (run for run in _runs(times) if len(run) >= FEWEST_SAMPLES):
        sampled[run[:-1]] = True
        for axis, column in enumerate(values[run].T):
            spline = UnivariateSpline(times[run], column, k=5, s=1.5 * len(run) * _rounding(column) ** 2 / 12)
            values[run, axis], speed[run, axis], bend[run, axis] = (spline(times[run], order) for order in range(3))

    steps, ends = np.diff(values, axis=0), ((slice(None, -1), 1), (slice(1, None), -1))

    def bounded(given: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.where(sampled, given, given.clip(np.minimum(one, other), np.maximum(one, other)))

    for points, _ in ends:
        speed[points] = bounded(speed[points], 0 * steps, 1.5 * steps / gaps)
    for points, way in ends:
        coasted, scale = 0.4 * gaps * speed[points], way * 20 / gaps**2
        bend[points] = bounded(bend[points], -coasted * scale, (steps - coasted) * scale)
    leaving, arriving = (
        [
            values[at] + way * share * gaps * speed[at] + (share > 0.3) * gaps**2 / 20 * bend[at]
            for share in (0, 0.2, 0.4)
        ]
        for at, way in ends
    )
    return BPoly(np.array(leaving + arriving[::-1]), times)


def _rounding(values: np.ndarray) -> float:
    """Which would pass for acceleration, if a spline met every sample."""
    return next((step for step in ROUNDINGS if np.abs(values / step - (values / step).round()).max() < 1e-4), 0.0)


def _joining(path: Script, dt: float, settle: float) -> Script:
    """From hover to the path's first row, in its first attitude."""
    first = np.array([column[0] for column in path[:3]])
    hover = first[0] - first[1] * RUN_UP / 2 + first[2] * RUN_UP**2 / 12
    curve = BPoly.from_derivatives([0, RUN_UP], [[hover, 0 * hover, 0 * hover], first])
    clock = (np.arange(-round((settle + RUN_UP) / dt), 0) * dt + RUN_UP).clip(0)
    return Script.holding(len(clock), attitude=path.attitude[0])._replace(
        position=curve(clock), velocity=curve(clock, 1), acceleration=curve(clock, 2)
    )
