"""Half-second pieces of flight: a measured state, the commands around it, and what was measured next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from alula.identify.flight.log import Channel, FlightLog

DT = 0.01  # s
CHECKS, STEPS = 10, 5  # comparisons in a window, and the steps between them
HORIZON = CHECKS * STEPS * DT
SETTLING, DELAYS = 80, 21  # steps before a window in which the actuators settle, and that latency may add
TILE = 64  # windows in one call, so that one program serves logs of any length
STATE, NUDGES = 13, 12  # numbers in position, velocity, attitude and rates; and in a small change to them


class Windows(NamedTuple):
    """The last axis counts windows."""

    commands: np.ndarray  # step, channel: throttles and then joints' targets, from before the start
    voltages: np.ndarray | None  # check, step
    states: np.ndarray  # check, component: the start and each check, with positions from the start; then joints
    known: np.ndarray  # check, group: 1 where position, velocity, attitude, rates and joints were measured
    nudges: np.ndarray  # component: a correction to the measured start


class Flown:
    """A log's airborne part, from which windows are cut."""

    def __init__(self, log: FlightLog, airborne: np.ndarray) -> None:
        self.log, self.airborne = log, airborne
        # Measured angles stand in for targets that were not logged.
        targets = log.joint_targets or log.joints
        self._integrals = [channel.integral() for channel in (log.throttles, targets) if channel]
        self._joints = targets.values.shape[1] if targets else 0

    def in_flight(self, channel: Channel) -> np.ndarray:
        return channel.at(self.log.position.time[self.airborne])

    def starts(self, history: float = 0.0) -> np.ndarray:
        """Each sample from which a whole window can be predicted, and that has `history` seconds of commands."""
        log, time = self.log, self.log.position.time
        ends = time + HORIZON
        grounded = np.cumsum(~self.airborne)
        last = np.minimum(np.searchsorted(time, ends - 1e-4), len(time) - 1)
        usable = self.airborne & (grounded[last] == grounded) & log.throttles.covers(time - history, ends - DT)
        for channel in log.states:
            usable &= channel.covers(time, time) & channel.covers(ends, ends)
        return time[usable]

    def tiles(self, starts: np.ndarray) -> Iterator[Windows]:
        """The last is filled up with windows of which nothing is known."""
        for first in range(0, len(starts), TILE):
            some = starts[first : first + TILE]
            windows = self._cut(np.pad(some, (0, TILE - len(some)), "edge"))
            windows.known[..., len(some) :] = 0
            yield windows

    def _cut(self, starts: np.ndarray) -> Windows:
        log = self.log
        edges = starts + DT * np.arange(-SETTLING - DELAYS, CHECKS * STEPS + 1)[:, None]
        commands = np.concatenate([np.diff(integral.at(edges), axis=0) / DT for integral in self._integrals], axis=-1)
        steps = edges[SETTLING + DELAYS :]
        checks = steps[::STEPS]
        position, velocity, attitude, rates = (channel.at(checks) for channel in log.states)
        attitude /= np.linalg.norm(attitude, axis=-1, keepdims=True)
        joints = log.joints if log.joint_targets else None
        angles = joints.at(checks) if joints else np.zeros((*checks.shape, self._joints))
        states = np.concatenate([position - position[0], velocity, attitude, rates, angles], axis=-1)
        known = [channel.covers(checks, checks) if channel else 0 * checks for channel in (*log.states, joints)]
        voltages = log.voltage.at(steps[:-1]).reshape(CHECKS, STEPS, -1).astype(np.float32) if log.voltage else None
        marks, nudges = _by_window(np.stack(known, axis=-1))[1:], np.zeros((NUDGES, len(starts)), np.float32)
        return Windows(_by_window(commands), voltages, _by_window(states), marks, nudges)


def _by_window(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values.swapaxes(1, 2), np.float32)
