"""A flight log in our own frames and units, whatever format it came in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from alula.airframes.schema import Throttle

FLIP = np.array([1.0, -1.0, -1.0])  # from north-east-down to a world with z up, and from forward-right-down
HELD_RATE = 40.0  # Hz: slower commands are samples of a faster loop, and not held from one to the next
SHORTEST_GAP = 0.035  # s
SMOOTHING = 0.01  # s, of a derivative


@dataclass(frozen=True)
class Channel:
    """One quantity, at its own times."""

    time: np.ndarray
    values: np.ndarray  # a row for each time
    period: float

    @staticmethod
    def of(time: np.ndarray, values: np.ndarray) -> Channel:
        """The whole rows, in order of time, each time once."""
        values = np.asarray(values, float).reshape(len(time), -1 if len(time) else 1)
        whole = np.isfinite(time) & np.isfinite(values).all(axis=1)
        time, first = np.unique(time[whole], return_index=True)
        return Channel(time, values[whole][first], float(np.median(np.diff(time))) if len(time) > 1 else np.inf)

    @staticmethod
    def of_attitudes(time: np.ndarray, quaternions: np.ndarray) -> Channel:
        """Each with the sign that is nearer the last, so that they can be interpolated."""
        sound = np.abs(np.linalg.norm(quaternions, axis=1) - 1) < 0.1
        channel = Channel.of(time[sound], quaternions[sound])
        flips = np.where((channel.values[1:] * channel.values[:-1]).sum(axis=1) < 0, -1, 1)
        channel.values[1:] *= np.cumprod(flips)[:, None]
        return channel

    def holding(self, values: np.ndarray) -> Channel:
        return Channel(self.time, values, self.period)

    def at(self, times: np.ndarray) -> np.ndarray:
        """Interpolated, across gaps too."""
        return np.stack([np.interp(times, self.time, column) for column in self.values.T], axis=-1)

    def covers(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Whether each span of time was logged without a gap."""
        gaps = np.flatnonzero(np.diff(self.time) > max(2.6 * self.period, SHORTEST_GAP))
        opens, closes = np.r_[-np.inf, self.time[gaps], self.time[-1]], np.r_[self.time[0], self.time[gaps + 1], np.inf]
        slack = 0.1 * self.period
        return np.searchsorted(opens, ends - slack) <= np.searchsorted(closes, starts + slack)

    def integral(self) -> Channel:
        """Of a command, which holds its first and last values for a minute beyond the log."""
        time, values = np.r_[self.time[0] - 60, self.time, self.time[-1] + 60], self.values
        if self.period > 1 / HELD_RATE:
            time = np.sort(np.concatenate([np.linspace(time[:-1], time[1:], 10, endpoint=False).ravel(), time[-1:]]))
            during = self.at((time[:-1] + time[1:]) / 2)
        else:
            during = np.vstack([values[0], values])
        areas = np.cumsum(during * np.diff(time)[:, None], axis=0)
        return Channel(time, np.vstack([np.zeros_like(areas[0]), areas]), self.period)

    def derivative(self) -> Channel:
        if len(self.time) < 2:
            return self
        slopes = np.gradient(self.values, self.time, axis=0)
        return self.holding(gaussian_filter1d(slopes, SMOOTHING / self.period, axis=0, mode="nearest"))

    def turning(self) -> Channel:
        """The body rates of an attitude: twice the vector part of q* dq/dt."""
        (w, v), (dw, dv) = (np.split(channel.values, [1], axis=1) for channel in (self, self.derivative()))
        return self.holding(2 * (w * dv - dw * v - np.cross(v, dv)))

    def without_spikes(self, least: float) -> Channel:
        """Less the samples that leap from their neighbours, by more than `least` and far more than is usual."""
        leaps = np.linalg.norm(self.values - median_filter(self.values, (7, 1), mode="nearest"), axis=1)
        usual = np.quantile(np.linalg.norm(np.diff(self.values, axis=0), axis=1), 0.8)
        calm = leaps <= max(least, 8 * usual)
        return Channel(self.time[calm], self.values[calm], self.period)


class Seat(NamedTuple):
    """Where the firmware takes one of its motors to be."""

    bearing: float  # degrees clockwise from the nose, seen from above
    spin: str


@dataclass(frozen=True)
class FlightLog:
    source: str
    position: Channel
    velocity: Channel
    attitude: Channel
    rates: Channel
    throttles: Channel
    signal: Throttle | None = None  # None where the log does not say, and so means the airframe's
    seats: tuple[Seat, ...] | None = None  # None where the throttles are in the airframe's order
    tachometer: bool = False  # whether the throttles are measured speeds, in rad/s, and not commands
    joints: Channel | None = None
    joint_targets: Channel | None = None
    voltage: Channel | None = None
    landed: Channel | None = None  # 1 while the firmware takes the vehicle to be on the ground
    outdoors: bool = False
    tabular: bool = False  # whether its frame and units rest on the user's word, and not on a firmware's format
    notes: tuple[str, ...] = ()

    @property
    def states(self) -> tuple[Channel, Channel, Channel, Channel]:
        return self.position, self.velocity, self.attitude, self.rates
