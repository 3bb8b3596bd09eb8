"""Steady thrust or torque as a polynomial of throttle and voltage."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial
from scipy import ndimage

from alula.airframes.schema import rises
from alula.identify.fitting import Prior, Solution, fit_residuals
from alula.identify.stand.lag import AFTER, BEFORE, Commands
from alula.identify.stand.logs import StandLog
from alula.identify.timelines import period

BIN = 0.02  # of throttle, and of voltage over its mean: samples this close make one point
FEWEST_LEVELS = 4
FOLDS = 5
WORTHWHILE = 0.8  # a higher degree must cut the held-out error to this share
VARIED = 0.025  # of the voltage: what it must move by, apart from sag, for its effect to be seen


class Samples(NamedTuple):
    log: np.ndarray  # the index of each one's log
    spool: np.ndarray
    voltage: np.ndarray  # NaN where it was not logged
    load: np.ndarray  # thrust or torque

    @property
    def levels(self) -> np.ndarray:
        """Each one's throttle, counted from the lowest."""
        return np.unique(np.round(self.spool / BIN), return_inverse=True)[1]

    @property
    def enough(self) -> bool:
        return len(self.load) > 0 and self.levels.max() + 1 >= FEWEST_LEVELS

    def varies_voltage(self) -> bool:
        """A supply sags with the throttle, which does not tell the effects of the two apart."""
        rows = ~np.isnan(self.voltage) & (self.spool > BIN)
        if rows.sum() < 2 * FEWEST_LEVELS:
            return False
        powers, volts = polynomial.polyvander(self.spool[rows], 2), self.voltage[rows]
        return bool(np.std(volts - powers @ np.linalg.lstsq(powers, volts)[0]) > VARIED * volts.mean())

    def sag(self, thrust: float) -> np.ndarray:
        """Coefficients in throttle of the volts above those at this thrust."""
        rows = ~np.isnan(self.voltage) & (self.spool > BIN)
        if rows.sum() < FEWEST_LEVELS:
            return np.zeros(3)
        spool = self.spool[rows]
        trend = np.linalg.lstsq(polynomial.polyvander(spool, 2), self.voltage[rows])[0]
        trend[0] -= polynomial.polyval(spool[np.abs(self.load[rows] - thrust).argmin()], trend)
        return trend

    def without(self, sag: np.ndarray) -> Samples:
        return self._replace(voltage=self.voltage - polynomial.polyval(self.spool, sag))

    def basis(self, shape: tuple[int, ...], reference: float | None) -> np.ndarray:
        """A column for each coefficient of a table of this shape."""
        excess = np.nan_to_num(self.voltage - (reference or 0))
        return polynomial.polyvander2d(excess, self.spool, [size - 1 for size in shape])


class Curve(NamedTuple):
    table: np.ndarray  # a row of coefficients for each power of the volts above the reference
    covariance: np.ndarray  # of the flattened table
    reference: float | None
    points: Samples  # the samples, gathered by log, throttle and voltage
    held_out: np.ndarray  # each point as predicted by a fit without its throttle

    def at(self, samples: Samples) -> np.ndarray:
        return samples.basis(self.table.shape, self.reference) @ self.table.ravel()

    @property
    def held_out_error(self) -> float:
        return float(np.sqrt(np.mean((self.held_out - self.points.load) ** 2)))


def steady_samples(logs: Sequence[StandLog], key: str, lag: tuple[float, float], delay: float) -> Samples:
    """Those of `key`, thrust or torque, that are clear of steps; or all, where that would leave too few."""
    parts, settled = [np.zeros((4, 0))], [np.zeros(0, bool)]
    for index, log in enumerate(logs):
        load = getattr(log, key)
        if load is None or log.throttle is None:
            continue
        rows = ~np.isnan(load + log.throttle)
        spool, calm = log.throttle[rows], np.ones(rows.sum(), bool)
        # A slow log holds one settled reading for each command.
        if log.time is not None and period(log.time[rows]) < AFTER / 2:
            commands, times = Commands.of(log.time, log.throttle), log.time[rows]
            spool, steps = commands.spool(times - delay, *lag), np.append(-np.inf, commands.steps())
            calm = times - steps[np.searchsorted(steps, times + BEFORE) - 1] > AFTER
        voltage = np.full(len(spool), np.nan) if log.voltage is None else log.voltage[rows]
        parts.append(np.array([np.full(len(spool), index), spool, voltage, load[rows]]))
        settled.append(calm)
    everything, calm = np.hstack(parts), np.concatenate(settled)
    steady = Samples(*everything[:, calm])
    return steady if steady.enough and calm.mean() > 0.2 else Samples(*everything)


def fit_curve(samples: Samples, reference: float | None) -> Curve | None:
    """`None` if no curve rises. Without a `reference`, voltage is ignored."""
    if reference and samples.varies_voltage():
        curve = _simplest(samples, 3, reference)
        # Less thrust from more volts is something else, such as a sensor that drifts as the pack drains.
        if curve and polynomial.polyval(np.quantile(samples.spool, [0.5, 0.9]), curve.table[1]).sum() > 0:
            return curve
    return _simplest(samples, 2 if reference else 1, reference)


def _simplest(samples: Samples, rows: int, reference: float | None) -> Curve | None:
    """Of the lowest degree that predicts held-out throttles about as well as any."""
    # Beyond the logged throttles, a higher power is a wild guess.
    highest = min(4 if np.ptp(samples.spool) > 0.75 else 2, (samples.levels.max() + 1) // 2 - 1)
    best = None
    for degree in range(2, max(highest, 2) + 1):
        curve = _fit(samples, (rows, degree + 1), reference)
        if rises(curve.table[0]) and (best is None or curve.held_out_error < WORTHWHILE * best.held_out_error):
            best = curve
    return best


def _fit(samples: Samples, shape: tuple[int, int], reference: float | None) -> Curve:
    points, basis, weights = _gathered(samples, samples.basis(shape, reference))
    expansion, spreads = _expansion(shape, reference or 1.0)
    design, priors = basis @ expansion, [Prior(0.0, spread * np.abs(points.load).max()) for spread in spreads]

    def solve(rows: np.ndarray) -> Solution:
        return fit_residuals(lambda values: ((design @ values - points.load) * weights)[rows], priors)

    held_out, folds = np.zeros(len(weights)), points.levels % FOLDS
    for fold in np.unique(folds):
        held_out[folds == fold] = design[folds == fold] @ solve(folds != fold).values
    values, covariance = solve(folds >= 0)
    return Curve((expansion @ values).reshape(shape), expansion @ covariance @ expansion.T, reference, points, held_out)


def _gathered(samples: Samples, basis: np.ndarray) -> tuple[Samples, np.ndarray, np.ndarray]:
    """Points, their basis and their weights. A long stay at one throttle says no more of the curve than a short one."""
    volts = np.round(np.log(np.nan_to_num(samples.voltage, nan=1).clip(1, 1e3)) / BIN)
    keys = (samples.log * 1000 + np.round(samples.spool / BIN)) * 1000 + volts
    _, labels, counts = np.unique(keys, return_inverse=True, return_counts=True)
    means = np.array([np.bincount(labels, column) / counts for column in (*samples[:3], *basis.T)])
    rough = np.linalg.lstsq(basis, samples.load)[0]
    load = rough @ means[3:] + ndimage.median(samples.load - basis @ rough, labels, np.arange(len(counts)))
    weights = np.sqrt(np.minimum(counts / np.median(counts[labels]), 1))
    return Samples(means[0], means[1], means[2], load), means[3:].T, weights


def _expansion(shape: tuple[int, int], reference: float) -> tuple[np.ndarray, list[float]]:
    """From the fitted values to the flattened table; and their priors' spreads, in full loads.

    An ESC passes on throttle times voltage, so the curve is first taken to be of that product. Where the voltage
    was varied, which gives the table three rows, departures from that are fitted too.
    """
    rows, width = shape
    powers = np.arange(width)
    binomials = [np.ones(width), powers / reference, powers * (powers - 1) / 2 / reference**2]
    expansion, spreads = np.vstack([np.diag(row) for row in binomials[:rows]]), [0.1] + [5.0] * (width - 1)
    if rows == 3:
        free = [(row, power) for row in (1, 2) for power in range(1, width)]
        departures = [np.eye(rows * width)[row * width + power] / reference**row for row, power in free]
        return np.column_stack([expansion, *departures]), spreads + [0.5] * len(free)
    return expansion, spreads
